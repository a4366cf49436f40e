//! Fits a prior to the histories of many projects.

use shortlist_core::Run;

use super::examples::Examples;
use super::hyperparameters;
use super::learner::Learner;
use crate::error::Result;
use crate::prior::{Prior, Source, fingerprint};

/// A prior knows a history again by the fingerprints of its runs with failures, and of one in this many others.
const FINGERPRINT_EVERY: usize = 20;

/// What one history gives to a prior.
pub struct Contribution {
    source: Source,
    examples: Examples,
}

impl Contribution {
    /// Collects the training rows of a history, whose runs must be oldest first.
    pub fn new(name: String, runs: &[Run]) -> Result<Self> {
        let mut learner = Learner::new(&[], None);
        learner.learn(runs)?;
        let is_fingerprinted = |(step, run): &(usize, &Run)| {
            step.is_multiple_of(FINGERPRINT_EVERY) || run.executed().any(|result| result.failed())
        };
        let fingerprints =
            runs.iter().enumerate().filter(is_fingerprinted).map(|(_, run)| fingerprint(run)).collect();
        Ok(Self {
            source: Source { name, runs: runs.len(), fingerprints },
            examples: learner.into_examples(),
        })
    }
}

impl Prior {
    /// Fits a prior. It fails unless the histories hold both passes and new failures.
    pub fn fit(contributions: Vec<Contribution>) -> Result<Self> {
        let (sources, examples): (_, Vec<Examples>) =
            contributions.into_iter().map(|part| (part.source, part.examples)).unzip();
        let ensemble = hyperparameters::fit_prior(&examples)?;
        let first_day = hyperparameters::fit_first_day(&examples)?;
        Ok(Self { ensemble, first_day, sources })
    }
}
