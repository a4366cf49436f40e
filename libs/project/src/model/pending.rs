//! The records that a model has not folded in. They are read a few runs at a time, so that memory stays small.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use rayon::prelude::*;
use shortlist_core::wording::count;
use shortlist_core::{Record, RecordHeader, Run, group_by_run, merge};
use shortlist_datasets::{Error, Origin, RecordFolder, StoredRecord};
use shortlist_models::{PackedRecords, SuiteModel};

use crate::config::{Config, SHORTEST_HISTORY};

/// Archives that reach this far behind a model's newest run can still matter to a change that is under way.
const ARCHIVES_CHECKED: SignedDuration = SignedDuration::from_hours(7 * 24);

/// A record's file, and whose it is.
pub type RecordFile = (Origin, StoredRecord);

/// From before this, a suite takes no record for news. A kept workspace still has those that training has dropped.
pub fn oldest_accepted_time(suite: &SuiteModel) -> Timestamp {
    let month_before =
        suite.run_log.newest_run().and_then(|newest| newest.checked_sub(SHORTEST_HISTORY).ok());
    suite.run_log.oldest_run().min(month_before).unwrap_or(Timestamp::MIN)
}

/// Only the trainer opens an archive, so a model that is older than a compaction has lost sight of those runs.
/// Gives the problem, if there is one. `newest_run` and `ingested` are the model's.
pub fn archive_problem(
    history: &Path,
    newest_run: Option<Timestamp>,
    ingested: &PackedRecords,
    files: &[RecordFile],
) -> shortlist_models::Result<Option<Error>> {
    let store = RecordFolder::new(history);
    let at_hand: HashSet<&str> = files.iter().map(|(_, file)| &*file.id).collect();
    let since = newest_run.and_then(|time| time.checked_sub(ARCHIVES_CHECKED).ok()).unwrap_or_default();
    let archived = match store.archived_since(since) {
        Ok(archived) => archived,
        Err(problem) => return Ok(Some(problem)),
    };
    let mut unknown = 0;
    for (id, time) in archived {
        if !ingested.covers(&id, time)? && !at_hand.contains(&*id) {
            unknown += 1;
        }
    }
    if unknown == 0 {
        return Ok(None);
    }
    let problem = format!(
        "holds {} that the model does not know; run `shortlist-trainer train`",
        count(unknown, "record")
    );
    Ok(Some(Error::file(&store.archive_folder(), problem)))
}

#[derive(Default)]
pub struct PendingRecords {
    /// The records without their results and changes.
    pub headers: Vec<RecordHeader>,
    files: HashMap<String, RecordFile>,
    /// What could not be listed or read.
    pub problems: Vec<Error>,
}

impl PendingRecords {
    /// The files of the origins that count.
    pub fn list(&mut self, history: &Path, counts: impl Fn(Origin) -> bool) -> Vec<RecordFile> {
        let origins = self.unless_failed(Origin::all_in(history)).unwrap_or_default();
        let origins = origins.into_iter().filter(|origin| counts(*origin));
        origins.flat_map(|origin| self.list_folder(origin, &origin.record_folder(history))).collect()
    }

    pub fn list_folder(&mut self, origin: Origin, store: &RecordFolder) -> Vec<RecordFile> {
        self.unless_failed(store.list()).into_iter().flatten().map(|stored| (origin, stored)).collect()
    }

    /// Adds a record's header, unless the record is folded in, unreadable, here already or not `wanted`.
    pub fn add(
        &mut self,
        (origin, stored): RecordFile,
        ingested: &PackedRecords,
        wanted: impl Fn(&RecordHeader) -> bool,
    ) -> shortlist_models::Result<Option<&RecordHeader>> {
        if ingested.contains_id(&origin.qualify(&stored.id))? {
            return Ok(None);
        }
        let Some(mut header) = self.unless_failed(stored.read_header()) else { return Ok(None) };
        origin.apply_trust_to_header(&mut header);
        if ingested.contains_id(&header.id)? || self.files.contains_key(&header.id) || !wanted(&header) {
            return Ok(None);
        }
        self.files.insert(header.id.clone(), (origin, stored));
        Ok(Some(self.headers.push_mut(header)))
    }

    /// The whole record. It keeps the header's attempt and time.
    pub fn read(&self, header: &RecordHeader) -> Result<Record, Error> {
        let (origin, stored) = &self.files[&header.id];
        let mut record = stored.read()?;
        origin.apply_trust(&mut record);
        Ok(Record { key: header.key.clone(), time: header.time, ..record })
    }

    /// Takes out one suite's headers, as one list for each run, oldest first.
    pub fn take_runs(&mut self, suite: &str) -> Vec<Vec<RecordHeader>> {
        group_by_run(self.headers.extract_if(.., |header| header.key.suite == suite).collect())
    }

    /// Reads each run, with what `keep` leaves of its records.
    pub fn visit(
        &mut self,
        runs: &[Vec<RecordHeader>],
        config: &Config,
        keep: impl Fn(Record) -> Option<Record> + Sync,
        mut visit: impl FnMut(Run) -> shortlist_models::Result<()>,
    ) -> shortlist_models::Result<()> {
        for some in runs.chunks(2 * rayon::current_num_threads().min(4)) {
            let read_run = |headers: &Vec<RecordHeader>| {
                let (mut jobs, mut problems) = (Vec::new(), Vec::new());
                for header in headers {
                    jobs.extend(self.read(header).map_err(|cause| problems.push(cause)).ok().and_then(&keep));
                }
                jobs.iter_mut().for_each(|job| job.rename_tests(&config.renamed));
                (merge(jobs), problems)
            };
            for (run, problems) in some.par_iter().map(read_run).collect::<Vec<_>>() {
                self.problems.extend(problems);
                if let Some(run) = run {
                    visit(run)?;
                }
            }
        }
        Ok(())
    }

    pub fn unless_failed<T>(&mut self, result: Result<T, Error>) -> Option<T> {
        result.map_err(|cause| self.problems.push(cause)).ok()
    }

    /// The first, with its remedy.
    pub fn problem(&self) -> Option<String> {
        self.problems.first().map(|cause| match cause {
            Error::Damaged { .. } => {
                format!("{cause}; restore it, or let `shortlist-trainer train` set it aside")
            }
            _ => cause.to_string(),
        })
    }
}
