//! The files of an archive, which holds compacted records as Parquet.
//!
//! Only the trainer can read Parquet, so each archive has an index in JSON beside it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use jiff::civil::Date;
use shortlist_core::Record;

use super::layout::{ARCHIVE_ENDING, INDEX_ENDING};
use crate::error::{Error, InFile, Result};
use crate::files::{remove_file, write_durably};

/// The time of each record in an archive, by the record's id.
pub type Index = BTreeMap<String, Timestamp>;

/// An archive's name holds this many hexadecimal digits of its checksum.
const HASH_DIGITS: usize = 20;

/// An archive on disk, not yet read.
#[derive(Clone, Debug, PartialEq)]
pub struct Archive {
    /// `DAY_HASH_vFORMAT`, from the day of its newest record and the checksum of its Parquet file.
    pub name: String,
    /// Where its Parquet file lies.
    pub path: PathBuf,
}

impl Archive {
    /// The format that this release reads and writes.
    pub const FORMAT: &str = "v1";
    /// The endings of an archive's two files: the records first, and then their index.
    pub const ENDINGS: [&str; 2] = [ARCHIVE_ENDING, INDEX_ENDING];

    /// The name of the archive that a file belongs to, if it belongs to one.
    pub fn name_in(file_name: &str) -> Option<&str> {
        let name = Self::ENDINGS.iter().find_map(|ending| file_name.strip_suffix(ending))?;
        let [day, hash, format] = name.split('_').collect::<Vec<_>>()[..] else { return None };
        let is_archive = day.parse::<Date>().is_ok() && hash.len() == HASH_DIGITS && format.starts_with('v');
        is_archive.then_some(name)
    }

    /// The archive of this name in `folder`, whether or not it exists.
    pub fn at(folder: &Path, name: &str) -> Self {
        Self { name: name.to_owned(), path: folder.join(format!("{name}{ARCHIVE_ENDING}")) }
    }

    /// Writes a new archive, and returns once both of its files would outlast a power cut.
    pub fn write(folder: &Path, parquet: &[u8], index: &Index) -> Result<Self> {
        let newest = index.values().max().copied().unwrap_or_default();
        let archive = Self::at(folder, &format!("{}_{}_{}", day(newest), checksum(parquet), Self::FORMAT));
        write_durably(&archive.path, parquet)?;
        archive.write_index(index)?;
        Ok(archive)
    }

    /// Reads the Parquet file, and checks it against the checksum in its name.
    pub fn read(&self) -> Result<Vec<u8>> {
        self.check_format()?;
        let bytes = fs::read(&self.path).in_file(&self.path)?;
        if !Self::is_whole(&self.name, &bytes) {
            return Err(Error::damaged(&self.path, "archive", "its checksum does not match"));
        }
        Ok(bytes)
    }

    /// Whether the bytes have the checksum that the archive's name holds.
    pub fn is_whole(name: &str, parquet: &[u8]) -> bool {
        name.split('_').nth(1) == Some(&checksum(parquet))
    }

    /// Whether the archive can hold a record of this time or later, judged by the day in its name.
    pub(super) fn may_have_records_since(&self, time: Timestamp) -> bool {
        self.name >= day(time)
    }

    /// Where its index lies.
    pub fn index_path(&self) -> PathBuf {
        self.path.with_file_name(format!("{}{INDEX_ENDING}", self.name))
    }

    /// Builds the index for an archive of these records.
    pub fn index_of(records: &[Record]) -> Index {
        records.iter().map(|record| (record.id.clone(), record.time)).collect()
    }

    /// Reads the index. A missing one counts as empty, since no record is deleted before it is written.
    pub fn index(&self) -> Result<Index> {
        self.check_format()?;
        let path = self.index_path();
        if !path.exists() {
            return Ok(Index::new());
        }
        serde_json::from_slice(&fs::read(&path).in_file(&path)?)
            .map_err(|cause| Error::file(&path, format!("{cause}; `shortlist-trainer train` writes it anew")))
    }

    /// Writes or replaces the index, so that it outlasts a power cut.
    pub fn write_index(&self, index: &Index) -> Result<()> {
        let path = self.index_path();
        write_durably(&path, &serde_json::to_vec(index).in_file(&path)?)
    }

    /// Deletes both files. The index goes first, so that it never lists records that are gone.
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

fn checksum(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..HASH_DIGITS].to_owned()
}
