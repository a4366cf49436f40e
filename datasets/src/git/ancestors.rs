//! Reads the commits in the past of `HEAD`.

use std::collections::{HashSet, VecDeque};

use git2::Oid;
use shortlist_core::{Commit, CommitGraph};

use super::repo::Repo;

/// A fingerprint has this many hexadecimal digits, which is enough to keep a project's commits apart.
const FINGERPRINT_DIGITS: usize = 12;

impl Repo {
    /// `HEAD` and its nearest ancestors, up to `limit` commits in all. Those that the clone lacks are left out.
    ///
    /// Near means few steps and not a late date, so a pull request's old commits come before the base's history.
    pub fn ancestors(&self, limit: usize) -> CommitGraph {
        let mut to_visit = VecDeque::from_iter(self.head_commit().map(|head| head.id()));
        let mut seen: HashSet<Oid> = HashSet::new();
        let mut commits = Vec::new();
        while commits.len() < limit
            && let Some(id) = to_visit.pop_front()
        {
            let Ok(commit) = self.repository.find_commit(id) else { continue };
            for parent in commit.parent_ids() {
                if seen.insert(parent) {
                    to_visit.push_back(parent);
                }
            }
            commits.push(Commit {
                id: id.to_string(),
                fingerprint: fingerprint(&commit),
                parents: commit.parent_ids().map(|parent| parent.to_string()).collect(),
            });
        }
        CommitGraph::new(commits)
    }
}

fn fingerprint(commit: &git2::Commit<'_>) -> String {
    let author = commit.author();
    let mut hasher = blake3::Hasher::new();
    hasher.update(author.email_bytes());
    hasher.update(&author.when().seconds().to_le_bytes());
    hasher.update(commit.summary_bytes().unwrap_or_default());
    hasher.finalize().to_hex()[..FINGERPRINT_DIGITS].to_owned()
}
