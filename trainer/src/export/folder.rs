//! The folder that `export` writes its tables into.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use shortlist_datasets::files::{DRAFT, files_below, read_text, remove_file, write_atomically};
use tempfile::TempDir;

use crate::history::tables::frame;
use crate::history::tables::frame::Columns;

/// A long table is written in parts of about this many rows. A spreadsheet opens as many, and their features take
/// about 100 MB.
pub(super) const ROWS_IN_PART: usize = 250_000;
/// This file lists the files of the export that a folder holds.
const MANIFEST: &str = ".shortlist-export";

/// The file format of the tables.
#[derive(Clone, Copy, Debug)]
pub enum TableFormat {
    /// Parquet is small, and keeps the columns' types.
    Parquet,
    /// CSV opens in a spreadsheet.
    Csv,
}

impl TableFormat {
    fn extension(self) -> &'static str {
        match self {
            Self::Parquet => "parquet",
            Self::Csv => "csv",
        }
    }
}

/// An export that is being written. Its tables gather in a draft folder, so a failure leaves the last export whole.
pub struct ExportFolder {
    path: PathBuf,
    draft: TempDir,
    format: TableFormat,
}

impl ExportFolder {
    /// Starts an export into the local folder at `path`, which is created if need be.
    pub fn new(path: &Path, format: TableFormat) -> Result<Self> {
        ensure!(
            !path.to_string_lossy().contains("://"),
            "{}: give --out a local folder, and copy that",
            path.display()
        );
        let context = || path.display().to_string();
        fs::create_dir_all(path).with_context(context)?;
        let draft = TempDir::with_prefix_in(DRAFT, path).with_context(context)?;
        Ok(Self { path: path.to_owned(), draft, format })
    }

    /// Writes a table as one file.
    pub(super) fn write(&self, table: &str, columns: Columns<'_>) -> Result<()> {
        frame::write(&self.draft.path().join(table).with_extension(self.format.extension()), columns)
    }

    /// Writes one numbered part of a table that is a folder of files.
    pub(super) fn write_part(&self, table: &str, number: usize, columns: Columns<'_>) -> Result<()> {
        self.write(&format!("{table}/part-{number:05}"), columns)
    }

    /// Moves the tables into place. They replace an earlier export, and any other file is left alone.
    pub fn publish(self) -> Result<()> {
        let earlier = self.earlier_files();
        let drafts = files_below(self.draft.path())?;
        let names: Vec<&Path> =
            drafts.iter().filter_map(|draft| draft.strip_prefix(self.draft.path()).ok()).collect();
        for name in &names {
            let path = self.path.join(name);
            ensure!(
                earlier.iter().any(|earlier| earlier == name) || !path.exists(),
                "{}: is no part of an export; move it, or give --out another folder",
                path.display()
            );
        }

        for name in &earlier {
            remove_file(&self.path.join(name))?;
        }
        let manifest: String = names.iter().map(|name| format!("{}\n", name.display())).collect();
        write_atomically(&self.path.join(MANIFEST), manifest.as_bytes())?;
        for name in names {
            let path = self.path.join(name);
            move_file(&self.draft.path().join(name), &path).with_context(|| path.display().to_string())?;
        }
        Ok(())
    }

    /// The files of the export that the folder already holds. They will be deleted, so none may lie outside it.
    fn earlier_files(&self) -> Vec<PathBuf> {
        let manifest = read_text(&self.path.join(MANIFEST)).unwrap_or_default();
        let is_inside = |name: &PathBuf| name.components().all(|part| matches!(part, Component::Normal(_)));
        manifest.lines().map(PathBuf::from).filter(is_inside).collect()
    }
}

fn move_file(from: &Path, to: &Path) -> std::io::Result<()> {
    if let Some(folder) = to.parent() {
        fs::create_dir_all(folder)?;
    }
    fs::rename(from, to)
}
