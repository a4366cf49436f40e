//! Reads and writes the file of one record, which is gzipped JSON.

use std::fs::File;
use std::io::{BufWriter, IntoInnerError, Read};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use serde::Deserialize;
use shortlist_core::{Record, RunKey};

use crate::error::{Error, InFile, Result};
use crate::files::write_atomically;

/// No more than this is read or unpacked, so that a bad file cannot use up the memory.
const MAX_RECORD_BYTES: u64 = 1 << 30;
/// The header is looked for in this much of a record's JSON. Shortlist writes it first.
const HEADER_BYTES: u64 = 4_096;

/// A record's file, not yet read.
pub struct StoredRecord {
    /// The file's name without its ending.
    pub id: String,
    /// Where the file lies.
    pub path: PathBuf,
}

impl StoredRecord {
    /// Reads the whole record.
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
        GzDecoder::new(File::open(&self.path).ok()?).take(HEADER_BYTES).read_to_end(&mut json).ok()?;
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

/// Writes a record so that no reader sees a part of it.
pub(super) fn write_record(path: &Path, record: &Record) -> Result<()> {
    let mut json = BufWriter::new(GzEncoder::new(Vec::new(), Compression::default()));
    serde_json::to_writer(&mut json, record).in_file(path)?;
    let encoder = json.into_inner().map_err(IntoInnerError::into_error).in_file(path)?;
    write_atomically(path, &encoder.finish().in_file(path)?)
}

/// Reads the record in a file.
pub fn read_record(path: &Path) -> Result<Record> {
    // Reading comes before unpacking, so that a failing disk is not taken for a damaged record.
    let mut bytes = Vec::new();
    File::open(path).in_file(path)?.take(MAX_RECORD_BYTES).read_to_end(&mut bytes).in_file(path)?;
    unpack_record(&bytes, path)
}

/// Reads a record from the bytes of its file. `path` only names the file in errors.
pub fn unpack_record(bytes: &[u8], path: &Path) -> Result<Record> {
    let mut json = Vec::new();
    GzDecoder::new(bytes)
        .take(MAX_RECORD_BYTES)
        .read_to_end(&mut json)
        .map_err(|cause| Error::damaged(path, "record", cause))?;
    record_from_json(&json, path)
}

/// Reads a record from its JSON. `path` only names the file in errors.
///
/// A record of another format is refused, but is not called damaged.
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
