//! The stored types of a suite's known failures.

use std::sync::Arc;

use shortlist_codec::stored_struct;
use shortlist_core::Code;

use crate::known_failures::{Check, FailedRun, FailedTest, Job, KnownFailures};

stored_struct! {
    pub struct StoredKnownFailures for KnownFailures {
        runs: Vec<StoredFailedRun>,
    }
}

stored_struct! {
    struct StoredFailedRun for FailedRun {
        code: StoredCode,
        earlier: Vec<String>,
        branch: String,
        variant: Option<String>,
        jobs: Vec<StoredJob>,
        runs_without_job: u32,
        after_review: bool,
        tests: Vec<StoredFailedTest>,
        hidden_failure: bool,
        checks: Vec<StoredCheck>,
    }
}

stored_struct! {
    struct StoredJob for Job {
        name: Option<String>,
        count: u32,
        has_failed: bool,
    }
}

stored_struct! {
    struct StoredFailedTest for FailedTest {
        test: Arc<str>,
        job: Option<String>,
        cases: Option<u32>,
    }
}

stored_struct! {
    struct StoredCheck for Check {
        code: StoredCode,
        branch: String,
        is_from_fork: bool,
        is_rerun: bool,
        cleared: Vec<u32>,
        full: bool,
    }
}

stored_struct! {
    struct StoredCode for Code {
        commit: String,
        parents: Vec<String>,
        tip: String,
        fingerprint: String,
        files: Vec<u32>,
    }
}
