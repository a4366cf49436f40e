//! The files that a pull request or a push changes.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

/// What a change did to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    /// The file is new, or is a copy of another.
    Added,
    /// The file kept its path, and its content or its mode changed.
    Modified,
    /// The file is gone.
    Deleted,
    /// The file moved, and may have been edited too.
    Renamed,
}

impl Status {
    /// The word that records and tables use for this status.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// One file in a [`Change`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FileChange {
    /// The path from the repository's root. A renamed file has its new path here.
    pub path: String,
    /// What happened to the file.
    pub status: Status,
    /// The path that a renamed file had before.
    pub old_path: Option<String>,
    /// The number of lines added. It is unknown for binary files and for bare lists of paths.
    pub added: Option<u32>,
    /// The number of lines deleted. It is unknown in the same cases as `added`.
    pub deleted: Option<u32>,
}

impl FileChange {
    /// A modified file of which only the path is known.
    pub fn modified(path: impl Into<String>) -> Self {
        Self { path: path.into(), status: Status::Modified, old_path: None, added: None, deleted: None }
    }
}

/// The files that a pull request or push touched. It is empty when they are unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Change {
    files: Vec<FileChange>,
}

impl Change {
    /// A change of more files runs every test, and the model learns nothing about single files from it.
    pub const MAX_SCORED_FILES: usize = 5_000;

    /// Sorts the files and drops repeats, so that equal changes compare and hash alike.
    pub fn new(mut files: Vec<FileChange>) -> Self {
        files.sort();
        files.dedup();
        Self { files }
    }

    /// The changed files, sorted by path.
    pub fn files(&self) -> &[FileChange] {
        &self.files
    }

    /// Whether no changed file is known.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// Whether the model can score tests for this change, which must be known and not too large.
    pub fn is_scorable(&self) -> bool {
        (1..=Self::MAX_SCORED_FILES).contains(&self.files.len())
    }

    /// Every path touched, sorted. A rename gives both its old and its new path.
    pub fn paths(&self) -> Vec<&str> {
        let sides = self.files.iter().flat_map(|file| [Some(&file.path), file.old_path.as_ref()]);
        let mut paths: Vec<&str> = sides.flatten().map(String::as_str).collect();
        paths.sort_unstable();
        paths.dedup();
        paths
    }
}
