//! A folder of immutable records, and of the archives that they are compacted into.

use std::cmp::Reverse;
use std::fs;
use std::fs::File;
use std::io::{BufWriter, IntoInnerError, Read};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use serde::Deserialize;
use shortlist_core::{Record, RunKey};

use super::archive::{Archive, Index};
use crate::error::{Error, InFile, Result};
use crate::files::{files_below, remove_file, write_atomically};

const MAX_RECORD_BYTES: u64 = 1 << 30;
const HEAD_BYTES: u64 = 4_096;

pub struct RecordFolder {
    history: PathBuf,
    records: PathBuf,
    archived: OnceLock<Index>,
}

/// A record's file, not yet read.
pub struct StoredRecord {
    pub id: String,
    pub path: PathBuf,
}

impl RecordFolder {
    pub const ENDING: &str = ".json.gz";
    /// Inside `records`, so that a copy of that folder is the whole history.
    pub const ARCHIVES: &str = "records/archive";
    const DAMAGED: &str = "damaged";

    pub fn new(history: &Path) -> Self {
        Self { history: history.to_owned(), records: history.join("records"), archived: OnceLock::new() }
    }

    /// Returns false, and changes nothing, when the record is there already.
    pub fn add(&self, record: &Record) -> Result<bool> {
        let path = self.path_of(record);
        // A second copy does no harm, so an index that cannot be read must not stop it.
        let archived =
            self.archived.get_or_init(|| self.archived_since(Timestamp::UNIX_EPOCH).unwrap_or_default());
        if path.exists() || archived.contains_key(&record.id) {
            return Ok(false);
        }
        let mut packer = GzEncoder::new(Vec::new(), Compression::default());
        let mut text = BufWriter::new(&mut packer);
        serde_json::to_writer(&mut text, record).in_file(&path)?;
        text.into_inner().map_err(IntoInnerError::into_error).in_file(&path)?;
        write_atomically(&path, &packer.finish().in_file(&path)?)?;
        Ok(true)
    }

    pub fn path_of(&self, record: &Record) -> PathBuf {
        self.path_of_id(&record.id)
    }

    pub fn path_of_id(&self, id: &str) -> PathBuf {
        self.records.join(format!("{id}{}", Self::ENDING))
    }

    pub fn archive_folder(&self) -> PathBuf {
        self.history.join(Self::ARCHIVES)
    }

    /// The records that have files of their own. Looks in subfolders too, since artifact downloads make one for each job.
    pub fn list(&self) -> Result<Vec<StoredRecord>> {
        let stored = |path: PathBuf| {
            let name = file_name(&path);
            let id = name.strip_suffix(Self::ENDING).unwrap_or(&name).to_owned();
            Archive::name_in(&name).is_none().then_some(StoredRecord { id, path })
        };
        Ok(files_below(&self.records)?.into_iter().filter_map(stored).collect())
    }

    pub fn archives(&self) -> Result<Vec<Archive>> {
        let archive = |path: PathBuf| {
            let archive = Archive::at(path.parent()?, Archive::name_in(&file_name(&path))?);
            (archive.path == path).then_some(archive)
        };
        Ok(files_below(&self.records)?.into_iter().filter_map(archive).collect())
    }

    /// The compacted records of this time or later.
    pub fn archived_since(&self, since: Timestamp) -> Result<Index> {
        let mut archived = Index::new();
        for archive in self.archives()?.iter().filter(|archive| archive.may_reach(since)) {
            archived.extend(archive.index()?.into_iter().filter(|(_, time)| *time >= since));
        }
        Ok(archived)
    }

    pub fn is_empty(&self) -> Result<bool> {
        Ok(files_below(&self.records)?.is_empty())
    }

    /// Deletes the records that were written first.
    pub fn keep_newest(&self, records: usize) -> Result<()> {
        let mut stored = self.list()?;
        stored.sort_by_cached_key(|record| {
            Reverse(record.path.metadata().and_then(|file| file.modified()).ok())
        });
        stored.iter().skip(records).try_for_each(|record| remove_file(&record.path))
    }

    /// Moves a damaged file to where nothing reads it, and says where that is.
    pub fn set_aside(&self, path: &Path) -> Result<PathBuf> {
        let hash =
            File::open(path).and_then(|file| Ok(blake3::Hasher::new().update_reader(file)?.finalize()));
        let place = self.place_for_damaged(path, hash.in_file(path)?);
        // A move, since something may still be copying it in.
        place
            .parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::rename(path, &place))
            .in_file(path)?;
        Ok(place)
    }

    /// As [`Self::set_aside`], for a file of another store.
    pub fn keep_damaged(&self, path: &Path, bytes: &[u8]) -> Result<PathBuf> {
        let place = self.place_for_damaged(path, blake3::hash(bytes));
        write_atomically(&place, bytes).map(|()| place)
    }

    fn place_for_damaged(&self, path: &Path, content: blake3::Hash) -> PathBuf {
        self.history.join(Self::DAMAGED).join(&content.to_hex()[..8]).join(file_name(path))
    }

    /// Every file that has been set aside.
    pub fn damaged(&self) -> Result<Vec<PathBuf>> {
        files_below(&self.history.join(Self::DAMAGED))
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

impl StoredRecord {
    pub fn read(&self) -> Result<Record> {
        read_record(&self.path)
    }

    /// The fields up to `commit`, which say what run it is of. Only the file's start is read.
    pub fn read_head(&self) -> Result<Record> {
        self.peek().map_or_else(|| self.read(), Ok)
    }

    fn peek(&self) -> Option<Record> {
        #[derive(Deserialize)]
        struct Head {
            format: u32,
            id: String,
            key: RunKey,
            time: Timestamp,
            sequence: u32,
            branch: Option<String>,
            commit: Option<String>,
        }
        let mut json = Vec::new();
        GzDecoder::new(File::open(&self.path).ok()?).take(HEAD_BYTES).read_to_end(&mut json).ok()?;
        // Inside a string, these quotes would be escaped.
        json.truncate(memchr::memmem::find(&json, br#","base":"#)?);
        json.push(b'}');
        let Head { format, id, key, time, sequence, branch, commit } = serde_json::from_slice(&json).ok()?;
        (format == Record::FORMAT).then(|| Record {
            id,
            key,
            sequence,
            branch,
            commit,
            ..Record::new("", time)
        })
    }
}

pub fn read_record(path: &Path) -> Result<Record> {
    // Read first, so that a failing disk is not taken for a damaged record.
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(MAX_RECORD_BYTES).read_to_end(&mut bytes)).in_file(path)?;
    unpack_record(&bytes, path)
}

/// From the bytes of the file at `path`.
pub fn unpack_record(bytes: &[u8], path: &Path) -> Result<Record> {
    let mut json = Vec::new();
    GzDecoder::new(bytes)
        .take(MAX_RECORD_BYTES)
        .read_to_end(&mut json)
        .map_err(|cause| Error::damaged(path, "record", cause))?;
    record_from_json(&json, path)
}

pub fn record_from_json(json: &[u8], path: &Path) -> Result<Record> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let damaged = |cause| Error::damaged(path, "record", cause);
    let record: serde_json::Result<Record> = serde_json::from_slice(json);
    let format = match &record {
        Ok(record) => record.format,
        Err(_) => serde_json::from_slice::<Versioned>(json).map_err(damaged)?.format,
    };
    if format != Record::FORMAT {
        return Err(Error::file(path, format!("record format {format} needs a newer Shortlist")));
    }
    record.map_err(damaged)
}
