//! Fetches as much of a shallow clone's past as it takes to find the change.

use std::time::Instant;

use anyhow::Result;
use shortlist_console::note;
use shortlist_datasets::git::Repo;
use shortlist_project::JobContext;

use crate::git_program::Git;
use crate::secrets::redact;

/// If it fails, the base stays unknown and everything runs.
pub fn to_find_change(git: &Git, context: &JobContext) {
    let target = context.target.as_ref().filter(|_| context.change.is_err() && Instant::now() < git.deadline);
    if let Some(Err(cause)) = target.map(|target| until_merge_base(git, target)) {
        note!("cannot deepen this clone: {}", redact(&format!("{cause:#}")));
    }
}

/// `target` is a branch, a commit, or an expression such as `HEAD^`.
fn until_merge_base(git: &Git, target: &str) -> Result<()> {
    let open = || Repo::discover(&git.checkout);
    let (repo, name) = (open()?, target.strip_prefix("origin/").unwrap_or(target));
    let Some(head) = repo.head().filter(|_| repo.is_shallow() && !name.starts_with('-')) else {
        return Ok(());
    };
    let is_commit = name.len() >= 40 && name.chars().all(|c| c.is_ascii_hexdigit());
    let wanted = match name.contains(['^', '~']) {
        true => None,
        false if is_commit => Some(name.to_owned()),
        false => Some(format!("+refs/heads/{name}:refs/remotes/origin/{name}")),
    };
    for depth in ["--depth=32", "--depth=1024", "--unshallow"] {
        let repo = open()?;
        if repo.has_merge_base(target) || !repo.is_shallow() {
            break;
        }
        let fetch =
            |own: &[&str]| git.fetch(&[&[depth, "origin"], own, &Vec::from_iter(wanted.as_deref())].concat());
        // The remote lacks a merge that was made here, but then the clone has what it merged.
        fetch(&[&head])
            .or_else(|_| fetch(&Vec::from_iter(repo.head_parents().iter().map(String::as_str))))?;
    }
    Ok(())
}
