//! From old builds' reports to records.

mod gaps;
mod jobs;
pub mod summary;

use std::path::Path;

use anyhow::{Result, ensure};
use jobs::Reader;
use shortlist_console::note;
use shortlist_core::Record;
use shortlist_datasets::tables::manifest::read_manifest;
use shortlist_project::Project;

/// What a team's old builds give.
pub struct OldRecords {
    /// One for each job that has a usable report.
    pub records: Vec<Record>,
    /// How many jobs have none.
    pub left_out: usize,
}

/// `source` is a manifest, or a folder with one subfolder for each build. `base` is for the builds that name none.
pub fn read(source: &Path, base: Option<&str>, project: &Project) -> Result<OldRecords> {
    let (jobs, folder) = if source.is_dir() {
        (jobs::in_folder(source)?, source.to_owned())
    } else {
        (read_manifest(source)?, source.with_file_name(""))
    };
    let mut reader = Reader::new(project, folder, base);
    let mut records = Vec::new();
    for job in &jobs {
        match reader.record(job)? {
            Some(record) => records.push(record),
            None => {
                note!("{}: left out: it has no usable report; archives must be unpacked first", job.place)
            }
        }
    }
    reader.note_guesses();
    ensure!(!records.is_empty(), "{}: no build with a usable report was found", source.display());
    gaps::mark(&mut records);
    Ok(OldRecords {
        left_out: jobs.len() - records.len(),
        records: records.into_iter().map(Record::seal).collect(),
    })
}
