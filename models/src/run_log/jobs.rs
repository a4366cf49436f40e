//! Which jobs of the latest runs left a record. A re-run must not take another job's for its own.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use shortlist_core::Run;

const JOBS_KEPT: usize = 20_000;

type Hash = [u8; 4];

/// For each job, a hash of its run, attempt and variant, and one of its name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JobLog(VecDeque<([Hash; 2], Hash)>);

fn hash(text: &str) -> Hash {
    let [a, b, c, d, ..] = *blake3::hash(text.as_bytes()).as_bytes();
    [a, b, c, d]
}

fn leg(run: &str, attempt: u32, variant: Option<&str>) -> [Hash; 2] {
    [hash(run), hash(&format!("{attempt} {}", variant.unwrap_or_default()))]
}

impl JobLog {
    pub(crate) fn add(&mut self, run: &Run) {
        for (job, variant) in &run.jobs {
            self.0.push_back((
                leg(&run.name, run.attempt, variant.as_deref()),
                hash(job.as_deref().unwrap_or_default()),
            ));
        }
        self.0.drain(..self.0.len().saturating_sub(JOBS_KEPT));
    }

    /// With no `job`, any of the variant's will do.
    pub fn has(&self, run: &str, attempt: u32, variant: Option<&str>, job: Option<&str>) -> bool {
        let (leg, job) = (leg(run, attempt, variant), job.map(hash));
        self.0.iter().any(|entry| entry.0 == leg && job.is_none_or(|job| entry.1 == job))
    }
}
