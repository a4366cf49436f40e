//! Reads the commits in the past of `HEAD`.

use std::collections::{HashSet, VecDeque};

use git2::Oid;
use shortlist_core::hash::four_bytes;
use shortlist_core::{Commit, CommitGraph};

use super::repo::Repo;

/// A fingerprint has this many hexadecimal digits, which is enough to keep a project's commits apart.
const FINGERPRINT_DIGITS: usize = 12;
/// `HEAD` and its two parents come first, and one of them is the change's tip.
const POSSIBLE_TIPS: usize = 3;
/// The files of a larger commit are not listed.
const MAX_FILES: usize = 20;

impl Repo {
    /// `HEAD` and its nearest ancestors, up to `limit` commits in all. Those that the clone lacks are left out.
    ///
    /// Near means few steps and not a late date, so a pull request's old commits come before the base's history.
    /// A diff takes time, so files are listed only for the change's tip and for the `sought` fingerprints.
    pub fn ancestors(&self, limit: usize, sought: &HashSet<&str>) -> CommitGraph {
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
            let fingerprint = fingerprint(&commit);
            let needs_files = commits.len() < POSSIBLE_TIPS || sought.contains(fingerprint.as_str());
            commits.push(Commit {
                id: id.to_string(),
                files: if needs_files { self.files_of(&commit).unwrap_or_default() } else { Vec::new() },
                fingerprint,
                parents: commit.parent_ids().map(|parent| parent.to_string()).collect(),
            });
        }
        CommitGraph::new(commits)
    }

    fn files_of(&self, commit: &git2::Commit<'_>) -> Option<Vec<u32>> {
        if commit.parent_count() != 1 {
            return None;
        }
        let diff = self.diff_trees(commit.parent(0).ok()?.tree_id(), commit.tree_id(), None).ok()?;
        if diff.deltas().len() > MAX_FILES {
            return None;
        }
        // A file's name alone still matches after a rebase over a move of its folder.
        let names = diff.deltas().filter_map(|delta| delta.new_file().path()?.file_name());
        Some(names.map(|name| u32::from_le_bytes(four_bytes(name.as_encoded_bytes()))).collect())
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
