//! Moves coverage traces to and from a store, each job's newest only.

use std::path::{Path, PathBuf};

use anyhow::Result;
use shortlist_datasets::files::write_atomically;
use shortlist_project::traces;
use shortlist_project::traces::FOLDER;

use crate::client::Store;

pub fn fetch(remote: &mut dyn Store, history: &Path) -> Result<()> {
    let (stored, local) = (remote.list(FOLDER)?, traces::paths_in(history));
    for path in traces::current(stored.iter().chain(&local)).into_iter().filter(|path| !local.contains(path))
    {
        write_atomically(&history.join(path), &remote.one(path)?)?;
    }
    traces::remove_spent(history)
}

/// Each path in the store, and the local file to put there.
pub fn to_send(remote: &mut dyn Store, history: &Path) -> Result<Vec<(String, PathBuf)>> {
    let local = traces::paths_in(history);
    let stored = if local.is_empty() { Vec::new() } else { remote.list(FOLDER)? };
    let lacking =
        traces::current(stored.iter().chain(&local)).into_iter().filter(|path| !stored.contains(path));
    Ok(lacking.map(|path| (path.clone(), history.join(path))).collect())
}
