//! A store in a git repository, under references that no clone fetches by itself.
//!
//! Each push of records makes a reference of its own under `recent/`, so jobs never compete. The
//! nightly job moves those into `archive`, which only it needs to fetch, and lists them in `model`.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use jiff::Timestamp;
use shortlist_datasets::git::{Blob, Repo, Snapshot};

use crate::client::{REFRESHED_MODEL, Removal, Store, Update};
use crate::git_program::Git;

const INDEX: &str = "archived.txt";
/// A fork's records stay at hand while its pull request may still be open.
const RECENT_SECONDS: i64 = 30 * 86_400;
const REFERENCES_PER_PUSH: usize = 200;
const TRIES: u32 = 4;

pub struct GitRefs {
    git: Git,
    repo: Repo,
    remote: String,
    namespace: String,
    recent: Vec<Snapshot>,
    model: Option<Snapshot>,
    refreshed: Option<Snapshot>,
    /// It has been fetched.
    has_archive: Cell<bool>,
}

impl GitRefs {
    pub fn open(checkout: &Path, remote: &str, namespace: &str, deadline: Instant) -> Result<Self> {
        let repo = Repo::discover(checkout).context("a git store needs a clone to work in")?;
        let git = Git { checkout: checkout.to_owned(), deadline };
        let mut store = Self {
            git,
            repo,
            remote: remote.to_owned(),
            namespace: namespace.to_owned(),
            recent: Vec::new(),
            model: None,
            refreshed: None,
            has_archive: Cell::new(false),
        };
        store.look()?;
        Ok(store)
    }

    fn look(&mut self) -> Result<()> {
        self.fetch(&["model", "refreshed", "recent/"])?;
        self.recent = self.repo.snapshots(&format!("{}/recent/*", self.namespace))?;
        self.model = self.repo.snapshots(&format!("{}/model", self.namespace))?.pop();
        self.refreshed = self.repo.snapshots(&format!("{}/refreshed", self.namespace))?.pop();
        Ok(())
    }

    /// As patterns, which may match nothing. Another job in this clone, or the nightly one, can make a try fail.
    fn fetch(&self, starts: &[&str]) -> Result<()> {
        let patterns: Vec<String> =
            starts.iter().map(|start| format!("+{0}/{start}*:{0}/{start}*", self.namespace)).collect();
        let arguments: Vec<&str> = ["--prune", "--no-filter", &self.remote]
            .into_iter()
            .chain(patterns.iter().map(String::as_str))
            .collect();
        retried(self.git.deadline, || self.git.fetch(&arguments))
    }

    fn archive(&self) -> Result<Option<Snapshot>> {
        if !self.has_archive.get() {
            self.fetch(&["archive"])?;
            self.has_archive.set(true);
        }
        Ok(self.repo.snapshots(&format!("{}/archive", self.namespace))?.pop())
    }

    fn beside_model(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let found = self
            .model
            .iter()
            .chain(&self.refreshed)
            .flat_map(|snapshot| &snapshot.files)
            .find(|(path, _)| path == name);
        Ok(found.map(|(_, blob)| self.repo.read_blob(*blob)).transpose()?)
    }
}

fn files<'a>(snapshots: impl IntoIterator<Item = &'a Snapshot>) -> BTreeMap<&'a str, Blob> {
    snapshots
        .into_iter()
        .flat_map(|snapshot| &snapshot.files)
        .map(|(path, blob)| (path.as_str(), *blob))
        .collect()
}

fn retried(deadline: Instant, mut attempt: impl FnMut() -> Result<()>) -> Result<()> {
    for tries in 1..TRIES {
        let pause = Duration::from_millis(100) * tries * tries;
        match attempt() {
            Err(_) if Instant::now() + 2 * pause < deadline => std::thread::sleep(pause),
            result => return result,
        }
    }
    attempt()
}

impl Store for GitRefs {
    fn model(&mut self, name: &str) -> Result<Option<Vec<u8>>> {
        self.beside_model(name)
    }

