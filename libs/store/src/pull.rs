//! `shortlist pull`: the model, and the records that it does not know.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use shortlist_codec::envelope;
use shortlist_console::note;
use shortlist_datasets::files::{remove_file, write_atomically};
use shortlist_datasets::{Index, Origin, RecordFolder, layout};
use shortlist_models::LazyModel;
use shortlist_project::ci::{Environment, github_output};
use shortlist_project::config::StoreConfig;
use shortlist_project::model::files::{previous_model, refreshed_model};
use shortlist_project::{JobContext, JobOptions, Mode, Project};

use crate::client::StoreClient;
use crate::contents::{check_not_emptied, describe_files, records_among};
use crate::git_program::Git;
use crate::store::Store;
use crate::{archives, coverage, deepen};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PullScope {
    Everything,
    ForRefreshing,
    /// With `keeps_model`, the job selects by a model of its own choice.
    ForSelecting {
        strict: bool,
        keeps_model: bool,
    },
}

struct Wanted {
    history: PathBuf,
    /// Where the store's model goes, if it is wanted.
    model: Option<PathBuf>,
    /// The store's folders to look in.
    folders: Vec<String>,
    skips_ingested: bool,
    store_config: StoreConfig,
}

impl StoreClient {
    pub fn pull(
        &self,
        scope: PullScope,
        job: &JobOptions,
        project: &Project,
        environment: &Environment,
    ) -> Result<()> {
        let context = JobContext::find(job, project, environment, Mode::Recording)?;
        let forks = match project.suites.store_config.trust_forks {
            true => Some(layout::FORKS.to_owned()),
            false => context.pull_request().map(|number| Origin::Fork(number).folder() + layout::RECORDS),
        };
        let wanted = Wanted {
            history: project.history().to_owned(),
            model: (!matches!(scope, PullScope::ForSelecting { keeps_model: true, .. }))
                .then(|| project.model_path()),
            folders: [layout::RECORDS.to_owned()].into_iter().chain(forks).collect(),
            store_config: self.store_config.clone(),
            skips_ingested: matches!(
                scope,
                PullScope::ForRefreshing | PullScope::ForSelecting { keeps_model: false, .. }
            ),
        };
        // Written first, so that a pull which is killed leaves it too.
        let mark = project.failed_pull_mark();
        project.ensure_data_dir(&mark)?;
        write_atomically(
            &mark,
            b"The last `shortlist pull` did not finish, so everything runs until one does.\n",
        )?;
        let deadline = self.deadline();
        match self.call(deadline, move |store| wanted.fetch(store)) {
            Ok(summary) => {
                std::fs::remove_file(&mark)
                    .or_else(|cause| if mark.exists() { Err(cause) } else { Ok(()) })
                    .with_context(|| mark.display().to_string())?;
                note!("pulled {summary}");
            }
            Err(cause) if matches!(scope, PullScope::ForSelecting { strict: false, .. }) => {
                github_output::warn(
                    environment,
                    &format!("the store is away, so everything will run: {cause}"),
                );
            }
            Err(cause) => return Err(cause.context("the store is away")),
        }
        if matches!(scope, PullScope::ForSelecting { .. }) && !environment.is_local() {
            deepen::to_find_change(&Git { checkout: self.checkout.clone(), deadline }, &context);
        }
        Ok(())
    }
}

