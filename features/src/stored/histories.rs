//! The stored types of tests, paths, branches and variants. The live types say what each field means.

use std::io;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shortlist_codec::stored::Stores;
use shortlist_codec::stored_struct;

use crate::state::days::{DayCount, Days, EarlierDays};
use crate::state::history::{BranchHistory, FailureShare, Moment, OpenFailure, PathHistory, TestHistory};
use crate::state::test_id::TestId;
use crate::state::variants::{Variant, VariantTest};

impl Stores<TestId> for u32 {
    fn store(id: &TestId) -> io::Result<Self> {
        Ok(id.0)
    }

    fn restore(self) -> io::Result<TestId> {
        Ok(TestId(self))
    }
}

stored_struct! {
    pub struct StoredTest for TestHistory {
        file: Option<Arc<str>>,
        first_seen: StoredMoment,
        last_seen: StoredMoment,
        selective_runs_seen: u32,
        last_failure: Option<StoredMoment>,
        last_edit: Option<u32>,
        open_failure: Option<Box<StoredOpenFailure>>,
        executions: u32,
        failures: u32,
        new_failures: u32,
        flakes: u32,
        edits: u32,
        lines_written: f32,
        closeness: f32,
        seconds: Option<f32>,
        decayed_rates: [f32; 4],
        failure_share: StoredFailureShare,
        failed_with: Vec<(u32, f32)>,
        days: StoredDays,
    }
}

stored_struct! {
    struct StoredMoment for Moment {
        step: u32,
        time: i64,
    }
}

stored_struct! {
    struct StoredOpenFailure for OpenFailure {
        time: i64,
        run: String,
        attempt: u32,
        cases: Option<u32>,
    }
}

stored_struct! {
    struct StoredFailureShare for FailureShare {
        shares: [f32; 2],
        as_of: Option<u32>,
    }
}

stored_struct! {
    struct StoredDays for Days {
        earlier: StoredEarlierDays,
        first_day: i32,
        latest: StoredDayCount,
        failures: u32,
    }
}

stored_struct! {
    struct StoredDayCount for DayCount {
        day: i32,
        executions: u32,
        failures: u32,
    }
}

/// Three LEB128 numbers for each day, oldest first: its executions, its failures, and the days to the next.
#[derive(Serialize, Deserialize)]
struct StoredEarlierDays(#[serde(with = "serde_bytes")] Vec<u8>);

impl Stores<EarlierDays> for StoredEarlierDays {
    fn store(days: &EarlierDays) -> io::Result<Self> {
        Ok(Self(days.as_bytes().to_vec()))
    }

    fn restore(self) -> io::Result<EarlierDays> {
        EarlierDays::from_bytes(self.0).ok_or_else(|| io::Error::other("a test's daily counts are cut short"))
    }
}

stored_struct! {
    pub struct StoredPath for PathHistory {
        changes: u32,
        broken_runs: u32,
        times: Vec<i64>,
        latest_edit: Option<(u32, u32)>,
        failed_tests: Vec<(u32, f32)>,
        edited_tests: Vec<(u32, f32)>,
    }
}

type StoredOpenFailures = Vec<(u32, Box<StoredOpenFailure>)>;

stored_struct! {
    pub struct StoredBranch for BranchHistory {
        runs: u32,
        last_run: StoredMoment,
        broken_rate: f32,
        open_failures: StoredOpenFailures,
        failed_at: Vec<(u32, u32)>,
    }
}

stored_struct! {
    pub struct StoredVariant for Variant {
        tests: Vec<(u32, StoredVariantTest)>,
        failures_by_branch: Vec<(String, StoredOpenFailures)>,
        runs: u32,
        last_run: i64,
        last_full_run: Option<StoredMoment>,
    }
}

stored_struct! {
    struct StoredVariantTest for VariantTest {
        seconds: Option<f32>,
        last_run: u32,
        open_failure: Option<Box<StoredOpenFailure>>,
    }
}
