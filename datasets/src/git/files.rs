//! The files of the index or of a commit, each with its blob.

use std::path::Path;

use git2::{FileMode, ObjectType, Tree, TreeWalkMode, TreeWalkResult};

use super::{Blob, Repo, text};
use crate::error::Result;

impl Blob {
    /// Enough of its id to tell it from any other.
    pub fn key(self) -> [u8; 20] {
        std::array::from_fn(|place| self.0.as_bytes()[place])
    }
}

pub(super) fn files_of(tree: &Tree<'_>) -> Result<Vec<(String, Blob)>> {
    let mut files = Vec::new();
    tree.walk(TreeWalkMode::PreOrder, |folder, entry| {
        if entry.kind() == Some(ObjectType::Blob) {
            files.push((format!("{folder}{}", text(entry.name_bytes())), Blob(entry.id())));
        }
        TreeWalkResult::Ok
    })?;
    Ok(files)
}

impl Repo {
    /// Those of the index where no commit is given.
    pub fn files(&self, commit: Option<&str>) -> Result<Vec<(String, Blob)>> {
        if let Some(commit) = commit {
            return files_of(&self.repository.revparse_single(commit)?.peel_to_tree()?);
        }
        let entries = self.repository.index()?;
        let files = entries.iter().filter(|entry| entry.mode != u32::from(FileMode::Commit));
        Ok(files.map(|entry| (text(&entry.path), Blob(entry.id))).collect())
    }

    /// Those of `paths` that the commit has.
    pub fn some_files<'a>(&self, commit: &str, paths: &[&'a str]) -> Vec<(&'a str, Blob)> {
        let Some(tree) = self.commit(commit).and_then(|commit| commit.tree().ok()) else { return Vec::new() };
        paths
            .iter()
            .filter_map(|path| Some((*path, Blob(tree.get_path(Path::new(path)).ok()?.id()))))
            .collect()
    }

    /// Whether `HEAD` is this commit, or has come from it.
    pub fn follows(&self, commit: &str) -> bool {
        let commits = self.head_commit().ok().zip(self.commit(commit));
        commits.is_some_and(|(head, other)| {
            self.repository.merge_base(head.id(), other.id()).is_ok_and(|base| base == other.id())
        })
    }
}
