//! Everything that Shortlist asks of git. The only module that knows git2.

pub mod commit_history;
pub mod files;
pub mod patch;
mod snapshots;
mod trees;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

pub use commit_history::CommitHistory;
use git2::{Commit, Delta, Diff, DiffFindOptions, DiffOptions, FileMode, Oid, Patch, Repository};
use shortlist_core::{Change, FileChange, Status};
pub use snapshots::{Blob, Snapshot};

use crate::error::{Error, Result};

impl From<git2::Error> for Error {
    fn from(cause: git2::Error) -> Self {
        Self::Git(format!("git: {}", cause.message()))
    }
}

/// A change, with what git knows about it beyond its files.
#[derive(Clone, Debug, Default)]
pub struct GitChange {
    pub change: Change,
    /// The commit that the change starts from.
    pub base: Option<String>,
    /// The messages of the commits in it.
    pub messages: Vec<String>,
    /// A submodule that moved. Its own changes are out of sight.
    pub submodule: Option<String>,
}

/// How much of the working tree counts as part of a change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DiffScope {
    Committed,
    Tracked,
    /// Files that git neither tracks nor ignores too.
    Untracked,
}

pub struct Repo {
    repository: Repository,
    root: PathBuf,
    /// The same repository, for comparing trees in.
    scratch: OnceCell<Option<Repository>>,
}

impl Repo {
    /// The repository whose working tree holds `folder`.
    pub fn discover(folder: &Path) -> Result<Self> {
        let repository = Repository::discover(folder)?;
        let root = repository.workdir().ok_or(Error::Git("the repository has no working tree".into()))?;
        Ok(Self { root: root.components().collect(), repository, scratch: OnceCell::new() })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn head(&self) -> Option<String> {
        self.head_commit().ok().map(|commit| commit.id().to_string())
    }

    /// The message of `HEAD` and, if CI made it by merging, of what it merged.
    pub fn head_messages(&self) -> Vec<String> {
        let Ok(head) = self.head_commit() else { return Vec::new() };
        let merged = head.parents().filter(|_| head.parent_count() > 1);
        merged.chain([head.clone()]).map(|commit| text(commit.message_bytes())).collect()
    }

    pub fn head_parents(&self) -> Vec<String> {
        self.head_commit().iter().flat_map(Commit::parent_ids).map(|id| id.to_string()).collect()
    }

    pub fn is_shallow(&self) -> bool {
        self.repository.is_shallow()
    }

    pub fn has_merge_base(&self, target: &str) -> bool {
        self.head_commit().and_then(|head| self.merge_base(target, head.id())).is_ok()
    }

    pub fn head_is_first_commit(&self) -> bool {
        !self.repository.is_shallow() && self.head_commit().is_ok_and(|head| head.parent_count() == 0)
    }

    /// The branch that is checked out, if any.
    pub fn branch(&self) -> Option<String> {
        let head = self.repository.head().ok().filter(|head| head.is_branch())?;
        Some(text(head.shorthand_bytes()))
    }

    /// The branch that `origin/HEAD` names.
    pub fn remote_default_branch(&self) -> Option<String> {
        let head = self.repository.find_reference("refs/remotes/origin/HEAD").ok()?;
        Some(text(head.symbolic_target_bytes()?).strip_prefix("refs/remotes/origin/")?.to_owned())
    }

    /// How to name a branch here. The remote's copy wins, since a local one is often stale in CI.
    pub fn branch_revision(&self, branch: &str) -> Option<String> {
        [format!("origin/{branch}"), branch.to_owned()].into_iter().find(|name| self.commit(name).is_some())
    }

    pub fn tracked_files(&self) -> Result<Vec<String>> {
        Ok(self.repository.index()?.iter().map(|entry| text(&entry.path)).collect())
    }

    pub fn submodules(&self) -> Result<Vec<String>> {
        let is_link = |entry: &git2::IndexEntry| entry.mode == u32::from(FileMode::Commit);
        Ok(self.repository.index()?.iter().filter(is_link).map(|entry| text(&entry.path)).collect())
    }

    /// What changed since `HEAD` left `target`.
    pub fn change_since(&self, target: &str, extent: DiffScope) -> Result<GitChange> {
        let head = self.head_commit()?;
        let base = self.merge_base(target, head.id())?;
        let base_tree = self.repository.find_commit(base)?.tree()?;
        let mut options = DiffOptions::new();
        options.context_lines(0).include_typechange(true);
        let untracked = extent == DiffScope::Untracked;
        options
            .include_untracked(untracked)
            .recurse_untracked_dirs(untracked)
            .show_untracked_content(untracked);
        let diff = if extent != DiffScope::Committed {
            self.repository.diff_tree_to_workdir_with_index(Some(&base_tree), Some(&mut options))?
        } else {
            self.diff_trees(base_tree.id(), head.tree_id(), Some(&mut options))?
        };
        let mut commits = self.repository.revwalk()?;
        commits.push(head.id())?;
        commits.hide(base)?;
        let messages = commits
            .map(|id| Ok(text(self.repository.find_commit(id?)?.message_bytes())))
            .collect::<Result<_>>()?;
        Ok(GitChange { base: Some(base.to_string()), messages, ..read_diff(diff, untracked)? })
    }

    /// The time and files of the latest commits up to `revision`, oldest first. Merges are left out.
    pub fn log(&self, revision: &str, commits: usize) -> Result<Vec<(i64, Change)>> {
        let mut walk = self.repository.revwalk()?;
        walk.push(self.repository.revparse_single(revision)?.id())?;
        let mut log = Vec::new();
        for id in walk.take(commits) {
            let commit = self.repository.find_commit(id?)?;
            let Some(parent) = commit.parents().next().filter(|_| commit.parent_count() == 1) else {
                continue;
            };
            let diff = self.diff_trees(parent.tree_id(), commit.tree_id(), None)?;
            let files = diff
                .deltas()
                .filter_map(|delta| Some(FileChange::modified(text(delta.new_file().path_bytes()?))));
            log.push((commit.time().seconds(), Change::new(files.collect())));
        }
        log.reverse();
        Ok(log)
    }

    fn merge_base(&self, target: &str, head: Oid) -> Result<Oid> {
        let deepen = if self.repository.is_shallow() { " --unshallow" } else { "" };
        let name = target.strip_prefix("origin/").unwrap_or(target);
        let fetch = if name.contains(['~', '^'])
            || name.len() >= 40 && Oid::from_str_ext(name, head.object_format()).is_ok()
        {
            format!("git fetch{deepen} origin")
        } else {
            format!("git fetch{deepen} origin +refs/heads/{name}:refs/remotes/origin/{name}")
        };
        let commit = self.commit(target).or_else(|| self.commit(&format!("origin/{target}")));
        let commit = commit
            .ok_or_else(|| Error::Git(format!("the base `{target}` is not in this clone; try `{fetch}`")))?;
        self.repository.merge_base(commit.id(), head).map_err(|_| {
            Error::Git(format!("`{target}` and HEAD have no merge base in this clone; try `{fetch}`"))
        })
    }

    fn head_commit(&self) -> Result<Commit<'_>> {
        Ok(self.repository.head()?.peel_to_commit()?)
    }