impl Wanted {
    /// Says what came.
    fn fetch(&self, store: &mut dyn Store) -> Result<String> {
        // The model first: a record that comes later is then listed, and one that came earlier is in it or listed.
        let model = store.model(layout::MODEL)?;
        if model.is_none() {
            check_not_emptied(&self.history)?;
        }
        if self.store_config.keep_history.is_some() {
            self.drop_expired(
                &model
                    .as_deref()
                    .and_then(|bytes| LazyModel::open(bytes, |_| true).ok())
                    .unwrap_or_else(LazyModel::empty),
            )?;
        }
        let refreshed = self.refreshed(store, model.as_deref())?;
        let newest = refreshed.as_deref().or(model.as_deref());
        // A record that a damaged model cannot vouch for is fetched. The job then finds the damage, and runs everything.
        let known = newest
            .and_then(|bytes| LazyModel::open(bytes, |_| false).ok())
            .unwrap_or_else(LazyModel::empty)
            .ingested;
        let listed =
            self.folders.iter().map(|folder| store.list(folder)).collect::<Result<Vec<_>>>()?.concat();
        let mut archives = 0;
        for archive in
            archives::among(&listed).iter().filter(|archive| !self.skips_ingested || archive.lacks_model)
        {
            archives += usize::from(archive.fetch(store, &self.history)?);
        }
        let archived = match self.skips_ingested {
            true => Index::new(),
            false => {
                RecordFolder::new(&self.history).archived_since(Timestamp::UNIX_EPOCH).unwrap_or_default()
            }
        };
        let mut seen = BTreeSet::new();
        let new = records_among(listed).into_iter().filter(|(origin, id, _)| {
            let own_id = origin.qualify(id);
            let is_spare = self.skips_ingested && matches!(known.contains_id(&own_id), Ok(true))
                || archived.get(&own_id).is_some_and(|time| matches!(known.covers(&own_id, *time), Ok(true)));
            !is_spare && !place(&self.history, *origin, id).exists() && seen.insert(own_id)
        });
        let paths: Vec<String> = new.map(|(.., path)| path).collect();
        store.get(&paths, &mut |path, bytes| {
            let (origin, id) =
                Origin::of_path(path).context("the store gave a path that was not asked for")?;
            Ok(write_atomically(&place(&self.history, origin, id), bytes)?)
        })?;
        coverage::fetch(store, &self.history)?;
        let records = describe_files(paths.len(), archives);
        let Some(model) = model else { return Ok(format!("{records}; the store has no model yet")) };
        write_atomically(&self.history.join(layout::HAD_MODEL), b"")?;
        let Some(path) = &self.model else { return Ok(records) };
        if let Some(previous) =
            (!self.skips_ingested).then(|| store.model(layout::PREVIOUS_MODEL)).transpose()?.flatten()
        {
            write_atomically(&previous_model(path), &previous)?;
        }
        write_atomically(path, &model)?;
        match &refreshed {
            Some(bytes) => write_atomically(&refreshed_model(path), bytes)?,
            None => remove_file(&refreshed_model(path))?,
        }
        Ok(format!("the {}model and {records}", if refreshed.is_some() { "refreshed " } else { "" }))
    }

    /// None unless it is whole, and made from this very model.
    fn refreshed(&self, store: &mut dyn Store, model: Option<&[u8]>) -> Result<Option<Vec<u8>>> {
        let Some(stamp) = model.and_then(envelope::stamp).filter(|_| self.skips_ingested) else {
            return Ok(None);
        };
        let is_current =
            |bytes: &Vec<u8>| LazyModel::open(bytes, |_| false).is_ok_and(|own| own.is_refreshed_from(stamp));
        Ok(store.model(layout::REFRESHED_MODEL)?.filter(is_current))
    }

    /// Only a workspace that is kept has any.
    fn drop_expired(&self, model: &LazyModel) -> Result<()> {
        let horizon = self.store_config.horizon(model.newest_run().unwrap_or_default());
        for stored in RecordFolder::new(&self.history)
            .list()?
            .iter()
            .filter(|stored| matches!(model.ingested.contains_id(&stored.id), Ok(false)))
        {
            // Only a whole reading checks the date, so the header serves just to skip the recent records quickly.
            if stored.read_header().is_ok_and(|header| header.time < horizon)
                && stored.read().is_ok_and(|record| record.time < horizon)
            {
                remove_file(&stored.path)?;
            }
        }
        Ok(())
    }
}

fn place(history: &Path, origin: Origin, id: &str) -> PathBuf {
    origin.record_folder(history).path_of_id(id)
}
