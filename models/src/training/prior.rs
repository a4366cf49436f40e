//! Trees learned from many projects, for a project that has few failures of its own.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use shortlist_booster::TreeEnsemble;
use shortlist_codec::envelope::Envelope;
use shortlist_core::Run;

use super::examples::Examples;
use super::hyperparameters;
use super::learner::Learner;
use crate::error::Result;
use crate::format::model_file::{open, seal};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Prior {
    pub(crate) ensemble: TreeEnsemble,
    /// Uses no outcomes and no durations.
    pub(crate) first_day: TreeEnsemble,
    pub sources: Vec<Source>,
}

/// A history that a prior was trained on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    pub name: String,
    pub runs: usize,
    /// Hashes of some of its runs, by which a copy or a part of it is known under any name.
    fingerprints: BTreeSet<u64>,
}

/// What one history gives to a prior.
pub struct Contribution {
    source: Source,
    examples: Examples,
}

impl Contribution {
    pub fn new(name: String, runs: &[Run]) -> Result<Self> {
        let mut learner = Learner::new(&[], None);
        learner.walk(runs, |_, _| None)?;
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
    const ENVELOPE: Envelope = Envelope { kind: "prior", version: 1 };

    /// `docs/model.md` says how it is made.
    pub fn built_in() -> Result<Self> {
        Self::from_bytes(include_bytes!("../../prior.bin"))
    }

    pub fn fit(contributions: Vec<Contribution>) -> Result<Self> {
        let (sources, examples): (_, Vec<Examples>) =
            contributions.into_iter().map(|part| (part.source, part.examples)).unzip();
        let [ensemble, first_day] = hyperparameters::fit_prior(&examples)?;
        Ok(Self { ensemble, first_day, sources })
    }

    /// The source that holds any of these runs. Such a history must not be scored with this prior.
    pub fn source_of(&self, runs: &[Run]) -> Option<&Source> {
        let holding = |mark: u64| self.sources.iter().find(|source| source.fingerprints.contains(&mark));
        runs.iter().map(fingerprint).find_map(holding)
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        seal(Self::ENVELOPE, self)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        open(Self::ENVELOPE, bytes)
    }
}

/// Leaves out the run's name, branch and commit, which an export may change or drop.
fn fingerprint(run: &Run) -> u64 {
    let first_test = run.executed().next().map_or("", |result| &result.test);
    let hash = blake3::hash(format!("{} {first_test}", run.time.as_second()).as_bytes());
    let [a, b, c, d, e, f, ..] = *hash.as_bytes();
    u64::from_le_bytes([a, b, c, d, e, f, 0, 0])
}
