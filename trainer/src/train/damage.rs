//! Takes corrupt files out of a history, without forgetting that they may have held failures.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use shortlist_console::note;
use shortlist_datasets::{Origin, RecordFolder, layout};
use shortlist_project::model::pending::loss::Loss;

use crate::history::History;

/// Moves the corrupt files out of the history, and returns their new paths.
/// One that cannot be moved stays, and is left out again next time.
///
/// Each first gets a stand-in record, or else is noted as the history's [`Loss`].
pub fn set_aside(history: &History, now: Timestamp) -> Vec<PathBuf> {
    let mut moved = Vec::new();
    for path in &history.damaged {
        let set_aside = || {
            remember(path, history, now)?;
            anyhow::Ok(RecordFolder::new(&history.folder).set_aside(path)?)
        };
        match set_aside() {
            Ok(new_path) => moved.push(new_path),
            Err(cause) => note!("cannot set aside {cause:#}"),
        }
    }
    moved
}

fn remember(damaged: &Path, history: &History, now: Timestamp) -> Result<()> {
    let name = damaged.file_name().unwrap_or_default().to_string_lossy();
    // Any other file is a stray one, which never held a record.
    if !name.ends_with(layout::RECORD_ENDING) && !name.ends_with(layout::ARCHIVE_ENDING) {
        return Ok(());
    }
    let path = damaged.strip_prefix(&history.folder)?.to_string_lossy().replace('\\', "/");
    if let Some((origin, _)) = Origin::of_path(&path)
        && origin.record_folder(&history.folder).add_stand_in(damaged)?
    {
        return Ok(());
    }
    let newest_run = history.records.iter().map(|record| record.time).max().unwrap_or_default();
    let loss = Loss::new(format!("{name} was damaged"), now, newest_run.min(now), None);
    Loss::write(Some(&loss), &history.folder)
}
