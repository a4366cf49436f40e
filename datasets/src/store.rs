//! A folder of immutable records.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde::Deserialize;

use crate::error::{Error, InFile, Result};
use crate::files::write_atomically;
use crate::{Name, Record};

const ENDING: &str = ".json.gz";
const MAX_RECORD_BYTES: u64 = 1 << 30;

pub struct Store {
    records: PathBuf,
}

/// A record's file, not yet read.
pub struct StoredRecord {
    pub id: String,
    path: PathBuf,
}

impl Store {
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
        self.records.join(format!("{}{ENDING}", record.id))
    }

    /// Looks in subfolders too, since artifact downloads make one for each job.
    pub fn list(&self) -> Result<Vec<StoredRecord>> {
        let mut found = Vec::new();
        let mut folders = Vec::from_iter(self.records.exists().then(|| self.records.clone()));
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(&folder).in_file(&folder)? {
                let entry = entry.in_file(&folder)?;
                let name = entry.file_name().to_string_lossy().into_owned();
                if name.starts_with('.') {
                    continue;
                } else if entry.file_type().in_file(&folder)?.is_dir() {
                    folders.push(entry.path());
                } else {
                    let id = name.strip_suffix(ENDING).unwrap_or(&name).to_owned();
                    found.push(StoredRecord { id, path: entry.path() });
                }
            }
        }
        found.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(found)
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
        let mut names: HashSet<Name> = HashSet::new();
        let mut share = |name: &mut Name| match names.get(name) {
            Some(shared) => *name = shared.clone(),
            None => drop(names.insert(name.clone())),
        };
        let mut records = Vec::new();
        for stored in self.list()? {
            let mut record = stored.read()?;
            for result in &mut record.results {
                share(&mut result.test);
                result.file.iter_mut().for_each(&mut share);
            }
            record.shortfall.missing.iter_mut().for_each(&mut share);
            record.plan.iter_mut().flat_map(|plan| &mut plan.skipped).for_each(|(test, _)| share(test));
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
