//! What the checkout, and the commits that led to it, changed.

use git2::{DiffOptions, Oid};
use shortlist_core::{Change, FileChange};

use super::diff::{GitChange, read_diff};
use super::repo::{Repo, text};
use crate::error::Result;

/// How much of the working tree counts as part of a change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DiffScope {
    /// Only commits count.
    Committed,
    /// Uncommitted edits to tracked files count too.
    Tracked,
    /// Uncommitted edits count, and so do files that git neither tracks nor ignores.
    Untracked,
}

impl Repo {
    /// What changed since `HEAD` branched from `target`.
    pub fn change_since(&self, target: &str, scope: DiffScope) -> Result<GitChange> {
        let head = self.head_commit()?;
        let base = self.merge_base(target, head.id())?;
        let base_tree = self.repository.find_commit(base)?.tree()?;
        let mut options = DiffOptions::new();
        options.context_lines(0).include_typechange(true);
        if scope == DiffScope::Untracked {
            options.include_untracked(true).recurse_untracked_dirs(true).show_untracked_content(true);
        }
        let diff = match scope {
            DiffScope::Committed => self.diff_trees(base_tree.id(), head.tree_id(), Some(&mut options))?,
            DiffScope::Tracked | DiffScope::Untracked => {
                self.repository.diff_tree_to_workdir_with_index(Some(&base_tree), Some(&mut options))?
            }
        };
        let messages = self.messages_between(base, head.id())?;
        Ok(GitChange { base: Some(base.to_string()), messages, ..read_diff(diff)? })
    }

    fn messages_between(&self, base: Oid, head: Oid) -> Result<Vec<String>> {
        let mut walk = self.repository.revwalk()?;
        walk.push(head)?;
        walk.hide(base)?;
        walk.map(|id| Ok(text(self.repository.find_commit(id?)?.message_bytes()))).collect()
    }

    /// The time, in Unix seconds, and the files of the latest commits up to `revision`, oldest first.
    ///
    /// Merges and commits without a parent count toward `commits`, but are left out.
    pub fn log(&self, revision: &str, commits: usize) -> Result<Vec<(i64, Change)>> {
        let mut walk = self.repository.revwalk()?;
        walk.push(self.repository.revparse_single(revision)?.id())?;
        let mut log = Vec::new();
        for id in walk.take(commits) {
            let commit = self.repository.find_commit(id?)?;
            if commit.parent_count() != 1 {
                continue;
            }
            let Ok(parent) = commit.parent(0) else { continue };
            let diff = self.diff_trees(parent.tree_id(), commit.tree_id(), None)?;
            let paths = diff.deltas().filter_map(|delta| delta.new_file().path_bytes().map(text));
            log.push((commit.time().seconds(), Change::new(paths.map(FileChange::modified).collect())));
        }
        log.reverse();
        Ok(log)
    }
}
