//! Archives hold compacted records as Parquet. Only the trainer opens one, so each has an index beside it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use shortlist_core::Record;

use crate::error::{Error, InFile, Result};
use crate::files::{remove_file, write_durably};

/// The id and the time of each record in an archive.
pub type Index = BTreeMap<String, Timestamp>;

const HASH_DIGITS: usize = 20;

/// Named `DAY_HASH_vFORMAT`, for its newest record and its bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct Archive {
    pub name: String,
    pub path: PathBuf,
}

impl Archive {
    pub const FORMAT: &str = "v1";
    /// Of the records, and of their index.
    pub const ENDINGS: [&str; 2] = [".parquet", ".index.json"];

    /// The archive that a file belongs to.
    pub fn name_in(file_name: &str) -> Option<&str> {
        let name = Self::ENDINGS.iter().find_map(|ending| file_name.strip_suffix(ending))?;
        let [day, hash, format] = name.split('_').collect::<Vec<_>>()[..] else { return None };
        let is_named_so =
            day.parse::<jiff::civil::Date>().is_ok() && hash.len() == HASH_DIGITS && format.starts_with('v');
        is_named_so.then_some(name)
    }

    pub fn at(folder: &Path, name: &str) -> Self {
        Self { name: name.to_owned(), path: folder.join(format!("{name}{}", Self::ENDINGS[0])) }
    }

    /// Returns once both files would outlast a power cut.
    pub fn write(folder: &Path, parquet: &[u8], index: &Index) -> Result<Self> {
        let newest = index.values().max().copied().unwrap_or_default();
        let archive = Self::at(folder, &format!("{}_{}_{}", day(newest), hash(parquet), Self::FORMAT));
        write_durably(&archive.path, parquet)?;
        archive.write_index(index)?;
        Ok(archive)
    }

    /// Its bytes, once they are shown to be those that were written.
    pub fn read(&self) -> Result<Vec<u8>> {
        self.check_format()?;
        let bytes = fs::read(&self.path).in_file(&self.path)?;
        if !Self::is_whole(&self.name, &bytes) {
            return Err(Error::damaged(&self.path, "archive", "its checksum does not match"));
        }
        Ok(bytes)
    }

    pub fn is_whole(name: &str, parquet: &[u8]) -> bool {
        name.split('_').nth(1) == Some(&hash(parquet))
    }

    pub fn may_reach(&self, time: Timestamp) -> bool {
        self.name >= day(time)
    }

    pub fn index_path(&self) -> PathBuf {
        self.path.with_file_name(format!("{}{}", self.name, Self::ENDINGS[1]))
    }

    pub fn index_of(records: &[Record]) -> Index {
        records.iter().map(|record| (record.id.clone(), record.time)).collect()
    }

    /// Empty while it is not written, which is before any of its records is deleted.
    pub fn index(&self) -> Result<Index> {
        self.check_format()?;
        let path = self.index_path();
        if !path.exists() {
            return Ok(Index::new());
        }
        serde_json::from_slice(&fs::read(&path).in_file(&path)?)
            .map_err(|cause| Error::file(&path, format!("{cause}; `shortlist-trainer train` writes it anew")))
    }

    pub fn write_index(&self, index: &Index) -> Result<()> {
        let path = self.index_path();
        write_durably(&path, &serde_json::to_vec(index).in_file(&path)?)
    }

    /// The index goes first, so that it never lists records that are gone.
    pub fn remove(&self) -> Result<()> {
        remove_file(&self.index_path())?;
        remove_file(&self.path)
    }

    fn check_format(&self) -> Result<()> {
        match self.name.rsplit('_').next() {
            Some(format) if format != Self::FORMAT => {
                let number = format.trim_start_matches('v');
                Err(Error::file(&self.path, format!("archive format {number} needs a newer Shortlist")))
            }
            _ => Ok(()),
        }
    }
}

fn day(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d").to_string()
}

fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..HASH_DIGITS].to_owned()
}
