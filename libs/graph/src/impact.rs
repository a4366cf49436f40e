//! Puts the graph and the coverage together into what a change can do to each test. In doubt, a test is not ruled out.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Arc;

use shortlist_core::file_kind::{Kind, kind};
use shortlist_core::{Reach, TestIdentity, paths};

use crate::coverage::{AffectedTests, CoverageTrace};
use crate::graph::{Graph, Node, Reachable};

pub struct ImpactInputs<'a> {
    pub graph: &'a Graph,
    /// Each test's name, and its node if the graph knows it.
    pub tests: &'a [(&'a str, Option<Node>)],
    /// The paths that changed, sorted, without those to be ignored.
    pub changed: &'a [&'a str],
    /// Those of them that are new.
    pub added: &'a [&'a str],
    /// Newest first.
    pub traces: &'a [CoverageTrace],
    /// A file's text with the change made, where that is known.
    pub read: &'a dyn Fn(&str) -> Option<Vec<u8>>,
    pub is_ignored: &'a dyn Fn(&str) -> bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Impact {
    pub distance: Option<u32>,
    pub reach: Option<Reach>,
    pub why: ImpactReason,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ImpactReason {
    /// The test's node, from which a chain leads to the change.
    Chain(Node),
    Unreached,
    UnknownTest,
    UnknownFile(Arc<str>),
    Covers(Arc<str>),
    Shared(Arc<str>),
    Stale(Arc<str>),
    Unmeasured,
    Unsure,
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
    /// One for each test.
    pub fn analyze(&self) -> Vec<Impact> {
        let is_needed = self.graph.needed_by(self.tests.iter().filter_map(|(_, node)| *node));
        let is_known = |path: &str| self.graph.file(path).is_some_and(|node| is_needed[node]);
        let (reachable, unknown) =
            (self.reachable(self.changed), self.changed.iter().find(|path| !is_known(path)));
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

    /// Empty without traces. Each variant speaks by its newest trace of a test, and the most cautious wins.
    fn by_coverage(&self, is_known: &dyn Fn(&str) -> bool) -> Vec<ImpactReason> {
        let mut by_variant: BTreeMap<&Option<String>, Vec<Option<ImpactReason>>> = BTreeMap::new();
        for trace in self.traces {
            // LCOV keeps only the letters, digits and underscores of a name.
            let squashed: HashMap<String, usize> =
                trace.tests.iter().map(|name| paths::normalize_name(name)).zip(0..).collect();
            let is_plain = trace.tests.iter().all(|name| TestIdentity::bare(name).is_unqualified())
                && squashed.len() == trace.tests.len();
            let place = |name: &str| {
                trace
                    .tests
                    .get_index_of(name)
                    .or_else(|| squashed.get(&paths::normalize_name(name)).copied().filter(|_| is_plain))
            };
            let (verdicts, wide) = self.judge(trace, is_known);
            let all = by_variant.entry(&trace.variant).or_insert_with(|| vec![None; self.tests.len()]);
            for (verdict, (name, node)) in
                all.iter_mut().zip(self.tests).filter(|(verdict, _)| verdict.is_none())
            {
                *verdict = place(name).map(|place| {
                    verdicts[place].clone().or_else(|| wide(*node)).unwrap_or(ImpactReason::NotCovered)
                });
            }
        }
        let most_cautious = |index: usize| {
            let verdicts = by_variant.values().filter_map(|verdicts| verdicts[index].as_ref());
            verdicts.max_by_key(|why| why.reach()).cloned().unwrap_or(ImpactReason::Unmeasured)
        };
        (0..self.tests.len()).filter(|_| !self.traces.is_empty()).map(most_cautious).collect()
    }

    /// A verdict for each of the trace's tests that its lines concern, and one for any test by its node.
    ///
    /// The trace is compared with the files as they are now, so its age does not matter to the result's safety:
    /// a test is ruled out only if all that it ran is still the same.
    fn judge(
        &self,
        trace: &CoverageTrace,
        is_known: &dyn Fn(&str) -> bool,
    ) -> (Vec<Option<ImpactReason>>, impl Fn(Option<Node>) -> Option<ImpactReason>) {
        let mut verdicts: Vec<Option<ImpactReason>> = vec![None; trace.tests.len()];
        let mut give = |tests: &mut dyn Iterator<Item = u32>, why: &ImpactReason| {
            for test in tests {
                verdicts
                    .get_mut(test as usize)
                    .into_iter()
                    .for_each(|verdict| _ = verdict.get_or_insert_with(|| why.clone()));
            }
        };
        let is_changed = |path: &str| self.changed.binary_search(&path).is_ok();
        let (changed, others): (Vec<&str>, Vec<&str>) = trace.paths().partition(|path| is_changed(path));
        let mut beyond_lines: Vec<&str> =
            self.changed.iter().copied().filter(|path| !trace.has(path)).collect();
        beyond_lines.extend(trace.paths().filter(|path| self.is_beside_new_file(path)));
        let mut differs = false;
        for path in changed.into_iter().chain(others.into_iter().filter(|path| !(self.is_ignored)(path))) {
            match trace.touch(path, (self.read)(path).as_deref()) {
                AffectedTests::Tests(tests) => {
                    differs |= is_changed(path) && !tests.is_empty();
                    let why = if is_changed(path) {
                        ImpactReason::Covers(path.into())
                    } else {
                        ImpactReason::Stale(path.into())
                    };
                    give(&mut tests.into_iter(), &why);
                }
                AffectedTests::Shared => beyond_lines.push(path),
            }
        }
        differs |= beyond_lines.iter().any(|path| is_changed(path));
        give(&mut trace.unsure.iter().copied().filter(|_| differs), &ImpactReason::Unsure);

        let reachable = self.reachable(&beyond_lines);
        let why_for = move |path: &str| {
            if self.changed.binary_search(&path).is_ok() || self.is_beside_new_file(path) {
                ImpactReason::Shared(path.into())
            } else {
                ImpactReason::Stale(path.into())
            }
        };
        let through = move |reachable: &Reachable, node: Node| {
            reachable
                .hops(node)
                .and(reachable.chain(node).last())
                .map(|origin| why_for(self.graph.name(origin)))
        };
        for path in trace.paths().filter(|_| !beyond_lines.is_empty()) {
            let why = self.graph.file(path).and_then(|node| through(&reachable, node));
            why.into_iter().for_each(|why| give(&mut trace.users_of(path).into_iter(), &why));
        }
        let unknown = beyond_lines.iter().find(|path| !is_known(path));
        let unknown = unknown.map(|path| {
            if trace.has(path) { why_for(path) } else { ImpactReason::UnknownFile((*path).into()) }
        });
        let any = beyond_lines.first().map(|path| why_for(path));
        (verdicts, move |node: Option<Node>| {
            unknown.clone().or_else(|| node.map_or(any.clone(), |node| through(&reachable, node)))
        })
    }

    /// Whatever finds modules by listing a folder has loaded a new file's neighbours.
    fn is_beside_new_file(&self, path: &str) -> bool {
        let is_neighbour = |new: &&str| {
            paths::folder(new) == paths::folder(path) && paths::extension(new) == paths::extension(path)
        };
        kind(path) != Kind::Test && self.added.iter().filter(|new| kind(new) != Kind::Test).any(is_neighbour)
    }
}
