//! The state as models of format 1 hold it: before variants had histories of their own.

use std::collections::BTreeMap;

use serde::Deserialize;
use shortlist_datasets::Name;

use crate::history::{BranchHistory, PathHistory, TestHistory};
use crate::state::Map;
use crate::{State, TestId};

#[derive(Deserialize)]
pub struct StateFormat1 {
    tests: Map<Name, TestHistory>,
    files: Map<String, PathHistory>,
    folders: Map<String, PathHistory>,
    extensions: Map<String, PathHistory>,
    branches: Map<String, BranchHistory>,
    runs: u32,
    selective_runs: u32,
    broken_runs: u32,
    broken_rates: [f32; 3],
    last_break: Option<u32>,
    latest_time: Option<i64>,
    has_graph: bool,
    before_suspects: BTreeMap<TestId, TestHistory>,
}

impl From<StateFormat1> for State {
    fn from(old: StateFormat1) -> Self {
        Self {
            tests: old.tests,
            files: old.files,
            folders: old.folders,
            extensions: old.extensions,
            branches: old.branches,
            runs: old.runs,
            selective_runs: old.selective_runs,
            broken_runs: old.broken_runs,
            broken_rates: old.broken_rates,
            last_break: old.last_break,
            latest_time: old.latest_time,
            has_graph: old.has_graph,
            before_suspects: old.before_suspects,
            ..Self::default()
        }
    }
}
