//! Sends the records and archives that a store lacks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use shortlist_core::Record;
use shortlist_core::wording::{count, some_of};
use shortlist_datasets::{Archive, Origin, RecordFolder, StoredRecord, layout};
use shortlist_models::{LazyModel, Model};
use shortlist_project::config::StoreConfig;

use crate::archives::StoredArchive;
use crate::contents::{check_not_emptied, describe_files, is_portable_name, records_among};
use crate::store::Store;
use crate::{archives, coverage};

/// A fork's artifact is a stranger's file.
const MAX_FORK_RECORDS: usize = 1_000;
const MAX_FORK_RECORD_BYTES: u64 = 32 << 20;

pub struct Upload<'a> {
    pub history: &'a Path,
    pub store_config: &'a StoreConfig,
    /// Whatever the store does not hold as the team's is this fork's.
    pub fork: Option<u64>,
    /// The one that follows the files.
    pub model: Option<&'a Model>,
}

pub struct Uploaded {
    /// In words.
    pub files: String,
    /// Why each of the others could not be sent.
    refused: Vec<String>,
}

impl Uploaded {
    pub fn check(&self) -> Result<()> {
        ensure!(
            self.refused.is_empty(),
            "{} NOT sent: {}",
            count(self.refused.len(), "file"),
            some_of(&self.refused)
        );
        Ok(())
    }
}

pub fn local_records(history: &Path) -> Result<Vec<(Origin, StoredRecord)>> {
    let mut local = Vec::new();
    for origin in Origin::all_in(history)? {
        local.extend(origin.record_folder(history).list()?.into_iter().map(|record| (origin, record)));
    }
    Ok(local)
}

/// Each path in the store, and the local file to put there.
type Files = BTreeMap<String, PathBuf>;

impl Upload<'_> {
    pub fn to(&self, store: &mut dyn Store) -> Result<Uploaded> {
        let (mut local, mut paths) = (local_records(self.history)?, store.list(layout::RECORDS)?);
        if paths.is_empty() && store.model(layout::MODEL)?.is_none() {
            check_not_emptied(self.history)?;
        }
        if self.fork.is_some() || local.iter().any(|(origin, _)| *origin != Origin::Team) {
            paths.extend(store.list(layout::FORKS)?);
        }
        let stored_archives = archives::among(&paths);
        let mut archives =
            if self.fork.is_some() { Vec::new() } else { RecordFolder::new(self.history).archives()? };
        archives.retain(|own| {
            !stored_archives.iter().any(|stored| stored.name == own.name && stored.is_complete())
        });
        let mut stored: BTreeSet<(Origin, String)> =
            records_among(paths).into_iter().map(|(origin, id, _)| (origin, id)).collect();
        local.retain(|(origin, record)| !self.is_among(&stored, *origin, &record.id));

        // A workspace that is kept still has what the store has since compacted or dropped. One record is this job's own.
        let mut horizon = Timestamp::MIN;
        if local.len() > 1 || !archives.is_empty() {
            stored.extend(self.archived(store, &stored_archives)?.into_iter().map(|id| (Origin::Team, id)));
            local.retain(|(origin, record)| !self.is_among(&stored, *origin, &record.id));
            horizon = self.horizon(store)?;
        }
        let (mut files, refused) = self.choose_records(local, &stored, horizon)?;
        let (records, mut sent_archives, empty) = (files.len(), 0, tempfile::NamedTempFile::new()?);
        for archive in archives {
            let is_news =
                |(id, time): (String, Timestamp)| time >= horizon && !stored.contains(&(Origin::Team, id));
            if self.model.is_some() || archive.index()?.into_iter().any(is_news) {
                // Records are deleted for it, so it must be whole.
                archive.read()?;
                let own = Archive::ENDINGS.iter().zip([archive.path.clone(), archive.index_path()]);
                files.extend(
                    own.filter(|(_, file)| file.exists())
                        .map(|(ending, file)| (archives::path_of(&archive.name, ending), file)),
                );
                files.extend(
                    self.model
                        .is_none()
                        .then(|| (archives::marker_of(&archive.name), empty.path().to_owned())),
                );
                sent_archives += 1;
            }
        }
        if self.fork.is_none() {
            files.extend(coverage::to_send(store, self.history)?);
        }
        if !files.is_empty() {
            store.add(&Vec::from_iter(files))?;
        }
        Ok(Uploaded { files: describe_files(records, sent_archives), refused })
    }

    fn destination(&self, origin: Origin) -> Origin {
        self.fork.map_or(origin, Origin::Fork)
    }

    fn is_among(&self, stored: &BTreeSet<(Origin, String)>, origin: Origin, id: &str) -> bool {
        [origin, self.destination(origin)].iter().any(|place| stored.contains(&(*place, id.to_owned())))
    }

    fn archived(&self, store: &mut dyn Store, archives: &[StoredArchive]) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for archive in archives {
            let own = Archive::at(&RecordFolder::new(self.history).archive_folder(), &archive.name);
            let index = match own.index() {
                Ok(index) if !index.is_empty() && archive.is_complete() => index,
                _ => archive.index(store, self.history)?,
            };
            ids.extend(index.into_keys());
        }
        Ok(ids)
    }

    fn horizon(&self, store: &mut dyn Store) -> Result<Timestamp> {
        let newest = match self.model {
            Some(model) => model.newest_run(),
            None if self.store_config.keep_history.is_none() => None,
            None => store
                .model(layout::MODEL)?
                .and_then(|bytes| LazyModel::open(&bytes, |_| true).ok()?.newest_run()),
        };
        Ok(self.store_config.horizon(newest.unwrap_or_default()))
    }

    /// Gives why each that cannot be sent is refused, too.
    fn choose_records(
        &self,
        local: Vec<(Origin, StoredRecord)>,
        stored: &BTreeSet<(Origin, String)>,
        horizon: Timestamp,
    ) -> Result<(Files, Vec<String>)> {
        ensure!(
            self.fork.is_none() || local.len() <= MAX_FORK_RECORDS,
            "a fork may send {MAX_FORK_RECORDS} records at a time, and there are {}",
            local.len()
        );
        let (mut files, mut refused) = (Files::new(), Vec::new());
        for (origin, record) in local {
            match self.checked(&record) {
                Ok(Record { id, time, .. }) if self.is_among(stored, origin, &id) || time < horizon => {}
                Ok(Record { id, .. }) => {
                    let folder = self.destination(origin).folder();
                    files.insert(
                        format!("{folder}{}/{id}{}", layout::RECORDS, layout::RECORD_ENDING),
                        record.path,
                    );
                }
                Err(cause) => refused.push(format!("{cause:#}")),
            }
        }
        Ok((files, refused))
    }

    /// One unreadable record in the store would make every job run everything.
    fn checked(&self, stored: &StoredRecord) -> Result<Record> {
        let path = stored.path.display();
        ensure!(
            self.fork.is_none() || stored.path.metadata()?.len() <= MAX_FORK_RECORD_BYTES,
            "{path}: is over a fork's limit of 32 MiB"
        );
        let record = stored.read()?;
        ensure!(is_portable_name(&record.id), "{path}: its id is not one that Shortlist gives");
        Ok(record)
    }
}
