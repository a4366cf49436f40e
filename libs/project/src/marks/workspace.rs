//! Reads and writes one job's marks in its history.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::Result;
use shortlist_core::wording::short_commit;
use shortlist_core::{Event, Shard};
use shortlist_datasets::files::{files_below, remove_file};
use shortlist_datasets::mark::{self, BranchMarks, Mark, MarkedJob};

use super::branch::{Branch, needs_full_run};
use super::commits;
use super::jobs::Role;
use crate::job_context::JobContext;
use crate::model::files::{read_lazy_model, read_refreshed};
use crate::project::Project;

/// The marks on a job's branch, as that job finds them.
pub struct JobMarks<'a> {
    project: &'a Project,
    context: &'a JobContext,
    branch: &'a str,
    job: MarkedJob,
}

impl<'a> JobMarks<'a> {
    /// Gives `None` in local mode, and where everything runs in any case.
    pub fn of(project: &'a Project, context: &'a JobContext, shard: Option<Shard>) -> Option<Self> {
        if context.is_local || context.protected || context.ci.event == Event::Tag {
            return None;
        }
        let job = MarkedJob {
            suite: project.suite.clone(),
            run: context.ci.run.clone(),
            attempt: context.ci.attempt.unwrap_or(1),
            name: context.ci.job.clone(),
            id: context.ci.job_id,
            variant: context.variant.clone(),
            shard,
            commit: context.commit.clone(),
        };
        Some(Self { project, context, branch: context.branch.as_deref()?, job })
    }

    /// Says in words why this job must run everything, if a job on its branch is lost.
    pub fn lost_job(&self, role: Role) -> Option<String> {
        let (branch, started_here) = match self.read() {
            Ok(read) => read,
            Err(cause) => return Some(format!("the marks of earlier jobs cannot be read: {cause}")),
        };
        let open = branch.lost_for(&self.job, role, &started_here);
        let (id, mark) = open.into_iter().rfind(|(_, mark)| needs_full_run(*mark))?;
        let name = self.branch;
        Some(match mark {
            Some(mark) => {
                format!(
                    "{} started on {name} and was stopped or has left no record, and no full run has followed",
                    describe(&mark.job)
                )
            }
            None => format!("the mark {id} of a job on {name} is damaged, and no full run has followed"),
        })
    }

    /// The stored names of the tests that this job must run, because jobs that had selected them were stopped.
    pub fn tests_to_repeat(&self, role: Role) -> HashSet<String> {
        // Where the marks cannot be read, `lost_job` makes everything run.
        let Ok((branch, started_here)) = self.read() else { return HashSet::new() };
        let open = branch.lost_for(&self.job, role, &started_here);
        open.into_iter().filter_map(|(_, mark)| mark).flat_map(Mark::tests_to_repeat).cloned().collect()
    }

    /// The mark of this job's start, and the ids of the open marks that it would make up for by running their tests.
    pub fn start(&self) -> Result<(Mark, Vec<String>)> {
        let (branch, started_here) = self.read()?;
        let mut lost = branch.lost_for(&self.job, Role::RunsTests, &started_here);
        let mut start = Mark { job: self.job.clone(), ..Mark::default() };
        if let Some(repo) = self.project.repo() {
            lost.retain(|(_, mark)| mark.is_none_or(|mark| commits::follows(repo, &self.job, mark)));
            start.merged = commits::merged_commits(repo);
            start.earlier_commits =
                commits::earlier_commits(repo, branch.commits().chain(&self.context.ci.before));
        }
        Ok((start, lost.into_iter().map(|(id, _)| id.to_owned()).collect()))
    }

    /// The store's folder for this job's marks.
    pub fn folder_in_store(&self) -> String {
        self.context.origin().qualify(&mark::stored_folder(self.branch))
    }

    /// Writes one of this job's marks to its history, from which the next push takes it.
    pub fn write(&self, id: &str, mark: &Mark) -> Result<()> {
        let folder = self.own_folder();
        self.project.ensure_data_dir(&folder)?;
        mark.write(&folder.join(mark.file_name(id)))?;
        if mark.end.is_some() {
            remove_file(&folder.join(Mark::default().file_name(id)))?;
        }
        Ok(())
    }

    /// Deletes the branch's marks that the model has made obsolete. A history without a store has no other clean-up.
    pub fn remove_obsolete(&self) -> Result<()> {
        let mut marks = BranchMarks::new();
        for folder in [self.own_folder(), self.pulled_folder()] {
            mark::read_folder(&folder, &mut marks)?;
        }
        let branch = Branch::new(marks, self.is_ingested());
        let obsolete = branch.obsolete();
        for path in files_below(&self.own_folder())? {
            let id = path.file_name().and_then(|name| mark::id_in(name.to_str()?));
            if id.is_some_and(|id| obsolete.contains(id)) {
                remove_file(&path)?;
            }
        }
        Ok(())
    }

    /// Gives all the branch's marks, and those that jobs in this workspace left.
    fn read(&self) -> Result<(Branch, BranchMarks)> {
        let mut own = BranchMarks::new();
        mark::read_folder(&self.own_folder(), &mut own)?;
        let mut marks = own.clone();
        mark::read_folder(&self.pulled_folder(), &mut marks)?;
        let mut files = HashSet::new();
        if !marks.is_empty() {
            let records = self.context.origin().record_folder(self.project.history()).list()?;
            files.extend(records.into_iter().map(|record| record.id));
        }
        let is_ingested = self.is_ingested();
        Ok((Branch::new(marks, |id| files.contains(id) || is_ingested(id)), own))
    }

    /// Says whether the model has ingested a record. The model is opened at the first question.
    fn is_ingested(&self) -> impl Fn(&str) -> bool {
        let model = LazyLock::new(|| {
            let path = self.project.model_path();
            read_refreshed(&path, |_| false).ok()?.or_else(|| read_lazy_model(&path, "", |_| false).ok())
        });
        move |id| {
            let id = self.context.origin().qualify(id);
            model.as_ref().is_some_and(|model| matches!(model.ingested.contains_id(&id), Ok(true)))
        }
    }

    fn own_folder(&self) -> PathBuf {
        self.context.own_history(self.project).join(mark::own_folder(self.branch))
    }

    fn pulled_folder(&self) -> PathBuf {
        self.project.history().join(self.folder_in_store())
    }
}

fn describe(job: &MarkedJob) -> String {
    let mut words = job.name.as_ref().map_or("a job".to_owned(), |name| format!("the job `{name}`"));
    if let Some(run) = &job.run {
        words += &format!(" of run {run}");
    }
    if let Some(commit) = &job.commit {
        words += &format!(" for commit {}", short_commit(commit));
    }
    words
}
