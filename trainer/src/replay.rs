//! Walks through a history as if selection had been on, deciding each run before seeing its results.

use anyhow::Result;
use indicatif::ProgressIterator;
use shortlist_datasets::Run;
use shortlist_features::Candidate;
use shortlist_models::metrics::Decision;
use shortlist_models::selection::{self, Cut};
use shortlist_models::{Learner, Promise, RULE_SCORE, Strategy, retrains_before};

use crate::progress;

/// One list for each run, with one decision for each test that ran in it.
pub type Decisions = Vec<Vec<Decision>>;

/// The decisions of each strategy.
pub fn replay(runs: &[Run], strategies: &[Strategy], promise: Promise) -> Result<Vec<Decisions>> {
    let mut learner = Learner::new(strategies);
    let mut decisions = vec![Decisions::new(); strategies.len()];
    for (step, run) in runs.iter().enumerate().progress_with(progress::bar("replaying", runs.len())) {
        if retrains_before(step, runs.len()) {
            learner.refit()?;
        }
        let model = learner.model();
        let assessment = model.assess(run.into(), &run.executed().map(Candidate::from).collect::<Vec<_>>());
        for (ranker, decisions) in model.rankers.iter().zip(&mut decisions) {
            let scores = ranker.scores(&assessment);
            let cut = ranker.calibration.cutoff(promise).map_or(Cut::Everything, Cut::Score);
            // No top few: they depend on which tests the run holds, and a broken build stops early.
            let reasons = selection::select(&selection::scored(&assessment, &scores), cut, 0);
            let decide = |(score, reason): (f64, selection::Reason)| Decision {
                score: if ranker.is_fitted() { score } else { RULE_SCORE },
                selected: reason.runs(),
            };
            decisions.push(scores.into_iter().zip(reasons).map(decide).collect());
        }
        learner.observe(run);
    }
    Ok(decisions)
}
