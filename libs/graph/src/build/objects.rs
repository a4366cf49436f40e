//! From the rules of `.d` files to edges. A compiler's rule does not say what its object is linked with, so a
//! test is taken to be linked with every object that no linker's rule accounts for.

use rustc_hash::{FxHashMap, FxHashSet};
use shortlist_core::file_kind::{is_compiled_test, is_test_helper, normalized_stem};
use shortlist_core::paths;

use super::Targets;
use super::depfile::DepfileRule;
use crate::graph::{Graph, Node};

/// The extensions of the files that a compiler starts from.
const COMPILED: [&str; 8] = ["c", "cc", "cpp", "cxx", "m", "mm", "S", "rs"];
/// An object that a test is only linked with counts as this far away, which is farther than an include.
const HOPS_BY_LINKING: u8 = 3;

/// Whether a path is a library that the project builds. No rule says which objects such a library holds.
fn is_own_library(path: &str) -> bool {
    let is_library = matches!(paths::extension(path), "a" | "so" | "lib" | "dylib") || path.contains(".so.");
    is_library && !path.starts_with("/usr/") && !path.starts_with("/lib")
}

/// What the rules say about object files.
struct Objects {
    /// Each object file, with the source that it is compiled from.
    objects: Vec<(Node, Node)>,
    /// The programs that a linker's rule puts each object in.
    programs: FxHashMap<Node, Vec<Node>>,
    /// The programs that are linked with one of the project's own libraries.
    with_libraries: FxHashSet<Node>,
}

/// Makes each target depend on its prerequisites, and each source on what is compiled from it.
fn add_rules(graph: &mut Graph, rules: &[DepfileRule<Node>]) -> Objects {
    let mut programs: FxHashMap<Node, Vec<Node>> = FxHashMap::default();
    let mut objects = Vec::new();
    let mut with_libraries = FxHashSet::default();
    for (target, prerequisites) in
        rules.iter().flat_map(|rule| rule.targets.iter().map(|target| (*target, &rule.prerequisites)))
    {
        for &prerequisite in prerequisites {
            graph.depend(target, prerequisite, 1);
            let extension = paths::extension(graph.name(prerequisite));
            if matches!(extension, "o" | "obj") {
                programs.entry(prerequisite).or_default().push(target);
            } else if is_own_library(graph.name(prerequisite)) {
                with_libraries.insert(target);
            } else if COMPILED.contains(&extension) {
                if extension != "rs" {
                    objects.push((target, prerequisite));
                }
                graph.depend(prerequisite, target, 0);
            }
        }
    }
    Objects { objects, programs, with_libraries }
}

/// Adds the rules' edges to the graph, and the sources of tests to `targets`.
pub fn link(graph: &mut Graph, rules: &[DepfileRule<Node>], targets: &mut Targets) {
    let Objects { objects, programs, with_libraries } = add_rules(graph, rules);
    let tests: Vec<(Node, Node)> =
        objects.iter().copied().filter(|(_, source)| is_compiled_test(graph.name(*source))).collect();
    // A file such as `test_helpers.c` is linked with the other tests.
    let test_objects: FxHashSet<Node> = tests
        .iter()
        .filter(|(_, source)| !is_test_helper(graph.name(*source)))
        .map(|(object, _)| *object)
        .collect();
    let shared: Vec<Node> =
        objects.iter().map(|(object, _)| *object).filter(|object| !test_objects.contains(object)).collect();
    let all = graph.group("the objects that it may be linked with", |_| shared.clone());
    let unlinked = shared.iter().copied().filter(|object| !programs.contains_key(object));
    let unlinked = graph.group("the objects that no linker names", |_| unlinked.collect());
    for (object, source) in tests {
        graph.describe(source);
        targets.by_stem.entry(normalized_stem(graph.name(source))).or_default().push(source);
        let own = programs.get(&object).map_or(&[][..], Vec::as_slice);
        for program in own {
            graph.depend(source, *program, 0);
        }
        let may_link_anything = own.is_empty() || own.iter().any(|program| with_libraries.contains(program));
        let linked = if may_link_anything { all } else { unlinked };
        graph.depend(source, linked, HOPS_BY_LINKING);
    }
}
