//! Moves records from files of their own into archives, and drops those past their age.
//!
//! A file is deleted only once a copy of what it must keep has been read back and is durable.
//! Records that arrive meanwhile are not listed, and so not touched.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde::Serialize;
use shortlist_core::{Names, Record, RecordHeader};
use shortlist_datasets::files::{remove_file, sync_name};
use shortlist_datasets::{Archive, Index, Origin, RecordFolder, read_record};

use crate::history::tables::archive::{pack, unpack};

/// An archive is closed at this many rows, which bounds the memory that it takes to write or read one.
const ROWS_IN_ARCHIVE: usize = 2_000_000;

/// Counts what a compaction did.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Compacted {
    /// Records that no longer have a file of their own.
    pub compacted: usize,
    /// Records that were past `keep_history`.
    pub dropped: usize,
}

/// One compaction of a history.
pub struct Compaction<'a> {
    /// The folder that holds the history.
    pub history: &'a Path,
    /// Records from before this are dropped.
    pub horizon: Timestamp,
    /// Says whether a record may move into an archive. Only the fields of the record's header are set.
    pub may_compact: &'a dyn Fn(&RecordHeader) -> bool,
}

impl Compaction<'_> {
    /// Compacts the history. `archives` are those that were read whole, each with its true index.
    pub fn run(&self, archives: Vec<(Archive, Index)>) -> Result<Compacted> {
        let mut archived = HashSet::new();
        let mut dropped = HashSet::new();
        for (archive, index) in archives {
            self.renew(&archive, &index)?;
            for (id, time) in index {
                if time < self.horizon {
                    dropped.insert(id);
                } else {
                    archived.insert(id);
                }
            }
        }
        // An archive keeps to one month, so that dropping a day's records rewrites little.
        let mut months: BTreeMap<String, Vec<(Timestamp, PathBuf)>> = BTreeMap::new();
        for origin in Origin::all_in(self.history)? {
            for stored in origin.record_folder(self.history).list()? {
                let Ok(header) = stored.read_header() else { continue };
                // Only a whole reading checks the date.
                if header.time < self.horizon && stored.read().is_ok() {
                    remove_file(&stored.path)?;
                    dropped.insert(origin.qualify(&header.id));
                } else if origin == Origin::Team && (self.may_compact)(&header) {
                    let month = header.time.strftime("%Y-%m").to_string();
                    months.entry(month).or_default().push((header.time, stored.path));
                }
            }
        }
        let compacted = months.values().map(Vec::len).sum();
        for mut files in months.into_values() {
            files.sort();
            self.move_to_archives(files.into_iter().map(|(_, path)| path), &mut archived)?;
        }
        Ok(Compacted { compacted, dropped: dropped.len() })
    }

    /// Replaces an archive that holds old records, and mends an index that a killed job left unwritten.
    fn renew(&self, archive: &Archive, index: &Index) -> Result<()> {
        if index.values().any(|time| *time < self.horizon) {
            let mut records = unpack(archive.read()?, &archive.path, &mut Names::default())?;
            records.retain(|record| record.time >= self.horizon);
            self.write(&records)?;
            archive.remove()?;
        } else if !archive.index().is_ok_and(|written| written == *index) {
            archive.write_index(index)?;
        } else {
            sync_name(&archive.path)?;
        }
        Ok(())
    }

    /// Archives the records whose ids are not yet in `archived`, and deletes all the files.
    fn move_to_archives(
        &self,
        files: impl Iterator<Item = PathBuf>,
        archived: &mut HashSet<String>,
    ) -> Result<()> {
        let mut files = files.peekable();
        while files.peek().is_some() {
            let mut records = Vec::new();
            let mut paths = Vec::new();
            let mut rows = 0;
            let mut names = Names::default();
            while rows < ROWS_IN_ARCHIVE
                && let Some(path) = files.next()
            {
                let mut record = read_record(&path)?;
                if archived.insert(record.id.clone()) {
                    record.share_names(&mut names);
                    rows += 1 + record.rows();
                    records.push(record);
                }
                paths.push(path);
            }
            self.write(&records)?;
            for path in paths {
                remove_file(&path)?;
            }
        }
        Ok(())
    }

    fn write(&self, records: &[Record]) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        let folder = RecordFolder::new(self.history).archive_folder();
        let archive = Archive::write(&folder, &pack(records)?, &Archive::index_of(records))?;
        let read_back = || unpack(archive.read()?, &archive.path, &mut Names::default());
        if !read_back().is_ok_and(|copies| copies == records) {
            archive.remove()?;
            bail!(
                "{}: did not read back as it was written, so the records stay as they are",
                folder.display()
            );
        }
        Ok(())
    }
}
