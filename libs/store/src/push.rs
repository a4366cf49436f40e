//! `shortlist push`: the records that the store lacks and, from the nightly job, the model.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use shortlist_codec::envelope;
use shortlist_console::note;
use shortlist_core::Event;
use shortlist_core::wording::count;
use shortlist_datasets::{Origin, layout};
use shortlist_models::Model;
use shortlist_project::ci::{Environment, github_output};
use shortlist_project::model::files::{
    check_none_lost, open_current_model, read_model, read_refreshed, stamp_of,
};
use shortlist_project::{JobContext, JobOptions, Mode, Project};

use crate::cleanup::{Cleanup, CleanupPlan};
use crate::client::StoreClient;
use crate::secrets::redact;
use crate::store::{Store, Update};
use crate::upload::{Upload, local_records};

/// Whether the history has any record of its own to send, the team's or a fork's.
pub fn has_records(history: &Path) -> Result<bool> {
    Ok(!local_records(history)?.is_empty())
}

/// What to do when the new model was trained on much less history than the store's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shrinking {
    /// Leave the store's model, and fail.
    Refuse,
    /// Replace it all the same.
    Allow,
}

/// Sends the project's model and the records that the store lacks, and removes what the store no longer needs.
pub fn push_model(client: &StoreClient, project: &Project, shrinking: Shrinking) -> Result<()> {
    let (bytes, model) = model_to_send(project)?;
    let history = project.history().to_owned();
    let allow_shrink = shrinking == Shrinking::Allow;
    let store_config = client.store_config.clone();
    let work = move |store: &mut dyn Store| {
        let stored = store.model(layout::MODEL)?;
        let earlier = match stored.as_deref().map(open_current_model).transpose() {
            Err(_) if allow_shrink => None,
            opened => opened?.flatten(),
        };
        let survey = Cleanup {
            history: &history,
            store_config: &store_config,
            model: &model,
            earlier: earlier.as_ref(),
        };
        let CleanupPlan { removed, set_aside } = survey.of(store)?;
        if let Some(earlier) = earlier.as_ref().filter(|_| !allow_shrink) {
            check_none_lost(
                earlier,
                &store_config,
                model.newest_run().unwrap_or_default(),
                model.ingested.unnamed(),
                |id| model.ingested.contains_id(id),
            )
            .context("the store's model stays")?;
        }
        let sent = Upload { history: &history, store_config: &store_config, fork: None, model: Some(&model) }
            .to(store)?;
        if !set_aside.is_empty() {
            store.add(&set_aside)?;
        }
        let previous = match stored.filter(|stored| earlier.is_some() && *stored != bytes) {
            None => store.model(layout::PREVIOUS_MODEL)?,
            replaced => replaced,
        };
        let models = previous
            .map(|bytes| (layout::PREVIOUS_MODEL, bytes))
            .into_iter()
            .chain([(layout::MODEL, bytes)])
            .collect();
        let jobs_need = |path: &str| {
            path.starts_with(layout::COVERAGE)
                || Origin::of_path(path)
                    .is_some_and(|(origin, id)| !model.ingested.contains_id(&origin.qualify(id)))
        };
        let spare = count(removed.len(), "file");
        let has_spare = !removed.is_empty();
        let tidied = match store.update(Update { models, removed, jobs_need: &jobs_need })? {
            Ok(()) if has_spare => format!("; removed {spare} that the store no longer needs"),
            Ok(()) => String::new(),
            Err(cause) => {
                format!("; what the store no longer needs was NOT removed: {}", redact(&format!("{cause:#}")))
            }
        };
        Ok((sent, tidied))
    };
    let (sent, tidied) = client.call(client.deadline(), work).context("the model was not sent")?;
    note!("pushed the model and {}{tidied}", sent.files);
    sent.check()
}

/// The model decides what every job skips, so it must come from code that has been reviewed.
pub fn check_may_write_model(project: &Project, environment: &Environment) -> Result<()> {
    let JobContext { ci, protected, .. } =
        JobContext::find(&JobOptions::default(), project, environment, Mode::Selecting)?;
    ensure!(
        environment.is_local()
            || ci.fork.is_none() && (ci.event == Event::Schedule || ci.event == Event::Push && protected),
        "only the nightly job, or another on a schedule or on a protected branch, may write or refresh the model"
    );
    Ok(())
}

fn model_to_send(project: &Project) -> Result<(Vec<u8>, Model)> {
    let path = project.model_path();
    ensure!(
        path.exists(),
        "there is no model at {}; `shortlist-trainer train` writes one",
        project.display(&path)
    );
    let read = || {
        let bytes = std::fs::read(&path)?;
        let model = Model::from_bytes(&bytes)?;
        anyhow::Ok((bytes, model))
    };
    read().with_context(|| project.display(&path))
}

impl StoreClient {
    /// A pull would write over a model that was trained here.
    pub fn check_model_was_pushed(&self, path: &Path, shown: &str) -> Result<()> {
        let is_unrefreshed = matches!(read_refreshed(path, |_| false), Ok(None));
        let Some(Ok(own)) = is_unrefreshed.then(|| read_model(path, shown, |_| true)) else { return Ok(()) };
        let stored =
            self.call(self.deadline(), |store| store.model(layout::MODEL)).context("the store is away")?;
        let is_newer = |bytes: &[u8]| {
            Model::from_bytes(bytes).is_ok_and(|stored| stored.newest_run() > own.newest_run())
        };
        ensure!(
            stored.is_some_and(|bytes| envelope::stamp(&bytes) == stamp_of(path) || is_newer(&bytes)),
            "{shown} is not the store's model; send it first with `shortlist push --model`, or delete it"
        );
        Ok(())
    }

    pub fn push_refreshed(&self, bytes: Vec<u8>) -> Result<()> {
        self.call(self.deadline(), move |store| store.put_refreshed(bytes))
    }

    /// Unless `strict`, a store that is away does not fail the job.
    pub fn push(
        &self,
        history: PathBuf,
        fork: Option<u64>,
        strict: bool,
        environment: &Environment,
    ) -> Result<()> {
        let (kept_in, store_config) = (history.display().to_string(), self.store_config.clone());
        let sent = self.call(self.deadline(), move |store| {
            Upload { history: &history, store_config: &store_config, fork, model: None }.to(store)
        });
        let sent =
            sent.with_context(|| format!("this job's records were NOT sent, and are only in {kept_in}"));
        match sent.inspect(|sent| note!("pushed {}", sent.files)).and_then(|sent| sent.check()) {
            Err(cause) if !strict && fork.is_some() => {
                note!("as is usual for a fork, {cause:#}");
                Ok(())
            }
            Err(cause) if !strict => {
                github_output::warn(environment, &format!("{cause:#}"));
                Ok(())
            }
            result => result,
        }
    }
}
