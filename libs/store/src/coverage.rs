//! Moves coverage traces to and from a store, each job's newest only.

use std::path::{Path, PathBuf};

use anyhow::Result;
use shortlist_datasets::files::write_atomically;
use shortlist_datasets::layout;
use shortlist_project::traces;

use crate::store::Store;

/// Downloads the current traces that the history lacks, and deletes the local ones that they replace.
pub fn fetch(store: &mut dyn Store, history: &Path) -> Result<()> {
    let stored = store.list(layout::COVERAGE)?;
    let local = traces::paths_in(history);
    for path in traces::current(stored.iter().chain(&local)) {
        if !local.contains(path) {
            write_atomically(&history.join(path), &store.one(path)?)?;
        }
    }
    traces::remove_outdated(history)
}

/// Lists the current traces that the store lacks, each as its path in the store and its local file.
pub fn to_send(store: &mut dyn Store, history: &Path) -> Result<Vec<(String, PathBuf)>> {
    let local = traces::paths_in(history);
    if local.is_empty() {
        return Ok(Vec::new());
    }
    let stored = store.list(layout::COVERAGE)?;
    let current = traces::current(stored.iter().chain(&local));
    let missing = current.into_iter().filter(|path| !stored.contains(path));
    Ok(missing.map(|path| (path.clone(), history.join(path))).collect())
}