    fn commit(&self, revision: &str) -> Option<Commit<'_>> {
        self.repository.revparse_single(revision).ok()?.peel_to_commit().ok()
    }
}

fn read_diff(mut diff: Diff<'_>, has_untracked: bool) -> Result<GitChange> {
    let count_lines = diff.deltas().len() <= Change::MAX_SCORED_FILES;
    if count_lines {
        diff.find_similar(Some(DiffFindOptions::new().renames(true).for_untracked(has_untracked)))?;
    }
    let mut files = Vec::new();
    let mut submodule = None;
    for (index, delta) in diff.deltas().enumerate() {
        let (old, new) = (delta.old_file(), delta.new_file());
        let path = text(new.path_bytes().or(old.path_bytes()).unwrap_or_default());
        let status = match delta.status() {
            Delta::Added | Delta::Copied | Delta::Untracked => Status::Added,
            Delta::Deleted => Status::Deleted,
            Delta::Renamed => Status::Renamed,
            _ => Status::Modified,
        };
        let is_submodule = [old.mode(), new.mode()].contains(&FileMode::Commit);
        if is_submodule {
            submodule = Some(path.clone());
        }
        let patch = if count_lines && !is_submodule { Patch::from_diff(&diff, index)? } else { None };
        let lines = patch.filter(|patch| !patch.delta().flags().is_binary()).map(|patch| patch.line_stats());
        let lines = lines.transpose()?;
        files.push(FileChange {
            path,
            status,
            old_path: old.path_bytes().filter(|_| status == Status::Renamed).map(text),
            added: lines.map(|(_, added, _)| added as u32),
            deleted: lines.map(|(_, _, deleted)| deleted as u32),
        });
    }
    Ok(GitChange { change: Change::new(files), submodule, ..GitChange::default() })
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
