//! Combines the graph and the coverage into what a change can do to each test.
//!
//! A test is ruled out only when they show that the change cannot affect it.

mod inputs;
mod judge;
mod reason;

use std::collections::{BTreeMap, HashMap};

pub use inputs::ImpactInputs;
pub use reason::ImpactReason;
use shortlist_core::{Reach, TestIdentity, paths};

use crate::coverage::CoverageTrace;
use crate::graph::Node;

/// What a change can do to one test.
#[derive(Clone, Debug, PartialEq)]
pub struct Impact {
    /// The dependency hops from the test to the change, if the graph has a way.
    pub distance: Option<u32>,
    /// What is known beyond the distance. It is `None` when the graph alone decides.
    pub reach: Option<Reach>,
    /// The evidence, for explaining the decision.
    pub why: ImpactReason,
}

impl ImpactInputs<'_> {
    /// The impact on each test, in the order of `tests`.
    pub fn analyze(&self) -> Vec<Impact> {
        let is_needed = self.graph.needed_by(self.tests.iter().filter_map(|(_, node)| *node));
        let is_known = |path: &str| self.graph.file(path).is_some_and(|node| is_needed[node]);
        let reachable = self.reachable(self.changed);
        let unknown = self.changed.iter().find(|path| !is_known(path));
        let unknown = unknown.map(|path| ImpactReason::UnknownFile((*path).into()));
        let by_coverage = self.by_coverage(&is_known);
        let impact = |(index, (_, node)): (usize, &(&str, Option<Node>))| {
            // A test's own file counts as one hop, since none would mean that the change edits it.
            let distance = node.and_then(|node| reachable.hops(node)).map(|hops| hops.max(1));
            let why = match (by_coverage.get(index), node, &unknown) {
                (Some(why), ..) => why.clone(),
                (_, Some(node), _) if distance.is_some() => ImpactReason::Chain(*node),
                (_, None, _) if !self.changed.is_empty() => ImpactReason::UnknownTest,
                (.., Some(unknown)) => unknown.clone(),
                _ => ImpactReason::Unreached,
            };
            Impact { distance, reach: why.reach(), why }
        };
        self.tests.iter().enumerate().map(impact).collect()
    }

    /// What coverage says of each test, or nothing if there is no trace.
    /// Each variant is judged by its newest trace of the test, and the most cautious verdict wins.
    fn by_coverage(&self, is_known: &dyn Fn(&str) -> bool) -> Vec<ImpactReason> {
        if self.traces.is_empty() {
            return Vec::new();
        }
        let mut by_variant: BTreeMap<&Option<String>, Vec<Option<ImpactReason>>> = BTreeMap::new();
        for trace in self.traces {
            let position_of = position_finder(trace);
            let judgement = self.judge(trace, is_known);
            let verdicts = by_variant.entry(&trace.variant).or_insert_with(|| vec![None; self.tests.len()]);
            for (verdict, (name, node)) in verdicts.iter_mut().zip(self.tests) {
                if verdict.is_none()
                    && let Some(position) = position_of(name)
                {
                    *verdict = Some(self.verdict(&judgement, position, *node));
                }
            }
        }
        let most_cautious = |index: usize| {
            let verdicts = by_variant.values().filter_map(|verdicts| verdicts[index].as_ref());
            verdicts.max_by_key(|why| why.reach()).cloned().unwrap_or(ImpactReason::Unmeasured)
        };
        (0..self.tests.len()).map(most_cautious).collect()
    }
}

/// Finds a test's position in the trace by its name.
fn position_finder(trace: &CoverageTrace) -> impl Fn(&str) -> Option<usize> {
    // LCOV keeps only the letters, digits and underscores of a name.
    let normalized: HashMap<String, usize> =
        trace.tests.iter().map(|name| paths::normalize_name(name)).zip(0..).collect();
    let may_be_from_lcov = trace.tests.iter().all(|name| TestIdentity::bare(name).is_unqualified())
        && normalized.len() == trace.tests.len();
    move |name| match trace.tests.get_index_of(name) {
        None if may_be_from_lcov => normalized.get(&paths::normalize_name(name)).copied(),
        position => position,
    }
}
