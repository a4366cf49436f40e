//! Tells which test files may have gained test functions since a trace was measured.
//!
//! A file gains one by an edit of its own, or from a class or a module that it inherits from or imports.

use std::collections::{BTreeSet, HashMap};

use shortlist_core::TestIdentity;
use shortlist_core::file_kind::{Kind, kind};

use super::inputs::ImpactInputs;
use super::reason::ImpactReason;
use crate::coverage::{CoverageTrace, WorkingTree};
use crate::graph::{Graph, Node, Reachable};

/// What the names of test functions start with, unless pytest's `python_functions` says otherwise.
const USUAL_PREFIX: &str = "test";

/// Compares the working tree with one trace after another.
pub(super) struct NewFunctions<'i, 'a> {
    pub inputs: &'i ImpactInputs<'a>,
    pub tree: &'i WorkingTree<'a>,
}

/// The files that differ from one trace, and so may give a test new functions.
pub(super) struct Sources<'a> {
    graph: &'a Graph,
    /// For each ending of a path that the trace has, such as `test_cart.py`, whether all such files are unchanged.
    is_unchanged: HashMap<&'a str, bool>,
    /// The files that differ and that may define tests.
    defining_tests: Vec<&'a str>,
    /// The nodes that depend on one of those.
    reachable: Reachable,
}

impl<'a> NewFunctions<'_, 'a> {
    /// Finds where new functions may have come from since this trace.
    pub fn since(&self, trace: &'a CoverageTrace) -> Sources<'a> {
        let inputs = self.inputs;
        let mut differing: Vec<&str> =
            inputs.changed.iter().copied().filter(|path| !trace.has(path)).collect();
        let mut is_unchanged: HashMap<&str, bool> = HashMap::new();
        for path in trace.paths() {
            let is_same = self.tree.hash(path) == trace.hash_of(path);
            if !is_same {
                differing.push(path);
            }
            // A test's name starts from the runner's root, which may be any folder of the repository.
            for ending in path.match_indices('/').map(|(slash, _)| &path[slash + 1..]).chain([path]) {
                *is_unchanged.entry(ending).or_insert(true) &= is_same;
            }
        }
        let prefixes = function_prefixes(trace);
        differing.retain(|path| path.ends_with(".py") && self.may_define_tests(path, &prefixes));
        let reachable = inputs.reachable(&differing);
        Sources { graph: inputs.graph, is_unchanged, defining_tests: differing, reachable }
    }

    fn may_define_tests(&self, path: &str, prefixes: &BTreeSet<&str>) -> bool {
        if kind(path) == Kind::Test {
            return true;
        }
        let Some(text) = (self.inputs.read)(path) else { return true };
        let text = String::from_utf8_lossy(&text);
        let words = Vec::from_iter(lines_outside_script(&text).flat_map(str::split_whitespace));
        words.windows(2).any(|pair| match pair[0] {
            "def" => prefixes.iter().any(|prefix| pair[1].starts_with(prefix)),
            "class" => pair[1].starts_with("Test"),
            _ => false,
        })
    }
}

/// The lines of a module but for those under `if __name__ == "__main__"`, which no import runs.
fn lines_outside_script(text: &str) -> impl Iterator<Item = &str> {
    let mut is_in_script = false;
    text.lines().filter(move |line| {
        if line.starts_with(|first: char| !first.is_whitespace()) {
            is_in_script = line.replace('\'', "\"").starts_with("if __name__ == \"__main__\":");
        }
        !is_in_script
    })
}

impl Sources<'_> {
    /// Why the test file with this name and node may have functions that the trace lacks, if it may.
    pub fn reason_for(&self, file: &str, node: Option<Node>) -> Option<ImpactReason> {
        let source = if self.is_unchanged.get(file.trim_start_matches("../")) != Some(&true) {
            file
        } else if let Some(node) = node {
            self.reachable.hops(node)?;
            self.graph.name(self.reachable.chain(node).last()?)
        } else {
            self.defining_tests.first()?
        };
        Some(ImpactReason::NewFunctions(source.into()))
    }
}

/// What the names of the project's test functions start with, as far as the trace shows.
fn function_prefixes(trace: &CoverageTrace) -> BTreeSet<&str> {
    let mut prefixes = BTreeSet::from([USUAL_PREFIX]);
    for name in &trace.tests {
        let case = TestIdentity::bare(name).case().unwrap_or_default();
        let function = case.rsplit(':').next().unwrap_or_default();
        // A doctest is named after its module, with dots.
        if let Some(underscore) = function.find('_')
            && !function.starts_with(USUAL_PREFIX)
            && !function.contains('.')
        {
            prefixes.insert(&function[..=underscore]);
        }
    }
    prefixes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_ends_at_the_next_line_that_is_not_indented() {
        let text = "a\nif __name__ == '__main__':  # why\n    b\n\n    c\nelse:\n    d\n";
        assert_eq!(Vec::from_iter(lines_outside_script(text)), ["a", "else:", "    d"]);
    }
}
