//! Combines the graph and the coverage into what a change can do to each test.
//!
//! A test is ruled out only when they show that the change cannot affect it.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Arc;

use shortlist_core::file_kind::{Kind, kind};
use shortlist_core::{Reach, TestIdentity, paths};

use crate::coverage::{AffectedTests, CoverageTrace};
use crate::graph::{Graph, Node, Reachable};

/// All that is needed to tell which tests a change can affect.
pub struct ImpactInputs<'a> {
    /// The dependencies among the files and tests.
    pub graph: &'a Graph,
    /// Each test's name, and its node if the graph knows it.
    pub tests: &'a [(&'a str, Option<Node>)],
    /// The paths that changed, sorted, without those to be ignored.
    pub changed: &'a [&'a str],
    /// The changed paths that are new files.
    pub added: &'a [&'a str],
    /// The stored coverage, newest first.
    pub traces: &'a [CoverageTrace],
    /// A file's text with the change made, where that is known.
    pub read: &'a dyn Fn(&str) -> Option<Vec<u8>>,
    /// Whether changes to a path are to be ignored.
    pub is_ignored: &'a dyn Fn(&str) -> bool,
}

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

/// Why a change can or cannot affect a test.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ImpactReason {
    /// The test's node, from which a chain leads to the change.
    Chain(Node),
    /// None of the test's dependencies changed.
    Unreached,
    /// The graph has no node for the test.
    UnknownTest,
    /// The graph does not know which tests use this changed file.
    UnknownFile(Arc<str>),
    /// The test ran the lines that changed in this file.
    Covers(Arc<str>),
    /// The test may use this file, whose change affects all its users.
    Shared(Arc<str>),
    /// This file differs from when coverage was measured, though the change leaves it alone.
    Stale(Arc<str>),
    /// No stored coverage has the test.
    Unmeasured,
    /// The test's coverage is incomplete.
    Unsure,
    /// The test ran nothing that changed.
    NotCovered,
}

impl fmt::Display for ImpactReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Chain(_) => write!(f, "its dependencies lead to the change"),
            Self::Unreached => write!(f, "none of its dependencies changed"),
            Self::UnknownTest => write!(f, "the graph does not know this test"),
            Self::UnknownFile(path) => write!(f, "the graph does not know which tests use {path}"),
            Self::Covers(path) => write!(f, "its coverage holds what changed in {path}"),
            Self::Shared(path) => {
                write!(f, "it may use {path}, whose change concerns all who do")
            }
            Self::Stale(path) => write!(f, "its coverage is older than other changes to {path}"),
            Self::Unmeasured => write!(f, "no coverage of this test is stored"),
            Self::Unsure => write!(
                f,
                "its coverage is incomplete, as a case failed, was left out or started another process"
            ),
            Self::NotCovered => write!(f, "its coverage never comes to what changed"),
        }
    }
}

impl ImpactReason {
    fn reach(&self) -> Option<Reach> {
        match self {
            Self::Chain(_) | Self::Unreached => None,
            Self::NotCovered => Some(Reach::NotCovered),
            Self::Covers(_) => Some(Reach::Covers),
            _ => Some(Reach::Unknown),
        }
    }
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

