//! `shortlist pull` and `push`: the history and the model, to and from the team's store. See `docs/sharing.md`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use shortlist_core::wording::count;
use shortlist_datasets::Origin;
use shortlist_project::Project;
use shortlist_project::ci::Environment;
use shortlist_project::config::StoreConfig;

pub use crate::address::Address;

pub(crate) const MODEL: &str = "model.bin";
pub(crate) const PREVIOUS_MODEL: &str = "model.previous.bin";
pub(crate) const REFRESHED_MODEL: &str = "model.refreshed.bin";
/// An empty file that a pull leaves in the history.
pub(crate) const HAD_MODEL: &str = "store-had-model";
/// For the calls that move a whole history or a model.
pub(crate) const NIGHTLY_TIMEOUT: Duration = Duration::from_mins(30);

/// The nightly job's change to a store, in the order in which it is made.
pub(crate) struct Update<'a> {
    /// Each under its name.
    pub(crate) models: Vec<(&'static str, Vec<u8>)>,
    pub(crate) removed: BTreeSet<String>,
    /// Whether jobs need the file at a path, once they have the new model.
    pub(crate) jobs_need: &'a dyn Fn(&str) -> bool,
}

/// Whether the files went, once the model was in place. A store that may not delete still works.
pub(crate) type Removal = Result<()>;

/// Files under the paths that they have in a history. Only the models are ever replaced.
pub(crate) trait Store {
    fn model(&mut self, name: &str) -> Result<Option<Vec<u8>>>;

    /// Apart from [`Self::update`], so that this never undoes the night's work.
    fn put_refreshed(&mut self, bytes: Vec<u8>) -> Result<()>;

    fn update(&mut self, update: Update<'_>) -> Result<Removal>;

    /// The paths below a folder such as `records`.
    fn list(&mut self, folder: &str) -> Result<Vec<String>>;

    fn get(&mut self, paths: &[String], keep: &mut dyn FnMut(&str, &[u8]) -> Result<()>) -> Result<()>;

    fn one(&mut self, path: &str) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        self.get(&[path.to_owned()], &mut |_, bytes| {
            content = bytes.to_owned();
            Ok(())
        })?;
        Ok(content)
    }

    /// Each path, and the local file to put there.
    fn add(&mut self, files: &[(String, PathBuf)]) -> Result<()>;
}

/// What the user says about the store. Whatever is unset is taken from the variables and the configuration.
#[derive(Clone, Debug, Default)]
pub struct StoreOptions {
    /// The store's address.
    pub address: Option<String>,
    /// How long to wait for it.
    pub timeout: Option<Duration>,
}

/// How much a command moves, which decides how long it waits for the store.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transfer {
    /// One job's share: the model and the latest records.
    Job,
    /// A whole history, or a new model.
    Nightly,
}

impl StoreOptions {
    /// A client for the store, or None if no store is named.
    pub fn client(
        &self,
        project: &Project,
        environment: &Environment,
        transfer: Transfer,
    ) -> Result<Option<StoreClient>> {
        let address = match self.address.as_deref().or(environment.get("SHORTLIST_STORE")) {
            Some(named) => Some(Address::parse(named, &std::env::current_dir()?)?),
            None => configured_store(project)?,
        };
        let store_config = &project.suites.store_config;
        let default_timeout = match transfer {
            Transfer::Job => store_config.timeout,
            Transfer::Nightly => NIGHTLY_TIMEOUT,
        };
        Ok(address.map(|address| StoreClient {
            address,
            timeout: self.timeout.unwrap_or(default_timeout),
            checkout: project.repo_root().to_owned(),
            store_config: store_config.clone(),
        }))
    }

    /// As [`Self::client`], for a command that cannot do without a store.
    pub fn required_client(
        &self,
        project: &Project,
        environment: &Environment,
        transfer: Transfer,
    ) -> Result<StoreClient> {
        self.client(project, environment, transfer)?
            .context("no store is named: set `store` in shortlist.toml, or pass --store")
    }
}

#[derive(Clone)]
pub struct StoreClient {
    pub(crate) address: Address,
    pub(crate) timeout: Duration,
    pub(crate) checkout: PathBuf,
    pub(crate) store_config: StoreConfig,
}

impl StoreClient {
    pub(crate) fn deadline(&self) -> Instant {
        Instant::now() + self.timeout.min(Duration::from_hours(24))
    }

    /// Does the work on a thread of its own, which is left behind if it hangs, as a network folder can.
    pub(crate) fn call<T: Send + 'static>(
        &self,
        deadline: Instant,
        work: impl FnOnce(&mut dyn Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let ((sender, receiver), client) = (std::sync::mpsc::channel(), self.clone());
        std::thread::spawn(move || {
            sender.send(
                client.address.open(&client.checkout, deadline).and_then(|mut remote| work(remote.as_mut())),
            )
        });
        // A moment more, in which the thread stops any program that it started.
        let waited = receiver
            .recv_timeout(deadline.saturating_duration_since(Instant::now()) + Duration::from_millis(200));
        let result = waited.unwrap_or_else(|cause| match cause {
            RecvTimeoutError::Timeout => {
                Err(anyhow!("it did not answer within {}", humantime::format_duration(self.timeout)))
            }
            RecvTimeoutError::Disconnected => Err(anyhow!("the call ended without an answer")),
        });
        result.map_err(|cause| anyhow!(crate::secrets::redact(&format!("{cause:#}"))))
    }
}

/// Call where the store has no model. A mount point without its share looks like a new store.
pub(crate) fn check_not_emptied(history: &Path) -> Result<()> {
    ensure!(
        !history.join(HAD_MODEL).exists(),
        "it had a model and has none now; if it was emptied on purpose, delete {}",
        history.display()
    );
    Ok(())
}

pub(crate) fn describe_files(records: usize, archives: usize) -> String {
    let records = count(records, "new record");
    if archives == 0 { records } else { format!("{records}, with {}", count(archives, "archive")) }
}

/// Whether a record's id can be a file's name on any system.
pub(crate) fn is_plain(name: &str) -> bool {
    (1..=200).contains(&name.len())
        && !name.starts_with('.')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// The records among a store's paths: each one's origin, its id and its path.
pub(crate) fn records_among(paths: Vec<String>) -> BTreeSet<(Origin, String, String)> {
    let record = |path: String| {
        let (origin, id) = Origin::of_path(&path).filter(|(_, id)| is_plain(id))?;
        let id = id.to_owned();
        Some((origin, id, path))
    };
    paths.into_iter().filter_map(record).collect()
}

pub(crate) fn configured_store(project: &Project) -> Result<Option<Address>> {
    let parse = |store: &String| Address::parse(store, project.root()).context("`store` in shortlist.toml");
    project.suites.store_config.store.as_ref().map(parse).transpose()
}
