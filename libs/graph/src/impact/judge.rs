//! Works out which tests of one coverage trace the working tree can affect.

use shortlist_core::file_kind::{Kind, kind};
use shortlist_core::paths;

use super::inputs::ImpactInputs;
use super::reason::ImpactReason;
use crate::coverage::{AffectedTests, CoverageTrace};
use crate::graph::{Node, Reachable};

impl ImpactInputs<'_> {
    /// The trace is compared with the files as they are now, so its age does not matter to the result's safety:
    /// a test is ruled out only if all that it ran is still the same.
    pub(super) fn judge(&self, trace: &CoverageTrace, is_known: &dyn Fn(&str) -> bool) -> Judgement {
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
    pub(super) fn verdict(&self, judgement: &Judgement, position: usize, node: Option<Node>) -> ImpactReason {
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
pub(super) struct Judgement {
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
