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
use crate::marks::OwnMarks;
use crate::store::Store;
use crate::{archives, coverage};

/// A fork may send this many records at a time. Anyone can open a pull request, so its files are limited.
const MAX_FORK_RECORDS: usize = 1_000;
/// A fork's record may be this large.
const MAX_FORK_RECORD_BYTES: u64 = 32 << 20;

/// One push of a history's files, apart from the model.
pub struct Upload<'a> {
    /// The folder whose files are sent.
    pub history: &'a Path,
    /// The settings that say how long records are kept.
    pub store_config: &'a StoreConfig,
    /// The pull request under which every new record is filed, if the records came from a fork.
    pub fork: Option<u64>,
    /// The model that will be pushed after the files, if there is one.
    pub model: Option<&'a Model>,
}

/// The outcome of an [`Upload`].
pub struct Uploaded {
    /// Says in words how many records and archives were sent.
    pub summary: String,
    /// The reason for each record that could not be sent.
    refused: Vec<String>,
}

impl Uploaded {
    /// Fails if any record could not be sent.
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

/// Lists the history's record files, of every origin.
pub fn local_records(history: &Path) -> Result<Vec<(Origin, StoredRecord)>> {
    let mut local = Vec::new();
    for origin in Origin::all_in(history)? {
        local.extend(origin.record_folder(history).list()?.into_iter().map(|record| (origin, record)));
    }
    Ok(local)
}

/// Each path in the store, and the local file to put there.
type Files = BTreeMap<String, PathBuf>;

/// The origin and id of each record that the store holds.
type StoredIds = BTreeSet<(Origin, String)>;

impl Upload<'_> {
    /// Sends the records, archives and coverage that the store lacks.
    pub fn run(&self, store: &mut dyn Store) -> Result<Uploaded> {
        let marks = OwnMarks::find(self.history, self.fork)?;
        let mut local = local_records(self.history)?;
        let mut paths = store.list(layout::RECORDS)?;
        // `push --model` has made its own check, which can be told to restore the store.
        if self.model.is_none() && paths.is_empty() && store.model(layout::MODEL)?.is_none() {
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
        let mut stored: StoredIds =
            records_among(paths).into_iter().map(|(origin, id, _)| (origin, id)).collect();
        local.retain(|(origin, record)| !self.is_among(&stored, *origin, &record.id));

        // A workspace that outlives its job still has what the store has since compacted or dropped.
        // A single new record is this job's own, and needs no such check.
        let mut horizon = Timestamp::MIN;
        if local.len() > 1 || !archives.is_empty() {
            stored
                .extend(self.archived_ids(store, &stored_archives)?.into_iter().map(|id| (Origin::Team, id)));
            local.retain(|(origin, record)| !self.is_among(&stored, *origin, &record.id));
            horizon = self.horizon(store)?;
        }
        let (mut files, refused) = self.choose_records(local, &stored, horizon)?;
        let sent_records = files.len();
        let mut sent_archives = 0;
        let empty_file = tempfile::NamedTempFile::new()?;
        let is_new =
            |(id, time): (String, Timestamp)| time >= horizon && !stored.contains(&(Origin::Team, id));
        for archive in archives {
            if self.model.is_none() && !archive.index()?.into_iter().any(is_new) {
                continue;
            }
            // The store's records are deleted in favour of the archive, so it must be readable.
            archive.read()?;
            for (ending, file) in
                [(layout::ARCHIVE_ENDING, archive.path.clone()), (layout::INDEX_ENDING, archive.index_path())]
            {
                if file.exists() {
                    files.insert(archives::path_of(&archive.name, ending), file);
                }
            }
            if self.model.is_none() {
                files.insert(archives::marker_of(&archive.name), empty_file.path().to_owned());
            }
            sent_archives += 1;
        }
        if self.fork.is_none() {
            files.extend(coverage::to_send(store, self.history)?);
        }
        marks.send_with(Vec::from_iter(files), store, self.history)?;
        Ok(Uploaded { summary: describe_files(sent_records, sent_archives), refused })
    }

    fn destination(&self, origin: Origin) -> Origin {
        self.fork.map_or(origin, Origin::Fork)
    }

    fn is_among(&self, stored: &StoredIds, origin: Origin, id: &str) -> bool {
        [origin, self.destination(origin)].iter().any(|place| stored.contains(&(*place, id.to_owned())))
    }

    /// Gives the ids of the records in the store's archives.
    fn archived_ids(&self, store: &mut dyn Store, archives: &[StoredArchive]) -> Result<Vec<String>> {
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

    /// Records from before this time are past `keep_history`.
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

    /// Gives the records to send, and the reason for each that is refused.
    fn choose_records(
        &self,
        local: Vec<(Origin, StoredRecord)>,
        stored: &StoredIds,
        horizon: Timestamp,
    ) -> Result<(Files, Vec<String>)> {
        ensure!(
            self.fork.is_none() || local.len() <= MAX_FORK_RECORDS,
            "a fork may send {MAX_FORK_RECORDS} records at a time, and there are {}",
            local.len()
        );
        let mut files = Files::new();
        let mut refused = Vec::new();
        for (origin, record) in local {
            match self.read_checked(&record) {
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
    fn read_checked(&self, stored: &StoredRecord) -> Result<Record> {
        let path = stored.path.display();
        ensure!(
            self.fork.is_none() || stored.path.metadata()?.len() <= MAX_FORK_RECORD_BYTES,
            "{path}: is over a fork's limit of {} MiB",
            MAX_FORK_RECORD_BYTES >> 20
        );
        let record = stored.read()?;
        ensure!(is_portable_name(&record.id), "{path}: its id is not one that Shortlist gives");
        Ok(record)
    }
}
