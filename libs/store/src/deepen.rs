//! Fetches as much of a shallow clone's past as it takes to find the change.

use std::time::Instant;

use anyhow::Result;
use shortlist_console::note;
use shortlist_datasets::git::{Repo, RevisionKind};
use shortlist_project::JobContext;

use crate::git_program::Git;
use crate::secrets::redact;

/// The depths that are tried in turn, so that a short branch costs only a small fetch.
const DEPTHS: [&str; 3] = ["--depth=32", "--depth=1024", "--unshallow"];

/// Deepens the clone if the job has a target and its change is unknown.
///
/// A failure is only noted: the change then stays unknown, and every test runs.
pub fn to_find_change(git: &Git, context: &JobContext) {
    let Some(target) = &context.target else { return };
    if context.change.is_ok() || Instant::now() >= git.deadline {
        return;
    }
    if let Err(cause) = until_merge_base(git, target) {
        note!("cannot deepen this clone: {}", redact(&format!("{cause:#}")));
    }
}

/// `target` is a branch, a commit, or an expression such as `HEAD^`.
fn until_merge_base(git: &Git, target: &str) -> Result<()> {
    let name = target.strip_prefix("origin/").unwrap_or(target);
    // git would take a leading dash for an option.
    if name.starts_with('-') {
        return Ok(());
    }
    let target_refspec = match RevisionKind::of(name) {
        RevisionKind::Relative => None,
        RevisionKind::CommitId => Some(name.to_owned()),
        RevisionKind::Branch => Some(format!("+refs/heads/{name}:refs/remotes/origin/{name}")),
    };
    for depth in DEPTHS {
        // The repository is opened anew to see what the last fetch brought.
        let repo = Repo::discover(&git.checkout)?;
        let Some(head) = repo.head() else { break };
        if !repo.is_shallow() || repo.has_merge_base(target) {
            break;
        }
        let fetch = |commits: &[String]| {
            let mut arguments = vec![depth, "origin"];
            arguments.extend(commits.iter().chain(&target_refspec).map(String::as_str));
            git.fetch(&arguments)
        };
        if fetch(&[head]).is_err() {
            // The remote lacks a merge commit that was made in this clone, but it has the parents.
            fetch(&repo.head_parents())?;
        }
    }
    Ok(())
}