    fn reachable(&self, paths: &[&str]) -> Reachable {
        self.graph.reachable(&Vec::from_iter(paths.iter().filter_map(|path| self.graph.file(path))))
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

    /// The trace is compared with the files as they are now, so its age does not matter to the result's safety:
    /// a test is ruled out only if all that it ran is still the same.
    fn judge(&self, trace: &CoverageTrace, is_known: &dyn Fn(&str) -> bool) -> Judgement {
        let mut verdicts = Verdicts(vec![None; trace.tests.len()]);
        // The lines of these files cannot tell which tests are affected, so the graph must.
        let mut whole_files: Vec<&str> =
            self.changed.iter().copied().filter(|path| !trace.has(path)).collect();
        whole_files.extend(trace.paths().filter(|path| self.is_beside_new_file(path)));

        let (changed, others): (Vec<&str>, Vec<&str>) = trace.paths().partition(|path| self.is_changed(path));
        let mut change_matters = false;
        for path in changed.into_iter().chain(others.into_iter().filter(|path| !(self.is_ignored)(path))) {
            match trace.touch(path, (self.read)(path).as_deref()) {
                AffectedTests::Tests(tests) if self.is_changed(path) => {
                    change_matters |= !tests.is_empty();
                    verdicts.give(tests, &ImpactReason::Covers(path.into()));
                }
                AffectedTests::Tests(tests) => verdicts.give(tests, &ImpactReason::Stale(path.into())),
                AffectedTests::Shared => whole_files.push(path),
            }
        }
        if change_matters || whole_files.iter().any(|path| self.is_changed(path)) {
            verdicts.give(trace.unsure.iter().copied(), &ImpactReason::Unsure);
        }

        let reachable = self.reachable(&whole_files);
        if !whole_files.is_empty() {
            for path in trace.paths() {
                if let Some(node) = self.graph.file(path)
                    && let Some(why) = self.reason_through_graph(&reachable, node)
                {
                    verdicts.give(trace.users_of(path), &why);
                }
            }
        }
        let for_every_test = whole_files.iter().find(|path| !is_known(path)).map(|path| {
            if trace.has(path) {
                self.whole_file_reason(path)
            } else {
                ImpactReason::UnknownFile((*path).into())
            }
        });
        let for_unknown_tests = whole_files.first().map(|path| self.whole_file_reason(path));
        Judgement { verdicts, reachable, for_every_test, for_unknown_tests }
    }

    /// What a trace says of the test at `position` in it, whose node in the graph is `node`.
    fn verdict(&self, judgement: &Judgement, position: usize, node: Option<Node>) -> ImpactReason {
        if let Some(why) = judgement.verdicts.0[position].as_ref().or(judgement.for_every_test.as_ref()) {
            return why.clone();
        }
        let by_graph = match node {
            Some(node) => self.reason_through_graph(&judgement.reachable, node),
            None => judgement.for_unknown_tests.clone(),
        };
        by_graph.unwrap_or(ImpactReason::NotCovered)
    }

    /// The reason of the file that the node's dependencies lead to, if they lead to one.
    fn reason_through_graph(&self, reachable: &Reachable, node: Node) -> Option<ImpactReason> {
        reachable.hops(node)?;
        let origin = reachable.chain(node).last()?;
        Some(self.whole_file_reason(self.graph.name(origin)))
    }

    fn whole_file_reason(&self, path: &str) -> ImpactReason {
        if self.is_changed(path) || self.is_beside_new_file(path) {
            ImpactReason::Shared(path.into())
        } else {
            ImpactReason::Stale(path.into())
        }
    }

    fn is_changed(&self, path: &str) -> bool {
        self.changed.binary_search(&path).is_ok()
    }

    /// Whatever finds modules by listing a folder has loaded a new file's neighbours.
    fn is_beside_new_file(&self, path: &str) -> bool {
        let is_neighbour = |new: &&str| {
            paths::folder(new) == paths::folder(path) && paths::extension(new) == paths::extension(path)
        };
        kind(path) != Kind::Test && self.added.iter().filter(|new| kind(new) != Kind::Test).any(is_neighbour)
    }
}

/// What one trace says about the change.
struct Judgement {
    verdicts: Verdicts,
    /// The nodes that depend on a file whose lines cannot tell which tests are affected.
    reachable: Reachable,
    /// Set if the graph does not know which tests use such a file.
    for_every_test: Option<ImpactReason>,
    /// Set if there is any such file. It applies to the tests that the graph does not know.
    for_unknown_tests: Option<ImpactReason>,
}

/// For each test of a trace, the first reason that was found to run it.
struct Verdicts(Vec<Option<ImpactReason>>);

impl Verdicts {
    fn give(&mut self, tests: impl IntoIterator<Item = u32>, why: &ImpactReason) {
        for test in tests {
            if let Some(verdict @ None) = self.0.get_mut(test as usize) {
                *verdict = Some(why.clone());
            }
        }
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
