//! Runs, changes and outcomes: their types, their store, and the readers that produce them.

mod archive;
mod assemble;
mod change;
pub mod columns;
pub mod envelope;
mod error;
pub mod files;
pub mod git;
mod history;
pub mod kinds;
pub mod lists;
pub mod manifest;
pub mod packed;
pub mod patch;
pub mod paths;
mod reach;
mod record;
pub mod reports;
mod run;
mod store;
mod test_list;
mod runner;
pub mod wording;
pub use test_list::{ListedTest, TestList, Unit, without_parameters};
pub use runner::{Commands, RunnerKind, SelectionFormat};
pub use store::{read_record, unpack_record, record_from_json};
pub mod times;

pub use archive::{Archive, Index};
pub use assemble::{all_shards_arrived, assemble, by_suite, group_by_run, merge, runs_by_suite};
pub use change::{Change, FileChange, Status};
pub use error::{Error, Result};
pub use history::Origin;
pub use reach::{ComputedSignals, Reach};
pub use record::{
    DEFAULT_SUITE, Event, Incompleteness, Observation, PlanRecord, Record, RunKey, Shard, Timing, Verdict,
};
pub use run::{Name, Names, Outcome, Run, TestResult, VariantRun, shared_name};
pub use store::{RecordFolder, StoredRecord};
