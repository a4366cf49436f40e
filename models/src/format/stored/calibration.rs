//! The stored types of a ranker's calibration, and of the log by which escapes are found.

use std::io;

use serde::{Deserialize, Serialize};
use shortlist_codec::stored::Stores;
use shortlist_codec::stored_struct;

use crate::calibration::evidence::{BrokenRun, Calibration, Failure, FoundBy, Predicted};
use crate::calibration::histogram::Histogram;
use crate::run_log::skips::BranchSkips;

stored_struct! {
    pub struct StoredCalibration for Calibration {
        broken_runs: Vec<StoredBrokenRun>,
        predicted: Option<StoredPredicted>,
    }
}

stored_struct! {
    struct StoredPredicted for Predicted {
        ran: StoredHistogram,
        skipped: StoredHistogram,
    }
}

stored_struct! {
    struct StoredBrokenRun for BrokenRun {
        step: u32,
        time: i64,
        found_by: StoredFoundBy,
        failures: Vec<StoredFailure>,
    }
}

stored_struct! {
    struct StoredFailure for Failure {
        test: u32,
        score: f64,
        skipped_up_to: Option<(f64, f64)>,
    }
}

stored_struct! {
    pub struct StoredBranchSkips for BranchSkips {
        branch: String,
        time: i64,
        paths: Vec<u32>,
        skipped: Vec<u32>,
    }
}

#[derive(Serialize, Deserialize)]
struct StoredHistogram(Vec<f64>);

impl Stores<Histogram> for StoredHistogram {
    fn store(live: &Histogram) -> io::Result<Self> {
        Ok(Self(live.0.to_vec()))
    }

    fn restore(self) -> io::Result<Histogram> {
        self.0.try_into().map(Histogram).map_err(|_| io::Error::other("a histogram has the wrong length"))
    }
}

/// A file holds the place of a variant in this list, so none may be moved or removed.
#[derive(Serialize, Deserialize)]
enum StoredFoundBy {
    FullRun,
    Selection,
    Escape,
}

impl Stores<FoundBy> for StoredFoundBy {
    fn store(live: &FoundBy) -> io::Result<Self> {
        Ok(match live {
            FoundBy::FullRun => Self::FullRun,
            FoundBy::Selection => Self::Selection,
            FoundBy::Escape => Self::Escape,
        })
    }

    fn restore(self) -> io::Result<FoundBy> {
        Ok(match self {
            Self::FullRun => FoundBy::FullRun,
            Self::Selection => FoundBy::Selection,
            Self::Escape => FoundBy::Escape,
        })
    }
}

/// Format 4's calibration: the step, the time and the failures of each broken run, all of which were full.
#[derive(Default, Serialize, Deserialize)]
pub struct StoredFailuresOnly(Vec<(u32, i64, Vec<Format4Failure>)>);

/// A test, its score, and that score before it was divided by a duration.
type Format4Failure = (u32, f64, Option<f64>);

impl StoredFailuresOnly {
    /// The calibration that these failures give by themselves.
    pub fn into_calibration(self) -> io::Result<Calibration> {
        let mut broken_runs = Vec::new();
        for (step, time, stored) in self.0 {
            let mut failures = Vec::new();
            for (test, score, _) in stored {
                failures.push(Failure { test: test.restore()?, score, skipped_up_to: None });
            }
            broken_runs.push(BrokenRun { step, time, found_by: FoundBy::FullRun, failures });
        }
        Ok(Calibration { broken_runs, predicted: None })
    }
}
