//! The state as earlier formats of the model hold it.

use std::collections::BTreeMap;

use serde::Deserialize;
use shortlist_datasets::Name;

use crate::days::{DayCount, Days};
use crate::history::{Blame, BranchHistory, Moment, OpenFailure, PathHistory, Tally, TestHistory};
use crate::names::NameIndex;
use crate::state::Map;
use crate::{State, TestId, Variant};

/// Formats 2 and 3. Format 1 ends before the variants.
#[derive(Deserialize)]
pub struct OldState<Variants = BTreeMap<String, Variant>> {
    tests: Map<Name, OldTest>,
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
    before_suspects: BTreeMap<TestId, OldTest>,
    variants: Variants,
}

/// Postcard writes nothing for an array of no length.
pub type StateFormat1 = OldState<[(String, Variant); 0]>;

#[derive(Deserialize)]
struct OldTest {
    file: Option<Name>,
    first_seen: Moment,
    last_seen: Moment,
    selective_runs_seen: u32,
    last_failure: Option<Moment>,
    last_edit: Option<u32>,
    open_failure: Option<Box<OpenFailure>>,
    executions: u32,
    failures: u32,
    new_failures: u32,
    flakes: u32,
    edits: u32,
    lines_written: f32,
    closeness: f32,
    seconds: Option<f32>,
    decayed_rates: [f32; 4],
    blame: Blame,
    failed_with: Tally,
    days: Vec<DayCount>,
}

impl From<OldTest> for TestHistory {
    fn from(old: OldTest) -> Self {
        let mut days = Days::default();
        old.days.into_iter().for_each(|count| days.add(count));
        Self {
            file: old.file,
            first_seen: old.first_seen,
            last_seen: old.last_seen,
            selective_runs_seen: old.selective_runs_seen,
            last_failure: old.last_failure,
            last_edit: old.last_edit,
            open_failure: old.open_failure,
            executions: old.executions,
            failures: old.failures,
            new_failures: old.new_failures,
            flakes: old.flakes,
            edits: old.edits,
            lines_written: old.lines_written,
            closeness: old.closeness,
            seconds: old.seconds,
            decayed_rates: old.decayed_rates,
            blame: old.blame,
            failed_with: old.failed_with,
            days,
        }
    }
}

impl<Variants: IntoIterator<Item = (String, Variant)>> From<OldState<Variants>> for State {
    fn from(old: OldState<Variants>) -> Self {
        Self {
            names: NameIndex::new(old.tests.iter().map(|(name, test)| (name, test.file.as_ref()))),
            tests: old.tests.into_iter().map(|(name, test)| (name, test.into())).collect(),
            files: old.files.into_iter().collect(),
            folders: old.folders.into_iter().collect(),
            extensions: old.extensions,
            branches: old.branches.into_iter().collect(),
            runs: old.runs,
            selective_runs: old.selective_runs,
            broken_runs: old.broken_runs,
            broken_rates: old.broken_rates,
            last_break: old.last_break,
            latest_time: old.latest_time,
            has_graph: old.has_graph,
            before_suspects: old.before_suspects.into_iter().map(|(id, test)| (id, test.into())).collect(),
            variants: old.variants.into_iter().collect(),
        }
    }
}
