//! Reads and writes the file of one record, which is gzipped JSON.

use std::fs::File;
use std::io::{BufWriter, IntoInnerError, Read};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::Deserialize;
use shortlist_core::{Code, Incompleteness, Lineage, Record, RecordHeader};

use super::header::{parse_header, parse_lineage};
use crate::error::{Error, InFile, Result};
use crate::files::write_atomically;

/// No more than this is read or unpacked, so that a bad file cannot use up the memory.
const MAX_RECORD_BYTES: u64 = 1 << 30;
/// The header is looked for in this much of a record's JSON. Shortlist writes it first.
const HEADER_BYTES: u64 = 4_096;
/// A stand-in's id is that of the damaged record, followed by this.
const STAND_IN_ENDING: &str = "_damaged";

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

    /// Reads the header from the start of the file, so damage further on goes unnoticed.
    ///
    /// If the start does not hold the whole header, the whole record is read.
    pub fn read_header(&self) -> Result<RecordHeader> {
        match self.header_at_start() {
            Some(header) => Ok(header),
            None => Ok(RecordHeader::from(&self.read()?)),
        }
    }

    fn header_at_start(&self) -> Option<RecordHeader> {
        let mut json = Vec::new();
        GzDecoder::new(File::open(&self.path).ok()?).take(HEADER_BYTES).read_to_end(&mut json).ok()?;
        parse_header(&json)
    }

    /// Makes a record to take the place of this damaged one. It has the same job, branch and code, and a
    /// hidden failure, since the damaged one may have had a failure.
    ///
    /// Gives None if the header is damaged too.
    pub fn stand_in(&self) -> Option<Record> {
        let mut json = Vec::new();
        // An error is expected, and what was unpacked before it stays in `json`.
        let _ = GzDecoder::new(File::open(&self.path).ok()?).take(HEADER_BYTES).read_to_end(&mut json);
        let RecordHeader { id, key, time, sequence, branch, commit } = parse_header(&json)?;
        // The checksum is of no use here, so the id is the only sign that the header is as it was written.
        if id != self.id {
            return None;
        }
        Some(Record {
            id: format!("{id}{STAND_IN_ENDING}"),
            key,
            sequence,
            branch,
            lineage: commit.as_deref().map(|commit| stand_in_lineage(&json, commit)),
            commit,
            incompleteness: Incompleteness {
                unfinished: Some("its record was damaged".to_owned()),
                hidden_failure: true,
                ..Incompleteness::default()
            },
            ..Record::new("", time)
        })
    }
}

/// The lineage in a damaged record's JSON, or else one that names only the record's commit.
fn stand_in_lineage(json: &[u8], commit: &str) -> Lineage {
    match parse_lineage(json) {
        // A stand-in has no passes, so it checks no failures.
        Some(own) if own.code.commit == commit => Lineage { checks: Vec::new(), ..own },
        _ => Lineage {
            code: Code { commit: commit.to_owned(), tip: commit.to_owned(), ..Code::default() },
            ..Lineage::default()
        },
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

#[cfg(test)]
mod tests {
    use std::io::Write;

    use shortlist_core::{Change, FileChange};
    use tempfile::TempDir;

    use super::*;

    /// Its change is much longer than [`HEADER_BYTES`].
    fn long_record() -> Record {
        let files = (0..2_000).map(|number| FileChange::modified(format!("src/{number}.py")));
        Record {
            sequence: 7,
            branch: Some(r#"odd,"base":name"#.to_owned()),
            commit: Some("9fceb02d".to_owned()),
            change: Change::new(files.collect()),
            ..Record::new("run", "2025-03-31T14:30:00Z".parse().unwrap())
        }
        .seal()
    }

    fn stored(folder: &TempDir, json: &str) -> StoredRecord {
        let path = folder.path().join("a.json.gz");
        let mut encoder = GzEncoder::new(File::create(&path).unwrap(), Compression::default());
        encoder.write_all(json.as_bytes()).unwrap();
        encoder.finish().unwrap();
        StoredRecord { id: "a".to_owned(), path }
    }

    #[test]
    fn the_header_of_a_written_record_needs_only_the_start_of_its_file() {
        let folder = TempDir::new().unwrap();
        let record = long_record();
        let json = serde_json::to_string(&record).unwrap();
        let file = stored(&folder, &json[..json.len() / 2]);
        assert_eq!(file.read_header().unwrap(), RecordHeader::from(&record));
        assert!(matches!(file.read(), Err(Error::Damaged { .. })));
    }

    #[test]
    fn a_header_that_follows_the_change_is_read_from_the_whole_record() {
        let folder = TempDir::new().unwrap();
        let record = long_record();
        let mut json = serde_json::to_value(&record).unwrap();
        json.sort_all_objects();
        let file = stored(&folder, &json.to_string());
        assert_eq!(file.header_at_start(), None);
        assert_eq!(file.read_header().unwrap(), RecordHeader::from(&record));
    }

    #[test]
    fn a_stand_in_has_as_much_of_the_lineage_as_can_be_read() {
        let folder = TempDir::new().unwrap();
        let bare = Code { commit: "9fceb02d".into(), tip: "9fceb02d".into(), ..Code::default() };
        let code = Code { tip: "tip".into(), fingerprint: "print".into(), ..bare.clone() };
        let lineage = Lineage { code: code.clone(), earlier: vec!["older".into()], ..Lineage::default() };
        let record = Record { id: "a".into(), lineage: Some(lineage.clone()), ..long_record() };
        let json = serde_json::to_string(&record).unwrap();
        let cut_at = |text| stored(&folder, &json[..json.find(text).unwrap()]).stand_in().unwrap().lineage;
        assert_eq!(cut_at("exit_code"), Some(lineage));
        assert_eq!(cut_at("older"), Some(Lineage { code, ..Lineage::default() }));
        assert_eq!(cut_at("tip"), Some(Lineage { code: bare, ..Lineage::default() }));
    }

    #[test]
    fn a_damaged_start_is_an_error() {
        let folder = TempDir::new().unwrap();
        let file = stored(&folder, r#"{"format":1,"id":"a","key":"#);
        assert!(matches!(file.read_header(), Err(Error::Damaged { .. })));
        std::fs::write(&file.path, "not gzip").unwrap();
        assert!(matches!(file.read_header(), Err(Error::Damaged { .. })));
    }

    #[test]
    fn a_later_format_is_refused_and_not_called_damaged() {
        let folder = TempDir::new().unwrap();
        let record = Record { format: Record::FORMAT + 1, ..long_record() };
        let error = stored(&folder, &serde_json::to_string(&record).unwrap()).read_header().unwrap_err();
        assert!(matches!(error, Error::File { cause, .. } if cause.contains("needs a newer Shortlist")));
    }
}
