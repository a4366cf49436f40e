//! The stored types of the log of what the latest runs tested.

use std::sync::Arc;

use shortlist_codec::stored_struct;

use crate::flakes::code_log::{CodeLog, LoggedRun};
use crate::flakes::same_code::TestedCode;

stored_struct! {
    pub struct StoredCodeLog for CodeLog {
        runs: Vec<StoredLoggedRun>,
    }
}

stored_struct! {
    struct StoredLoggedRun for LoggedRun {
        name: String,
        step: u32,
        code: StoredTestedCode,
        full: bool,
        failed: Vec<Arc<str>>,
    }
}

stored_struct! {
    struct StoredTestedCode for TestedCode {
        id: String,
        jobs: Vec<[u8; 4]>,
        change: Option<[u8; 4]>,
    }
}
