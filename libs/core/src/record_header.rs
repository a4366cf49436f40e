//! The fields of a record that say which job wrote it, and when.

use jiff::Timestamp;

use crate::record::{Record, RunKey};

/// Identifies a [`Record`] without its change and results, which are slow to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecordHeader {
    /// The name of the record's file, without its ending.
    pub id: String,
    /// The suite, run and job that wrote the record.
    pub key: RunKey,
    /// When the job's plan was made, or when it was recorded if it had no plan.
    pub time: Timestamp,
    /// Orders imported runs that have the same time.
    pub sequence: u32,
    /// The branch that was tested, if it is known.
    pub branch: Option<String>,
    /// The commit that was tested, if it is known.
    pub commit: Option<String>,
}

impl From<&Record> for RecordHeader {
    fn from(record: &Record) -> Self {
        Self {
            id: record.id.clone(),
            key: record.key.clone(),
            time: record.time,
            sequence: record.sequence,
            branch: record.branch.clone(),
            commit: record.commit.clone(),
        }
    }
}
