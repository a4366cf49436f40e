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

/// A whole record or only its header. Either is enough to group records into runs.
pub trait HasHeader {
    /// The name of the record's file, without its ending.
    fn id(&self) -> &str;
    /// The suite, run and job that wrote the record.
    fn key(&self) -> &RunKey;
    /// Lets the attempt be renumbered.
    fn key_mut(&mut self) -> &mut RunKey;
    /// The time and the sequence number, which together put records in order.
    fn position(&self) -> (Timestamp, u32);
    /// The commit that was tested, if it is known.
    fn commit(&self) -> Option<&str>;
}

impl HasHeader for Record {
    fn id(&self) -> &str {
        &self.id
    }

    fn key(&self) -> &RunKey {
        &self.key
    }

    fn key_mut(&mut self) -> &mut RunKey {
        &mut self.key
    }

    fn position(&self) -> (Timestamp, u32) {
        (self.time, self.sequence)
    }

    fn commit(&self) -> Option<&str> {
        self.commit.as_deref()
    }
}

impl HasHeader for RecordHeader {
    fn id(&self) -> &str {
        &self.id
    }

    fn key(&self) -> &RunKey {
        &self.key
    }

    fn key_mut(&mut self) -> &mut RunKey {
        &mut self.key
    }

    fn position(&self) -> (Timestamp, u32) {
        (self.time, self.sequence)
    }

    fn commit(&self) -> Option<&str> {
        self.commit.as_deref()
    }
}
