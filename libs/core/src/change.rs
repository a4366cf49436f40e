use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Added,
    Modified,
    Deleted,
    Renamed,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Modified => "modified",
            Self::Deleted => "deleted",
            Self::Renamed => "renamed",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FileChange {
    pub path: String,
    pub status: Status,
    pub old_path: Option<String>,
    /// Lines added. Unknown for binary files and bare lists of paths.
    pub added: Option<u32>,
    pub deleted: Option<u32>,
}

impl FileChange {
    pub fn modified(path: impl Into<String>) -> Self {
        Self { path: path.into(), status: Status::Modified, old_path: None, added: None, deleted: None }
    }
}

/// The files that a pull request or push touched. Empty when they are unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Change {
    files: Vec<FileChange>,
}

impl Change {
    /// Larger changes run everything, and teach nothing about single files.
    pub const MAX_SCORED_FILES: usize = 5_000;

    pub fn new(mut files: Vec<FileChange>) -> Self {
        files.sort();
        files.dedup();
        Self { files }
    }

    pub fn files(&self) -> &[FileChange] {
        &self.files
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub fn is_scorable(&self) -> bool {
        (1..=Self::MAX_SCORED_FILES).contains(&self.files.len())
    }

    /// Every path touched, with both sides of a rename, sorted.
    pub fn paths(&self) -> Vec<&str> {
        let sides = self.files.iter().flat_map(|file| [Some(&file.path), file.old_path.as_ref()]);
        let mut paths: Vec<&str> = sides.flatten().map(String::as_str).collect();
        paths.sort_unstable();
        paths.dedup();
        paths
    }
}
