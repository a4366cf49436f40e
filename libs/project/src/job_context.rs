//! Which change, on which branch, for which event. `record` and `select` find these the same way.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;
use shortlist_core::{Change, Event};
use shortlist_datasets::Origin;
use shortlist_datasets::git::patch::read_patch;
use shortlist_datasets::git::{DiffScope, GitChange, Repo};
use shortlist_datasets::tables::lists::read_changed;

use crate::ci::{CiJob, Environment, plain_branch};
use crate::project::{Project, is_in_data_folder};

/// Starts the name of each variant on a laptop.
pub const LOCAL_VARIANT: &str = "local";

/// The default branch where it is known, and the names that it usually has.
pub fn default_branches(default_branch: Option<String>) -> Vec<String> {
    default_branch.into_iter().chain(["main", "master"].map(str::to_owned)).collect()
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct ChangeArgs {
    /// Take the change from the merge base with this revision [default: the target or default branch]
    #[arg(long, value_name = "REV", conflicts_with_all = ["diff", "changed"])]
    pub base: Option<String>,
    /// Take the change from this output of `git diff`
    #[arg(long, value_name = "FILE", conflicts_with = "changed")]
    pub diff: Option<PathBuf>,
    /// Take the change from this list of paths, or table with a `path` column
    #[arg(long, value_name = "FILE")]
    pub changed: Option<PathBuf>,
    /// The branch, or pr/NUMBER [default: from CI's variables, else from git]
    #[arg(long, value_name = "NAME")]
    pub branch: Option<String>,
    /// The suite, where a project has several, each with its own history [default: the one whose root holds this folder]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub suite: Option<String>,
    /// The leg of a build matrix that this job is, such as py3.12-linux
    #[arg(long, value_name = "NAME")]
    pub variant: Option<String>,
}

impl ChangeArgs {
    pub fn names_a_change(&self) -> bool {
        self.base.is_some() || self.diff.is_some() || self.changed.is_some()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Selecting,
    Recording,
    /// Selecting for the working tree, and keeping the result on this machine.
    Local,
}

#[derive(Clone)]
pub struct JobContext {
    pub ci: CiJob,
    pub is_local: bool,
    pub variant: Option<String>,
    pub branch: Option<String>,
    pub protected: bool,
    pub commit: Option<String>,
    /// What git was asked to compare with.
    pub target: Option<String>,
    /// Or why it is unknown.
    pub change: Result<GitChange, String>,
}

impl JobContext {
    /// Fails only for a file that the user named. Anything else that is unknown is left so.
    pub fn find(
        args: &ChangeArgs,
        project: &Project,
        environment: &Environment,
        purpose: Mode,
    ) -> Result<Self> {
        let ci = CiJob::detect(environment);
        let repo = project.repo();
        let named = args.branch.as_deref().map(plain_branch).filter(|name| !name.is_empty());
        // `git rev-parse --abbrev-ref HEAD` prints this when no branch is checked out.
        let branch = named.or(ci.branch.clone()).or_else(|| repo?.branch()).filter(|name| name != "HEAD");
        let default_branches =
            default_branches(ci.default_branch.clone().or_else(|| repo?.remote_default_branch()));
        let on_default_branch = branch.as_ref().is_some_and(|branch| default_branches.contains(branch));
        let protected = project.config.protects(branch.as_deref(), &default_branches);
        let mut target = None;
        let change = if let Some(path) = &args.diff {
            Ok(read_patch(path)?)
        } else if let Some(path) = &args.changed {
            let change = read_changed(path, project.repo_root())?;
            let submodules = repo.and_then(|repo| repo.submodules().ok()).unwrap_or_default();
            let submodule =
                submodules.into_iter().find(|submodule| change.paths().contains(&submodule.as_str()));
            Ok(GitChange { change, submodule, ..GitChange::default() })
        } else {
            project.repo.as_ref().map_err(String::clone).and_then(|repo| {
                let target = target.insert(match &args.base {
                    Some(base) => base.clone(),
                    None if purpose == Mode::Local => local_target(repo, &default_branches),
                    None => {
                        usual_target(repo, &ci, &default_branches, on_default_branch || protected, purpose)?
                    }
                });
                let extent = match purpose {
                    Mode::Local => DiffScope::Untracked,
                    _ if ci.in_ci => DiffScope::Committed,
                    _ => DiffScope::Tracked,
                };
                let mut found = repo.change_since(target, extent).map_err(|cause| cause.to_string())?;
                if purpose == Mode::Local {
                    let files = found.change.files().iter().filter(|file| !is_in_data_folder(&file.path));
                    found.change = Change::new(files.cloned().collect());
                }
                Ok(found)
            })
        };
        let is_local = purpose == Mode::Local;
        let variant = match args.variant.as_deref().filter(|name| !name.is_empty()) {
            // This machine's durations are its own.
            Some(name) if is_local => Some(format!("{LOCAL_VARIANT} {name}")),
            None if is_local => Some(LOCAL_VARIANT.to_owned()),
            named => named.map(str::to_owned),
        };
        Ok(Self {
            ci,
            is_local,
            variant,
            branch,
            protected,
            commit: repo.and_then(Repo::head),
            target,
            change,
        })
    }

    pub fn pull_request(&self) -> Option<u64> {
        self.branch.as_ref()?.strip_prefix("pr/")?.parse().ok()
    }

    /// Whose records this job writes.
    pub fn origin(&self) -> Origin {
        self.ci.fork.map_or(Origin::Team, Origin::Fork)
    }

    /// A push to the default branch has a change to learn from, though none to select by.
    pub fn for_recording(
        &self,
        args: &ChangeArgs,
        project: &Project,
        environment: &Environment,
    ) -> Result<Self> {
        let change = match &self.change {
            Err(_) if !self.is_local => Self::find(args, project, environment, Mode::Recording)?.change,
            found => found.clone(),
        };
        Ok(Self { change, ..self.clone() })
    }
}

/// On the default branch, the work is what has not been pushed.
fn local_target(repo: &Repo, default_branches: &[String]) -> String {
    default_branches.iter().find_map(|trunk| repo.branch_revision(trunk)).unwrap_or("HEAD".to_owned())
}

/// What to diff against when the user did not say.
fn usual_target(
    repo: &Repo,
    ci: &CiJob,
    default_branches: &[String],
    long_lived: bool,
    purpose: Mode,
) -> Result<String, String> {
    let unknown = |cause: &str| Err(format!("{cause}; pass --base"));
    match (ci.event, &ci.target) {
        (Event::Tag | Event::Schedule, _) => unknown("a tag or a scheduled run has no base"),
        (_, Some(target)) => Ok(repo.branch_revision(target).unwrap_or(target.clone())),
        (Event::PullRequest | Event::MergeQueue, None) => unknown("CI does not name the target branch"),
        (Event::Push, None) if long_lived && repo.head_is_first_commit() => {
            Err("this is the first commit".to_owned())
        }
        // Good enough to learn from. To select by, it would lose the changes of a cancelled run.
        (Event::Push, None) if long_lived && purpose == Mode::Recording => {
            Ok(ci.before.clone().unwrap_or("HEAD^".into()))
        }
        (Event::Push, None) if long_lived => unknown("this branch has no other to be compared with"),
        (Event::Push, None) => {
            let found = default_branches.iter().find_map(|trunk| repo.branch_revision(trunk));
            Ok(found.unwrap_or_else(|| format!("origin/{}", default_branches[0])))
        }
    }
}
