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
use shortlist_project::config::StoreConfig;
use shortlist_project::model::files::{
    check_none_lost, open_current_model, read_model, read_refreshed, stamp_of,
};
use shortlist_project::{JobContext, JobOptions, Mode, Project};

use crate::cleanup::{Cleanup, CleanupPlan};
use crate::client::{StoreClient, UNREACHABLE};
use crate::marks::is_mark;
use crate::secrets::redact;
use crate::store::{Store, Update};
use crate::upload::{Upload, Uploaded, local_records};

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
    let push = ModelPush {
        history: project.history().to_owned(),
        store_config: client.store_config.clone(),
        bytes,
        model,
        shrinking,
    };
    let (uploaded, removal) =
        client.call(client.deadline(), move |store| push.run(store)).context("the model was not sent")?;
    note!("pushed the model and {}{removal}", uploaded.summary);
    uploaded.check()
}

/// The part of `push --model` that talks to the store. It owns its data, because it runs on another thread.
struct ModelPush {
    history: PathBuf,
    store_config: StoreConfig,
    /// The file that `model` was read from.
    bytes: Vec<u8>,
    model: Model,
    shrinking: Shrinking,
}

impl ModelPush {
    /// Gives what was uploaded, and the end of a sentence that says what was removed.
    fn run(self, store: &mut dyn Store) -> Result<(Uploaded, String)> {
        let history = &self.history;
        let store_config = &self.store_config;
        let model = &self.model;
        let stored_bytes = store.model(layout::MODEL)?;
        let stored_model = match stored_bytes.as_deref().map(open_current_model) {
            Some(Ok(opened)) => opened,
            Some(Err(cause)) if self.shrinking == Shrinking::Refuse => return Err(cause),
            Some(Err(_)) | None => None,
        };
        let cleanup = Cleanup { history, store_config, model, stored_model: stored_model.as_ref() };
        let CleanupPlan { removed, set_aside } = cleanup.plan(store)?;
        if self.shrinking == Shrinking::Refuse
            && let Some(stored_model) = &stored_model
        {
            let newest = model.newest_run().unwrap_or_default();
            let is_ingested = |id: &str| model.ingested.contains_id(id);
            check_none_lost(stored_model, store_config, newest, model.ingested.unnamed(), is_ingested)
                .context("the store's model stays")?;
        }
        let uploaded = Upload { history, store_config, fork: None, model: Some(model) }.run(store)?;
        if !set_aside.is_empty() {
            store.add(&set_aside)?;
        }

        // A damaged model, or the same one sent again, must not replace the previous model.
        let previous = match stored_bytes {
            Some(bytes) if stored_model.is_some() && bytes != self.bytes => Some(bytes),
            _ => store.model(layout::PREVIOUS_MODEL)?,
        };
        let mut models = Vec::new();
        if let Some(bytes) = previous {
            models.push((layout::PREVIOUS_MODEL, bytes));
        }
        models.push((layout::MODEL, self.bytes));
        let jobs_need = |path: &str| {
            path.starts_with(layout::COVERAGE)
                || is_mark(path)
                || Origin::of_path(path)
                    .is_some_and(|(origin, id)| !model.ingested.contains_id(&origin.qualify(id)))
        };
        let removed_files = removed.len();
        let removal = match store.update(Update { models, removed, jobs_need: &jobs_need })? {
            Ok(()) if removed_files == 0 => String::new(),
            Ok(()) => format!("; removed {} that the store no longer needs", count(removed_files, "file")),
            Err(cause) => {
                format!("; what the store no longer needs was NOT removed: {}", redact(&format!("{cause:#}")))
            }
        };
        Ok((uploaded, removal))
    }
}

/// Fails in a CI job whose code may not have been reviewed, because the model decides what every job skips.
pub fn check_may_write_model(project: &Project, environment: &Environment) -> Result<()> {
    let JobContext { ci, protected, .. } =
        JobContext::find(&JobOptions::default(), project, environment, Mode::Selecting)?;
    let is_reviewed = ci.event == Event::Schedule || (ci.event == Event::Push && protected);
    ensure!(
        environment.is_local() || (ci.fork.is_none() && is_reviewed),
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
    /// Fails if a pull would overwrite a model that was trained here. `shown` names its path in the message.
    pub fn check_model_was_pushed(&self, path: &Path, shown: &str) -> Result<()> {
        if !matches!(read_refreshed(path, |_| false), Ok(None)) {
            return Ok(());
        }
        let Ok(own) = read_model(path, shown, |_| true) else { return Ok(()) };
        let stored = self.call(self.deadline(), |store| store.model(layout::MODEL)).context(UNREACHABLE)?;
        let is_newer = |bytes: &[u8]| {
            Model::from_bytes(bytes).is_ok_and(|stored| stored.newest_run() > own.newest_run())
        };
        ensure!(
            stored.is_some_and(|bytes| envelope::stamp(&bytes) == stamp_of(path) || is_newer(&bytes)),
            "{shown} is not the store's model; send it first with `shortlist push --model`, or delete it"
        );
        Ok(())
    }

    /// Replaces the store's refreshed model with these bytes.
    pub fn push_refreshed(&self, bytes: Vec<u8>) -> Result<()> {
        self.call(self.deadline(), move |store| store.put_refreshed(bytes))
    }

    /// Sends the history's records that the store lacks. With `fork`, they are filed under that pull request.
    ///
    /// Unless `strict` is set, a failure is only reported and does not fail the job.
    pub fn push(
        &self,
        history: PathBuf,
        fork: Option<u64>,
        strict: bool,
        environment: &Environment,
    ) -> Result<()> {
        let shown = history.display().to_string();
        let store_config = self.store_config.clone();
        let uploaded = self.call(self.deadline(), move |store| {
            Upload { history: &history, store_config: &store_config, fork, model: None }.run(store)
        });
        let outcome = match uploaded {
            Ok(uploaded) => {
                note!("pushed {}", uploaded.summary);
                uploaded.check()
            }
            Err(cause) => {
                Err(cause.context(format!("this job's records were NOT sent, and are only in {shown}")))
            }
        };
        match outcome {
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
