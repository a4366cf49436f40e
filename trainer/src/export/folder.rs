//! The folder that `export` writes its tables into.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use shortlist_datasets::files::{DRAFT, files_below, read_text, remove_file, write_atomically};
use tempfile::TempDir;

use crate::history::tables::frame;
use crate::history::tables::frame::Columns;

/// A spreadsheet opens this many, and their features take about 100 MB.
pub const ROWS_IN_PART: usize = 250_000;
/// Names the files of the export that a folder holds.
const LIST: &str = ".shortlist-export";

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
pub enum TableFormat {
    #[default]
    Parquet,
    Csv,
}

impl TableFormat {
    const EXTENSIONS: [&str; 2] = ["parquet", "csv"];
}

/// Tables gather in a draft, so that an export that fails leaves the last one whole.
pub struct ExportFolder {
    path: PathBuf,
    draft: TempDir,
    kind: TableFormat,
}

impl ExportFolder {
    pub fn new(path: &Path, kind: TableFormat) -> Result<Self> {
        ensure!(
            !path.to_string_lossy().contains("://"),
            "{}: give --out a local folder, and copy that",
            path.display()
        );
        let draft = fs::create_dir_all(path).and_then(|()| TempDir::with_prefix_in(DRAFT, path));
        Ok(Self { draft: draft.with_context(|| path.display().to_string())?, path: path.to_owned(), kind })
    }

    pub fn write(&self, table: &str, columns: Columns<'_>) -> Result<()> {
        frame::write(
            &self.draft.path().join(table).with_extension(TableFormat::EXTENSIONS[self.kind as usize]),
            columns,
        )
    }

    /// Takes the place of an earlier export, and leaves any other file alone.
    pub fn publish(self) -> Result<()> {
        let list = self.path.join(LIST);
        let earlier = read_text(&list).unwrap_or_default();
        let is_inside =
            |name: &&str| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        let earlier: Vec<PathBuf> = earlier.lines().filter(is_inside).map(PathBuf::from).collect();
        let drafts = files_below(self.draft.path())?;
        let names: Vec<&Path> =
            drafts.iter().filter_map(|draft| draft.strip_prefix(self.draft.path()).ok()).collect();
        for name in names.iter().filter(|name| !earlier.iter().any(|own| own == **name)) {
            let path = self.path.join(name);
            ensure!(
                !path.exists(),
                "{}: is no part of an export; move it, or give --out another folder",
                path.display()
            );
        }
        earlier.iter().try_for_each(|name| remove_file(&self.path.join(name)))?;
        write_atomically(
            &list,
            String::from_iter(names.iter().map(|name| format!("{}\n", name.display()))).as_bytes(),
        )?;
        for (draft, path) in drafts.iter().zip(names.iter().map(|name| self.path.join(name))) {
            let moved =
                path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::rename(draft, &path));
            moved.with_context(|| path.display().to_string())?;
        }
        Ok(())
    }
}

pub fn part(table: &str, number: usize) -> String {
    format!("{table}/part-{number:05}")
}
