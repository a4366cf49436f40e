//! Tells a developer's run from a CI job that lacks CI's variables. Both are in local mode.

use std::io::IsTerminal;

use shortlist_core::file_kind::{self, Kind};
use shortlist_core::paths;
use shortlist_datasets::git::Repo;

use crate::config;
use crate::job_context::JobContext;
use crate::project::Project;

/// Whether a developer can have started the job. That of a tag, of a merge queue or of a named run is never one's.
pub fn may_be_developers_run(job: &JobContext) -> bool {
    job.is_local && job.ci.is_for_a_change() && job.ci.run.is_none()
}

/// Whether something shows that a developer started the job: a terminal, or work that is not committed.
pub fn is_developers_run(job: &JobContext, project: &Project) -> bool {
    if !may_be_developers_run(job) {
        return false;
    }
    // A job in a container may have a terminal too, and its run of merged code is the one that must be full.
    let is_merged_code = job.protected && job.change.as_ref().is_ok_and(|found| found.change.is_empty());
    if !is_merged_code && (std::io::stdin().is_terminal() || std::io::stderr().is_terminal()) {
        return true;
    }
    let (Some(repo), Ok(found)) = (project.repo(), &job.change) else { return false };
    let uncommitted = repo.uncommitted_among(&found.change.paths()).unwrap_or_default();
    uncommitted.iter().any(|path| is_written_by_hand(path, repo))
}

/// A job's earlier steps leave files too, such as updated lock files, reports and folders of installed packages.
fn is_written_by_hand(path: &str, repo: &Repo) -> bool {
    if paths::file_name(path) == config::FILE_NAME {
        return true;
    }
    let kind = file_kind::kind(path);
    if repo.head_has(path) {
        return kind != Kind::Build;
    }
    let folder = paths::folder(path);
    let is_code = kind == Kind::Source || (kind == Kind::Test && paths::has_source_extension(path));
    is_code && (folder.is_empty() || repo.head_has(folder))
}
