//! A folder of immutable records.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde::Deserialize;

use crate::Record;
use crate::error::{Error, InFile, Result};
use crate::files::{files_below, write_atomically};
use crate::run::share;

const MAX_RECORD_BYTES: u64 = 1 << 30;

pub struct Store {
    records: PathBuf,
}

/// A record's file, not yet read.
pub struct StoredRecord {
    pub id: String,
    pub path: PathBuf,
}

impl Store {
    pub const ENDING: &str = ".json.gz";

    pub fn new(history: &Path) -> Self {
        Self { records: history.join("records") }
    }

    /// Returns false, and changes nothing, when the record is there already.
    pub fn add(&self, record: &Record) -> Result<bool> {
        let path = self.path_of(record);
        if path.exists() {
            return Ok(false);
        }
        let mut packer = GzEncoder::new(Vec::new(), Compression::default());
        packer.write_all(&serde_json::to_vec(record).in_file(&path)?).in_file(&path)?;
        write_atomically(&path, &packer.finish().in_file(&path)?)?;
        Ok(true)
    }

    pub fn path_of(&self, record: &Record) -> PathBuf {
        self.path_of_id(&record.id)
    }

    pub fn path_of_id(&self, id: &str) -> PathBuf {
        self.records.join(format!("{id}{}", Self::ENDING))
    }

    /// Looks in subfolders too, since artifact downloads make one for each job.
    pub fn list(&self) -> Result<Vec<StoredRecord>> {
        let stored = |path: PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            StoredRecord { id: name.strip_suffix(Self::ENDING).unwrap_or(&name).to_owned(), path }
        };
        Ok(files_below(&self.records)?.into_iter().map(stored).collect())
    }

    /// Deletes the records that were written first.
    pub fn keep_newest(&self, records: usize) -> Result<()> {
        let mut stored = self.list()?;
        stored.sort_by_cached_key(|record| {
            Reverse(record.path.metadata().and_then(|file| file.modified()).ok())
        });
        stored.iter().skip(records).try_for_each(|record| fs::remove_file(&record.path).in_file(&record.path))
    }

    /// Every record. Fails at the first that cannot be read.
    pub fn read_all(&self) -> Result<Vec<Record>> {
        let (mut names, mut records) = (HashSet::new(), Vec::new());
        for stored in self.list()? {
            let mut record = stored.read()?;
            record.results.iter_mut().for_each(|result| result.share_names(&mut names));
            let skipped = record.plan.iter_mut().flat_map(|plan| &mut plan.skipped).map(|(test, _)| test);
            skipped.chain(&mut record.shortfall.missing).for_each(|test| share(test, &mut names));
            records.push(record);
        }
        Ok(records)
    }
}

impl StoredRecord {
    pub fn read(&self) -> Result<Record> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let path = &self.path;
        let damaged = |cause: &dyn std::fmt::Display| {
            Error::file(path, format!("not a readable record ({cause}); restore it or remove it"))
        };
        let mut json = Vec::new();
        GzDecoder::new(File::open(path).in_file(path)?)
            .take(MAX_RECORD_BYTES)
            .read_to_end(&mut json)
            .map_err(|cause| damaged(&cause))?;
        let Versioned { format } = serde_json::from_slice(&json).map_err(|cause| damaged(&cause))?;
        if format != Record::FORMAT {
            return Err(Error::file(path, format!("record format {format} needs a newer Shortlist")));
        }
        serde_json::from_slice(&json).map_err(|cause| damaged(&cause))
    }
}
