//! The stored types that say what a model was made from.

use std::io;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortlist_codec::stored::Stores;
use shortlist_codec::stored_struct;

use crate::ingested::UnnamedRecords;
use crate::model::{Base, Training};

stored_struct! {
    pub struct StoredUnnamedRecords for UnnamedRecords {
        count: usize,
        before: Option<StoredTime>,
    }
}

stored_struct! {
    pub struct StoredBase for Base {
        stamp: [u8; 32],
        suites: Vec<(String, StoredTraining)>,
    }
}

stored_struct! {
    struct StoredTraining for Training {
        newest_run: StoredTime,
        runs: u32,
    }
}

/// A time as RFC 3339 writes it, in UTC.
#[derive(Serialize, Deserialize)]
struct StoredTime(String);

impl Stores<Timestamp> for StoredTime {
    fn store(time: &Timestamp) -> io::Result<Self> {
        Ok(Self(time.to_string()))
    }

    fn restore(self) -> io::Result<Timestamp> {
        self.0.parse().map_err(io::Error::other)
    }
}
