//! Widens the selection where the graph cannot tell: for files that no test is known to use, and for gaps.

use rustc_hash::FxHashMap;

use super::inputs::ImpactInputs;
use super::reason::ImpactReason;
use crate::graph::{Node, Reachable};

/// The reasons to run tests that no chain of dependencies joins to the change.
pub(super) struct Fallbacks {
    /// Set if any test may use one of the changed files.
    for_every_test: Option<ImpactReason>,
    /// The reason to run what depends on each gap, and on each package with a file of unknown use.
    reasons: FxHashMap<Node, ImpactReason>,
    /// The nodes that depend on any of those.
    reachable: Reachable,
}

impl Fallbacks {
    /// `is_known` tells the files that the graph has a test depend on.
    pub fn new(inputs: &ImpactInputs<'_>, is_known: &dyn Fn(&str) -> bool) -> Self {
        let mut for_every_test = None;
        let mut reasons = FxHashMap::default();
        for path in inputs.changed.iter().filter(|path| !is_known(path)) {
            let why = ImpactReason::UnknownFile((*path).into());
            match inputs.graph.package_around(path) {
                Some(package) => reasons.entry(package).or_insert(why),
                None => for_every_test.get_or_insert(why),
            };
        }
        if !inputs.changed.is_empty() {
            for (node, cause) in inputs.graph.gaps() {
                reasons.entry(*node).or_insert_with(|| ImpactReason::Gap(cause.clone()));
            }
        }
        let reachable = inputs.graph.reachable(&Vec::from_iter(reasons.keys().copied()));
        Self { for_every_test, reasons, reachable }
    }

    /// The reason to run the test with this node, if there is one.
    pub fn of(&self, test: Node) -> Option<ImpactReason> {
        if self.for_every_test.is_some() {
            return self.for_every_test.clone();
        }
        self.reachable.hops(test)?;
        self.reasons.get(&self.reachable.chain(test).last()?).cloned()
    }
}
