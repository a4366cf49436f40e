//! Trees learned from many projects, for a project that has few failures of its own.

use std::collections::BTreeSet;

use shortlist_booster::{Tree, TreeEnsemble};
use shortlist_core::Run;
use shortlist_features::Feature;

/// Trees that were trained on other projects, from which a project's own trees start.
#[derive(Clone, Debug)]
pub struct Prior {
    pub(crate) ensemble: TreeEnsemble,
    /// These trees use no outcomes and no durations, so they work without a history.
    pub(crate) first_day: TreeEnsemble,
    /// The histories that it was trained on.
    pub sources: Vec<Source>,
}

/// A history that a prior was trained on.
#[derive(Clone, Debug)]
pub struct Source {
    /// The history's name.
    pub name: String,
    /// How many runs it had.
    pub runs: usize,
    /// Hashes of some of its runs, by which a copy or a part of it is known under any name.
    pub(crate) fingerprints: BTreeSet<u64>,
}

impl Prior {
    /// The source that holds any of these runs. Such a history must not be scored with this prior.
    pub fn source_of(&self, runs: &[Run]) -> Option<&Source> {
        let holding = |mark: u64| self.sources.iter().find(|source| source.fingerprints.contains(&mark));
        runs.iter().map(fingerprint).find_map(holding)
    }
}

/// Leaves out the run's name, branch and commit, which an export may change or drop.
pub(crate) fn fingerprint(run: &Run) -> u64 {
    let first_test = run.executed().next().map_or("", |result| &result.test);
    let hash = blake3::hash(format!("{} {first_test}", run.time.as_second()).as_bytes());
    let [a, b, c, d, e, f, ..] = *hash.as_bytes();
    u64::from_le_bytes([a, b, c, d, e, f, 0, 0])
}

/// A test that never comes to the changed code can hardly be broken by it. A few dozen failures are too few
/// to teach that, so the trees start from it, and may correct it.
pub(crate) fn with_coverage_offset(mut ensemble: TreeEnsemble) -> TreeEnsemble {
    const LOG_ODDS_WHEN_APART: f32 = -5.0;
    let mut tree = Tree::default();
    let split = tree.open_split(Feature::Coverage as usize, 0.5, false);
    tree.leaves.push(LOG_ODDS_WHEN_APART);
    tree.turn_right(split);
    tree.leaves.push(0.0);
    ensemble.trees.push(tree);
    ensemble
}
