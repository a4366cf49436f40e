//! Looks after the files of a history and its model.

use std::collections::HashSet;
use std::fs;
use std::fs::{File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use shortlist_console::note;
use shortlist_core::Record;
use shortlist_datasets::files::{DRAFT, remove_file, write_durably};
use shortlist_datasets::{RecordFolder, layout};
use shortlist_models::Model;
use shortlist_project::Project;
use shortlist_project::model::files::{check_none_lost, open_current_model, previous_model};

use crate::history::History;

/// No job that is still running has a draft this old.
const DRAFT_AGE: Duration = Duration::from_hours(24);

/// Whether the model's file is directly in the history's folder.
/// A model that lies elsewhere may be an experiment, or of another history.
pub fn lies_in(model: &Path, history: &Path) -> bool {
    let folder = std::path::absolute(model).ok().and_then(|model| model.parent()?.canonicalize().ok());
    folder.is_some() && folder == history.canonicalize().ok()
}

/// Locks the history against another `train`, until the file is dropped. `record` needs no lock.
pub fn lock(history: &Path) -> Result<File> {
    let path = history.join(layout::TRAIN_LOCK);
    let lock = || {
        let file = File::create(&path)?;
        // Where the file system has no locks, two jobs can make each other fail, and no worse.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            note!("waiting for another `train` on this history");
            file.lock()?;
        }
        anyhow::Ok(file)
    };
    lock().with_context(|| path.display().to_string())
}

/// Fails if many of a model's records are neither in the history nor known to be damaged.
pub fn check_complete(history: &History, model: &Model, project: &Project) -> Result<()> {
    let set_aside = RecordFolder::new(&history.folder).damaged()?;
    let damaged = set_aside.iter().chain(&history.damaged);
    let damaged = damaged.filter_map(|path| path.file_name()?.to_str()?.strip_suffix(layout::RECORD_ENDING));
    let ids: HashSet<&str> = history.records.iter().map(|record| record.id.as_str()).chain(damaged).collect();
    let newest = history.records.iter().map(|record| record.time).max().unwrap_or_default();
    let is_unnamed = |record: &&Record| {
        !model.ingested.contains_id(&record.id) && model.ingested.covers(&record.id, record.time)
    };
    let unnamed = history.records.iter().filter(is_unnamed).count().min(model.ingested.unnamed());
    check_none_lost(model, &project.suites.store_config, newest.min(Timestamp::now()), unnamed, |id| {
        ids.contains(id)
    })
}

/// Deletes what killed jobs were writing.
pub fn remove_drafts(history: &Path) -> Result<()> {
    let folders =
        [history.to_owned(), history.join(layout::RECORDS), RecordFolder::new(history).archive_folder()];
    for entry in folders.iter().flat_map(|folder| folder.read_dir()).flatten().flatten() {
        let age = || entry.metadata().ok().filter(|file| file.is_file())?.modified().ok()?.elapsed().ok();
        if entry.file_name().to_string_lossy().starts_with(DRAFT) && age().is_some_and(|age| age > DRAFT_AGE)
        {
            remove_file(&entry.path())?;
        }
    }
    Ok(())
}

/// What to do about a current model that this release cannot read, such as one of a later release.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfUnreadable {
    /// Stop, and leave the model as it is.
    Fail,
    /// Go on as if there were no model.
    Ignore,
}

/// The model that `train` replaces.
pub struct ModelOnDisk {
    bytes: Vec<u8>,
    /// The decoded model.
    pub model: Model,
}

impl ModelOnDisk {
    /// Reads the model at `path`. It is `None` if the file is missing or corrupt.
    pub fn read(path: &Path, if_unreadable: IfUnreadable) -> Result<Option<Self>> {
        let bytes = match fs::read(path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
            read => read.with_context(|| path.display().to_string())?,
        };
        let model = match open_current_model(&bytes) {
            Err(_) if if_unreadable == IfUnreadable::Ignore => None,
            opened => {
                opened.with_context(|| format!("{}: stays, unless you pass --replace", path.display()))?
            }
        };
        Ok(model.map(|model| Self { bytes, model }))
    }
}

/// Writes the model so that `path` holds a whole one at any moment.
/// If the current model differs, it is kept, and its new path is returned.
pub fn replace_model(path: &Path, bytes: &[u8], current: Option<&ModelOnDisk>) -> Result<Option<PathBuf>> {
    let mut kept_at = None;
    if let Some(current) = current
        && current.bytes != bytes
    {
        let previous = previous_model(path);
        write_durably(&previous, &current.bytes)?;
        kept_at = Some(previous);
    }
    write_durably(path, bytes)?;
    Ok(kept_at)
}