    fn put_refreshed(&mut self, bytes: Vec<u8>) -> Result<()> {
        let commit = self.repo.write_snapshot([(REFRESHED_MODEL, self.repo.write_blob(&bytes)?)], None)?;
        let update = format!("+{commit}:{}/refreshed", self.namespace);
        retried(self.git.deadline, || self.git.push(&[&self.remote, &update]))
    }

    fn update(&mut self, Update { models, removed, jobs_need }: Update<'_>) -> Result<Removal> {
        let is_settled = |batch: &&Snapshot| {
            !batch.files.iter().any(|(path, _)| jobs_need(path))
                || batch.files.iter().any(|(path, _)| removed.contains(path))
                || Timestamp::now().as_second() - batch.time > RECENT_SECONDS
        };
        let earlier = self.archive()?;
        let settled: Vec<&Snapshot> = self.recent.iter().filter(is_settled).collect();
        let mut archived = files(settled.iter().copied().chain(&earlier));
        archived.retain(|path, _| !removed.contains(*path));
        let index: String = archived.keys().flat_map(|path| [path, "\n"]).collect();
        let mut beside = vec![(INDEX, self.repo.write_blob(index.as_bytes())?)];
        for (name, bytes) in &models {
            beside.push((name, self.repo.write_blob(bytes)?));
        }
        // With no parent, old models and removed records can be collected.
        let model = format!("+{}:{}/model", self.repo.write_snapshot(beside, None)?, self.namespace);
        let parent = earlier.as_ref().filter(|_| removed.is_empty());
        let archive = format!("{}:{}/archive", self.repo.write_snapshot(archived, parent)?, self.namespace);
        // So that a second nightly job cannot undo the first.
        let expected = earlier.as_ref().map_or("", |archive| &archive.commit);
        let lease = format!("--force-with-lease={}/archive:{expected}", self.namespace);
        self.git.push(&["--atomic", &lease, &self.remote, &archive, &model])?;
        Ok(settled.chunks(REFERENCES_PER_PUSH).try_for_each(|batches| {
            let references = batches.iter().map(|batch| batch.reference.as_str());
            self.git.push(&["--delete", &self.remote].into_iter().chain(references).collect::<Vec<_>>())
        }))
    }

    fn list(&mut self, folder: &str) -> Result<Vec<String>> {
        let index = String::from_utf8(self.beside_model(INDEX)?.unwrap_or_default())?;
        // The index goes if the model is deleted.
        let archive = if self.model.is_none() { self.archive()? } else { None };
        let paths = files(self.recent.iter().chain(&archive)).into_keys().chain(index.lines());
        Ok(paths.filter(|path| Path::new(path).starts_with(folder)).map(str::to_owned).collect())
    }

    fn get(&mut self, paths: &[String], keep: &mut dyn FnMut(&str, &[u8]) -> Result<()>) -> Result<()> {
        let recent = files(&self.recent);
        let archive =
            if paths.iter().all(|path| recent.contains_key(path.as_str())) { None } else { self.archive()? };
        let blobs = files(self.recent.iter().chain(&archive));
        paths.iter().try_for_each(|path| {
            let blob = blobs
                .get(path.as_str())
                .with_context(|| format!("{}/archive has lost {path}", self.namespace))?;
            keep(path, &self.repo.read_blob(*blob)?)
        })
    }

    fn add(&mut self, sources: &[(String, PathBuf)]) -> Result<()> {
        let mut blobs = BTreeMap::new();
        for (path, source) in sources {
            blobs.insert(
                path.as_str(),
                self.repo
                    .write_blob(&std::fs::read(source).with_context(|| source.display().to_string())?)?,
            );
        }
        let files = blobs.iter().map(|(path, blob)| ((*path).to_owned(), *blob)).collect();
        let commit = self.repo.write_snapshot(blobs, None)?;
        let reference = format!("{}/recent/{commit}", self.namespace);
        let update = format!("{commit}:{reference}");
        let batch = Snapshot { reference, commit, time: Timestamp::now().as_second(), files };
        retried(self.git.deadline, || self.git.push(&[&self.remote, &update]))?;
        self.recent.push(batch);
        Ok(())
    }
}
