//! Remembers that records were lost whose branches are unknown.
//!
//! Any branch may have had a failure in them, so each runs everything until it has had a full run.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use shortlist_core::Run;
use shortlist_datasets::files::{remove_file, write_durably};
use shortlist_datasets::layout;

/// A loss counts for this long. It must end, because each new branch pays for it with a full run.
const REMEMBERED_FOR: SignedDuration = SignedDuration::from_hours(14 * 24);

/// Says which records the store lacked at the history's last pull, if it lacked any.
pub fn missing_records(history: &Path) -> Option<String> {
    std::fs::read_to_string(history.join(layout::RECORDS_MISSING)).ok()
}

/// The latest loss of records whose branches are unknown.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Loss {
    /// When the loss was noticed.
    pub noticed: Timestamp,
    /// Says in words what was lost.
    cause: String,
    /// The time of the newest run that was left. Only a later run can make up for the loss.
    newest_run: Timestamp,
    /// Where a full run has followed the loss.
    full_runs: BTreeSet<Place>,
}

/// One suite on one branch, as a whole or in one variant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Place {
    suite: String,
    branch: String,
    variant: Option<String>,
}

impl Place {
    fn new(suite: &str, branch: &str, variant: Option<&str>) -> Self {
        Self { suite: suite.to_owned(), branch: branch.to_owned(), variant: variant.map(str::to_owned) }
    }
}

impl Loss {
    /// A loss that no full run has followed yet. `newest_run` is the time of the newest run that is left.
    pub fn new(cause: String, noticed: Timestamp, newest_run: Timestamp) -> Self {
        Self { noticed, cause, newest_run, full_runs: BTreeSet::new() }
    }

    /// Reads the history's loss, if it has one.
    pub fn read(history: &Path) -> Result<Option<Self>> {
        let path = history.join(layout::LOSS);
        let read = || match std::fs::read(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => anyhow::Ok(None),
            bytes => Ok(Some(serde_json::from_slice(&bytes?)?)),
        };
        read().with_context(|| path.display().to_string())
    }

    /// Replaces the history's loss. With `None`, the history has none afterwards.
    pub fn write(loss: Option<&Self>, history: &Path) -> Result<()> {
        let path = history.join(layout::LOSS);
        match loss {
            Some(loss) => write_durably(&path, &serde_json::to_vec(loss)?)?,
            None => remove_file(&path)?,
        }
        Ok(())
    }

    /// Whether the loss is too old to count.
    pub fn has_expired(&self, now: Timestamp) -> bool {
        now.duration_since(self.noticed) > REMEMBERED_FOR
    }

    /// Whether the run came after the loss.
    pub fn precedes(&self, run: &Run) -> bool {
        run.time > self.newest_run
    }

    /// Notes where a run of this suite has made up for the loss.
    pub fn update(&mut self, suite: &str, run: &Run) {
        if !self.precedes(run) {
            return;
        }
        if run.is_full() {
            self.full_runs.insert(Place::new(suite, &run.branch, None));
        }
        for own in run.variant_runs.iter().filter(|own| own.full) {
            self.full_runs.insert(Place::new(suite, &run.branch, Some(&own.variant)));
        }
    }

    /// Says why a job must run everything, unless a full run of its kind has followed the loss.
    pub fn reason_for(&self, suite: &str, branch: &str, variant: Option<&str>) -> Option<String> {
        if self.full_runs.contains(&Place::new(suite, branch, variant)) {
            return None;
        }
        Some(format!("{self}, and no full run on {branch} has followed"))
    }
}

impl std::fmt::Display for Loss {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "a failure on any branch may have been lost, since {}", self.cause)
    }
}
