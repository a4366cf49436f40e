//! The types that all of Shortlist shares: changes, tests, records and runs. No I/O.

mod assemble;
mod change;
pub mod file_kind;
pub mod hash;
pub mod identity;
mod job_cases;
mod lineage;
mod module_settings;
mod names;
pub mod paths;
mod plan_record;
mod reach;
mod record;
mod record_header;
mod rule;
mod run;
mod runner;
mod test_list;
mod test_result;
pub mod wording;

pub use assemble::{all_shards_arrived, assemble, by_suite, group_by_run, merge, runs_by_suite};
pub use change::{Change, FileChange, Status};
pub use identity::{TestIdentity, TestKind, TestName, Unit};
pub use job_cases::JobCases;
pub use lineage::{Code, Commit, CommitGraph, Lineage};
pub use module_settings::{ModuleAlias, ModuleSettings};
pub use names::{Name, Names, shared_name};
pub use plan_record::{Observation, PlanRecord, SkippedTest, Verdict};
pub use reach::{ComputedSignals, Reach};
pub use record::{DEFAULT_SUITE, Event, Incompleteness, Record, RunKey, Shard, Timing};
pub use record_header::{HasHeader, RecordHeader};
pub use rule::{Rule, RuleKind};
pub use run::{Extent, JobGroup, Run, VariantRun};
pub use runner::{Commands, RunnerKind, SelectionFormat};
pub use test_list::{BrowserTest, ListedTest, Requirement, TestList};
pub use test_result::{Outcome, TestResult};
