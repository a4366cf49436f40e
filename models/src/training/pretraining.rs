//! Fits a prior to the histories of many projects.

use shortlist_core::Run;

use super::examples::Examples;
use super::hyperparameters;
use super::learner::Learner;
use crate::error::Result;
use crate::prior::{Prior, Source, fingerprint};

/// What one history gives to a prior.
pub struct Contribution {
    source: Source,
    examples: Examples,
}

impl Contribution {
    pub fn new(name: String, runs: &[Run]) -> Result<Self> {
        let mut learner = Learner::new(&[], None);
        learner.learn(runs)?;
        let is_marked =
            |(step, run): &(usize, &Run)| step % 20 == 0 || run.executed().any(|result| result.failed());
        let fingerprints =
            runs.iter().enumerate().filter(is_marked).map(|(_, run)| fingerprint(run)).collect();
        Ok(Self {
            source: Source { name, runs: runs.len(), fingerprints },
            examples: learner.into_examples(),
        })
    }
}

impl Prior {
    pub fn fit(contributions: Vec<Contribution>) -> Result<Self> {
        let (sources, examples): (_, Vec<Examples>) =
            contributions.into_iter().map(|part| (part.source, part.examples)).unzip();
        let [ensemble, first_day] = hyperparameters::fit_prior(&examples)?;
        Ok(Self { ensemble, first_day, sources })
    }
}
