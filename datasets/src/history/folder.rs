//! A folder of immutable records, and of the archives that they are compacted into.

use std::cmp::Reverse;
use std::fs;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use jiff::Timestamp;
use shortlist_core::Record;

use super::archive::{Archive, Index};
use super::layout;
use super::record_file::{StoredRecord, write_record};
use crate::error::{InFile, Result};
use crate::files::{files_below, folder_of, remove_file, write_atomically};

/// A damaged file goes in a folder named by this many digits of its hash, so that two of one name are both kept.
const DAMAGED_HASH_DIGITS: usize = 8;

/// The records and archives of one origin in a history.
pub struct RecordFolder {
    history: PathBuf,
    records: PathBuf,
    /// Every archived record. It is read when the first record is added.
    archived: OnceLock<Index>,
}

impl RecordFolder {
    /// The records of the history in this folder, which need not exist yet.
    pub fn new(history: &Path) -> Self {
        Self {
            history: history.to_owned(),
            records: history.join(layout::RECORDS),
            archived: OnceLock::new(),
        }
    }

    /// Writes a record. Returns false, and changes nothing, when it is there already or is archived.
    pub fn add(&self, record: &Record) -> Result<bool> {
        let path = self.path_of(record);
        // A second copy does no harm, so an index that cannot be read must not stop it.
        let archived =
            self.archived.get_or_init(|| self.archived_since(Timestamp::UNIX_EPOCH).unwrap_or_default());
        if path.exists() || archived.contains_key(&record.id) {
            return Ok(false);
        }
        write_record(&path, record)?;
        Ok(true)
    }

    /// Where [`Self::add`] writes this record.
    pub fn path_of(&self, record: &Record) -> PathBuf {
        self.path_of_id(&record.id)
    }

    /// Where [`Self::add`] writes the record that has this id.
    pub fn path_of_id(&self, id: &str) -> PathBuf {
        self.records.join(format!("{id}{}", layout::RECORD_ENDING))
    }

    /// Where new archives are written.
    pub fn archive_folder(&self) -> PathBuf {
        self.history.join(layout::ARCHIVES)
    }

    /// Lists the records that have files of their own.
    ///
    /// It looks in subfolders too, since downloading CI artifacts makes one for each job.
    pub fn list(&self) -> Result<Vec<StoredRecord>> {
        let mut records = Vec::new();
        for path in files_below(&self.records)? {
            if Archive::name_in(&file_name(&path)).is_none() {
                records.push(stored_at(path));
            }
        }
        Ok(records)
    }

    /// Lists the archives whose Parquet file is there, in any subfolder.
    pub fn archives(&self) -> Result<Vec<Archive>> {
        let mut archives = Vec::new();
        for path in files_below(&self.records)? {
            let file_name = file_name(&path);
            if let Some(name) = Archive::name_in(&file_name)
                && file_name.ends_with(layout::ARCHIVE_ENDING)
            {
                archives.push(Archive::at(folder_of(&path), name));
            }
        }
        Ok(archives)
    }

    /// Lists the archived records of this time or later, from the archives' indexes.
    pub fn archived_since(&self, since: Timestamp) -> Result<Index> {
        let mut archived = Index::new();
        for archive in self.archives()?.iter().filter(|archive| archive.may_have_records_since(since)) {
            archived.extend(archive.index()?.into_iter().filter(|(_, time)| *time >= since));
        }
        Ok(archived)
    }

    /// Whether there is neither a record nor an archive.
    pub fn is_empty(&self) -> Result<bool> {
        Ok(files_below(&self.records)?.is_empty())
    }

    /// Deletes all records but this many, keeping those whose files were written last.
    pub fn keep_newest(&self, records: usize) -> Result<()> {
        let mut stored = self.list()?;
        stored.sort_by_cached_key(|record| {
            Reverse(record.path.metadata().and_then(|file| file.modified()).ok())
        });
        for record in stored.iter().skip(records) {
            remove_file(&record.path)?;
        }
        Ok(())
    }

    /// Moves a damaged file to where nothing reads it, and returns its new path.
    pub fn set_aside(&self, path: &Path) -> Result<PathBuf> {
        let file = File::open(path).in_file(path)?;
        let hash = blake3::Hasher::new().update_reader(file).in_file(path)?.finalize();
        let destination = self.path_for_damaged(path, hash);
        fs::create_dir_all(folder_of(&destination)).in_file(path)?;
        // A move loses nothing if another program is still writing the file.
        fs::rename(path, &destination).in_file(path)?;
        Ok(destination)
    }

    /// Adds a [stand-in](StoredRecord::stand_in) for the damaged record in a file, and says whether one could be made.
    pub fn add_stand_in(&self, damaged: &Path) -> Result<bool> {
        let Some(record) = stored_at(damaged.to_owned()).stand_in() else { return Ok(false) };
        self.add(&record)?;
        Ok(true)
    }

    /// Keeps a copy of a damaged file from the store, where [`Self::set_aside`] would put it.
    pub fn keep_damaged(&self, path: &Path, bytes: &[u8]) -> Result<PathBuf> {
        let destination = self.path_for_damaged(path, blake3::hash(bytes));
        write_atomically(&destination, bytes)?;
        Ok(destination)
    }

    fn path_for_damaged(&self, path: &Path, hash: blake3::Hash) -> PathBuf {
        self.history.join(layout::DAMAGED).join(&hash.to_hex()[..DAMAGED_HASH_DIGITS]).join(file_name(path))
    }

    /// Lists every file that has been set aside.
    pub fn damaged(&self) -> Result<Vec<PathBuf>> {
        files_below(&self.history.join(layout::DAMAGED))
    }
}

fn stored_at(path: PathBuf) -> StoredRecord {
    let name = file_name(&path);
    StoredRecord { id: name.strip_suffix(layout::RECORD_ENDING).unwrap_or(&name).to_owned(), path }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
