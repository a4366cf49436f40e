//! The stored types of a suite's log of what coverage had ruled out.

use shortlist_codec::stored_struct;

use crate::reach_log::{CoveredRun, ReachLog};

stored_struct! {
    pub struct StoredReachLog for ReachLog {
        runs: Vec<StoredCoveredRun>,
    }
}

stored_struct! {
    struct StoredCoveredRun for CoveredRun {
        step: u32,
        time: i64,
        caught: Vec<u32>,
        missed: Vec<u32>,
    }
}
