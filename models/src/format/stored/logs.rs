//! The stored types of a suite's logs of runs, jobs and commits.

use std::io;

use shortlist_codec::stored::Stores;
use shortlist_codec::stored_struct;
use shortlist_core::Timing;

use crate::run_log::green_commits::GreenCommits;
use crate::run_log::jobs::{Job, JobLog};
use crate::run_log::outage::{MassFailure, OutageDetector};
use crate::run_log::runner_stats::RunnerStats;
use crate::run_log::{BranchVariant, Entry, RunLog};

stored_struct! {
    pub struct StoredRunLog for RunLog {
        entries: Vec<StoredEntry>,
        last_selective: Option<i64>,
        hidden_failures: Vec<(String, i64)>,
        outages: StoredOutageDetector,
    }
}

/// A file holds the branch, then a line break and the variant if there is one. Git allows no line break in a branch.
impl Stores<BranchVariant> for String {
    fn store(BranchVariant { branch, variant }: &BranchVariant) -> io::Result<Self> {
        Ok(match variant {
            Some(variant) => format!("{branch}\n{variant}"),
            None => branch.clone(),
        })
    }

    fn restore(self) -> io::Result<BranchVariant> {
        Ok(match self.split_once('\n') {
            Some((branch, variant)) => BranchVariant::new(branch, Some(variant)),
            None => BranchVariant::new(&self, None),
        })
    }
}

stored_struct! {
    struct StoredEntry for Entry {
        name: String,
        attempt: u32,
        commit: Option<String>,
        step: u32,
        time: i64,
        full: bool,
        all_shards: bool,
        tests: u32,
    }
}

stored_struct! {
    struct StoredOutageDetector for OutageDetector {
        latest: Option<StoredMassFailure>,
    }
}

stored_struct! {
    struct StoredMassFailure for MassFailure {
        suspects: Vec<u32>,
        time: i64,
        branch: String,
        paths: Vec<String>,
        is_outage: bool,
    }
}

stored_struct! {
    pub struct StoredJobLog for JobLog {
        jobs: Vec<StoredJob>,
    }
}

stored_struct! {
    struct StoredJob for Job {
        run: [u8; 4],
        attempt_and_variant: [u8; 4],
        name: [u8; 4],
    }
}

stored_struct! {
    pub struct StoredRunnerStats for RunnerStats {
        timings: Vec<StoredTiming>,
        listed_cases: Vec<u32>,
    }
}

stored_struct! {
    struct StoredTiming for Timing {
        wall_seconds: f64,
        load_seconds: f64,
    }
}

stored_struct! {
    pub struct StoredGreenCommits for GreenCommits {
        by_variant: Vec<(Option<String>, Vec<String>)>,
    }
}
