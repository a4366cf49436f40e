//! A simulated repository whose commits know which faults they hold, and where they came from.

use std::collections::{BTreeSet, VecDeque};

use shortlist_core::{Commit, CommitGraph};

/// What one commit does to the code. Faults are known by number, and one that is fixed never comes back.
#[derive(Clone, Default)]
pub struct Patch {
    pub adds: BTreeSet<usize>,
    pub fixes: BTreeSet<usize>,
    /// The commits that this one is a rewritten version of.
    pub rewrites: BTreeSet<usize>,
}

#[derive(Default)]
pub struct Repository {
    commits: Vec<(Vec<usize>, usize, Patch)>,
}

impl Repository {
    pub fn commit(&mut self, parents: &[usize], patch: Patch) -> usize {
        self.commits.push((parents.to_vec(), self.commits.len(), patch));
        self.commits.len() - 1
    }

    /// A rebase or an amend. The copy keeps the fingerprint, and does `more` too.
    pub fn copy(&mut self, original: usize, parent: usize, more: Patch) -> usize {
        let (_, fingerprint, mut patch) = self.commits[original].clone();
        patch.adds.extend(more.adds);
        patch.fixes.extend(more.fixes);
        patch.rewrites.insert(original);
        self.commits.push((vec![parent], fingerprint, patch));
        self.commits.len() - 1
    }

    /// One new commit that does what all of these did, and shows no sign of them.
    pub fn squash(&mut self, commits: &[usize], parent: usize) -> usize {
        let mut patch = Patch::default();
        for commit in commits {
            patch.adds.extend(&self.commits[*commit].2.adds);
            patch.fixes.extend(&self.commits[*commit].2.fixes);
        }
        self.commit(&[parent], patch)
    }

    pub fn parent(&self, commit: usize) -> usize {
        self.commits[commit].0[0]
    }

    /// The commit and its ancestors, nearest first.
    pub fn past(&self, head: usize) -> Vec<usize> {
        let mut past = Vec::new();
        let mut to_visit = VecDeque::from([head]);
        while let Some(commit) = to_visit.pop_front() {
            if !past.contains(&commit) {
                past.push(commit);
                to_visit.extend(&self.commits[commit].0);
            }
        }
        past
    }

    /// The commits in its past, and all that those were rewritten from.
    pub fn origins(&self, head: usize) -> BTreeSet<usize> {
        let past = self.past(head);
        past.iter().flat_map(|commit| &self.commits[*commit].2.rewrites).chain(&past).copied().collect()
    }

    pub fn faults(&self, head: usize) -> BTreeSet<usize> {
        let patches: Vec<&Patch> =
            self.past(head).into_iter().map(|commit| &self.commits[commit].2).collect();
        let added = patches.iter().flat_map(|patch| &patch.adds).copied();
        added.filter(|fault| !patches.iter().any(|patch| patch.fixes.contains(fault))).collect()
    }

    pub fn graph(&self, head: usize) -> CommitGraph {
        let commit = |number: usize| {
            let (parents, fingerprint, _) = &self.commits[number];
            let parents = parents.iter().map(usize::to_string).collect();
            Commit {
                id: number.to_string(),
                fingerprint: format!("f{fingerprint}"),
                files: Vec::new(),
                parents,
            }
        };
        CommitGraph::new(self.past(head).into_iter().map(commit).collect())
    }
}
