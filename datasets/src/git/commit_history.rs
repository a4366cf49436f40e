//! What old commits changed, though their branches may have been merged since.

use std::collections::{HashMap, HashSet};

use git2::Oid;
use shortlist_core::Change;

use super::{GitChange, Repo, read_diff};
use crate::error::{Error, Result};

pub struct CommitHistory<'a> {
    repo: &'a Repo,
    /// For each base, how far back along its first parents each commit lies.
    lines: HashMap<Oid, HashMap<Oid, usize>>,
}

impl<'a> CommitHistory<'a> {
    pub fn new(repo: &'a Repo) -> Self {
        Self { repo, lines: HashMap::new() }
    }

    /// A commit's full id, and its time in Unix seconds.
    pub fn find(&self, revision: &str) -> Option<(String, i64)> {
        self.repo.commit(revision).map(|commit| (commit.id().to_string(), commit.time().seconds()))
    }

    /// What `commit` changed since it left `base`, as that was before it took the commit in.
    pub fn change(&mut self, commit: &str, base: &str) -> Result<GitChange> {
        let repository = &self.repo.repository;
        let find = |name: &str| {
            let found = self.repo.branch_revision(name).and_then(|revision| self.repo.commit(&revision));
            found.ok_or_else(|| Error::Git(format!("`{name}` is not in this clone")))
        };
        let (head, target) = (find(commit)?, find(base)?.id());
        let mut start = repository.merge_base(head.id(), target)?;
        if start == head.id() {
            start = self.fork_point(head.id(), target)?;
        }
        let diff = self.repo.diff_trees(repository.find_commit(start)?.tree_id(), head.tree_id(), None)?;
        Ok(GitChange { base: Some(start.to_string()), ..read_diff(diff, false)? })
    }

    /// The files in which two commits differ.
    pub fn between(&self, older: &str, newer: &str) -> Option<Change> {
        let [older, newer] = [older, newer].map(|commit| Some(self.repo.commit(commit)?.tree_id()));
        let diff = self.repo.diff_trees(older?, newer?, None).ok()?;
        Some(read_diff(diff, false).ok()?.change)
    }

    /// The newest ancestor of `head` on the line of `target`'s first parents.
    fn fork_point(&mut self, head: Oid, target: Oid) -> Result<Oid> {
        let repository = &self.repo.repository;
        let line = self.lines.entry(target).or_insert_with(|| {
            let commits =
                std::iter::successors(repository.find_commit(target).ok(), |commit| commit.parent(0).ok());
            commits.map(|commit| commit.id()).zip(0..).collect()
        });
        let (mut open, mut seen, mut on_line) = (vec![head], HashSet::new(), Vec::new());
        while let Some(id) = open.pop() {
            match line.get(&id).filter(|_| id != head) {
                Some(place) => on_line.push((*place, id)),
                None => open
                    .extend(repository.find_commit(id)?.parent_ids().filter(|parent| seen.insert(*parent))),
            }
        }
        Ok(on_line.into_iter().min().ok_or(Error::Git("it is the first commit".to_owned()))?.1)
    }
}
