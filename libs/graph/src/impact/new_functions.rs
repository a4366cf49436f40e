//! Tells which test files may have gained test functions since a trace was measured.
//!
//! A file gains one by an edit of its own, or from a class or a module that it inherits from or imports.

use std::collections::{BTreeSet, HashMap};

use shortlist_core::TestIdentity;
use shortlist_core::file_kind::{Kind, kind};

use super::inputs::ImpactInputs;
use super::reason::ImpactReason;
use crate::coverage::CoverageTrace;
use crate::graph::{Graph, Node, Reachable};

/// What the names of test functions start with, unless pytest's `python_functions` says otherwise.
const USUAL_PREFIX: &str = "test";

/// Compares the working tree with one trace after another, and reads each file only once.
pub(super) struct NewFunctions<'i, 'a> {
    inputs: &'i ImpactInputs<'a>,
    hashes: HashMap<&'a str, Option<blake3::Hash>>,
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

impl<'i, 'a> NewFunctions<'i, 'a> {
    pub fn new(inputs: &'i ImpactInputs<'a>) -> Self {
        Self { inputs, hashes: HashMap::new() }
    }

    /// Finds where new functions may have come from since this trace.
    pub fn since(&mut self, trace: &'a CoverageTrace) -> Sources<'a> {
        let inputs = self.inputs;
        let mut differing: Vec<&str> =
            inputs.changed.iter().copied().filter(|path| !trace.has(path)).collect();
        let mut is_unchanged: HashMap<&str, bool> = HashMap::new();
        for path in trace.paths() {
            let hash_now = || (inputs.read)(path).map(|text| blake3::hash(&text));
            let is_same = *self.hashes.entry(path).or_insert_with(hash_now) == trace.hash_of(path);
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
        let words = || text.split_whitespace();
        words().zip(words().skip(1)).any(|(keyword, name)| match keyword {
            "def" => prefixes.iter().any(|prefix| name.starts_with(prefix)),
            "class" => name.starts_with("Test"),
            _ => false,
        })
    }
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
