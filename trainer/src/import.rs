//! Adds the runs in a folder of tables to a history, as records.

use std::path::Path;

use anyhow::{Result, ensure};
use shortlist_datasets::RecordFolder;
use shortlist_project::Project;

use crate::history::tables;
use crate::progress;

/// What an import found.
#[derive(Default)]
pub struct Imported {
    /// How many runs the tables hold.
    pub runs: usize,
    /// How many test results those runs hold.
    pub results: usize,
    /// How many of the runs were new to the history.
    pub added: usize,
}

/// Writes a record of `suite` into the project's history for each run in the tables of `folder`.
pub fn import_tables(folder: &Path, suite: &str, project: &Project) -> Result<Imported> {
    ensure!(folder.is_dir(), "{}: is not a folder of tables", folder.display());
    let records = RecordFolder::new(project.history());
    let bar = progress::bar("importing", 0);
    let mut imported = Imported::default();
    tables::read_each(folder, |mut record, total| {
        bar.set_length(total as u64);
        project.ensure_data_dir(project.history())?;
        imported.runs += 1;
        imported.results += record.results.len();
        record.key.suite = suite.to_owned();
        if records.add(&record.seal())? {
            imported.added += 1;
        }
        bar.inc(1);
        Ok(())
    })?;
    ensure!(imported.runs > 0, "{}: the runs table has no rows", folder.display());
    Ok(imported)
}
