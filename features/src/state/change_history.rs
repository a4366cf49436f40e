//! Looks up what the state knows of one change's branch and paths.

use rustc_hash::FxHashMap;
use shortlist_codec::Result;
use shortlist_codec::packed_map::PackedMap;
use shortlist_core::{Change, paths};

use super::State;
use super::history::{BranchHistory, PathHistory};

/// All that features read from the state's packed maps for one change. Only making it can fail.
#[derive(Default)]
pub struct ChangeHistory<'a> {
    /// The branch's history, if it has had a run.
    pub branch: Option<&'a BranchHistory>,
    files: FxHashMap<&'a str, &'a PathHistory>,
    folders: FxHashMap<&'a str, &'a PathHistory>,
}

impl<'a> ChangeHistory<'a> {
    /// A change that is too large to score has no features, so its paths are not looked up.
    pub fn new(state: &'a State, branch: &str, change: &'a Change) -> Result<Self> {
        let mut history = Self { branch: state.branches.get(branch)?, ..Self::default() };
        if change.is_scorable() {
            let changed = change.paths();
            history.files = look_up(&state.files, changed.iter().copied())?;
            history.folders = look_up(&state.folders, changed.into_iter().map(paths::folder))?;
        }
        Ok(history)
    }

    /// The history of one of the changed files, if it has changed before.
    pub fn file(&self, path: &str) -> Option<&'a PathHistory> {
        self.files.get(path).copied()
    }

    /// The history of a changed file's folder, if any file in it has changed before.
    pub fn folder(&self, path: &str) -> Option<&'a PathHistory> {
        self.folders.get(path).copied()
    }
}

fn look_up<'a>(
    histories: &'a PackedMap<PathHistory>,
    paths: impl Iterator<Item = &'a str>,
) -> Result<FxHashMap<&'a str, &'a PathHistory>> {
    let mut found = FxHashMap::default();
    for path in paths {
        if let Some(history) = histories.get(path)? {
            found.insert(path, history);
        }
    }
    Ok(found)
}

impl State {
    /// Decodes all that scoring this change on this branch will read. If this succeeds, so will that.
    pub fn unpack_for(&self, branch: &str, change: &Change) -> Result<()> {
        ChangeHistory::new(self, branch, change)?;
        Ok(())
    }
}
