//! What `push --model` takes out of the store: records that are compacted, past their age or damaged.
//! Each is judged by what the store holds, so no note has to pass from `train` to `push`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use shortlist_core::wording::count;
use shortlist_datasets::{Archive, Error, Index, RecordFolder, layout, unpack_record};
use shortlist_models::Model;
use shortlist_project::config::StoreConfig;
use shortlist_project::traces;

use crate::archives;
use crate::contents::records_among;
use crate::store::Store;

#[derive(Default)]
pub struct CleanupPlan {
    /// To be removed once the archives and the model are in the store.
    pub removed: BTreeSet<String>,
    /// Each damaged file's new path in the store, and a local copy of it.
    pub set_aside: Vec<(String, PathBuf)>,
}

pub struct Cleanup<'a> {
    pub history: &'a Path,
    pub store_config: &'a StoreConfig,
    pub model: &'a Model,
    /// The store's, which jobs may be using now.
    pub earlier: Option<&'a Model>,
}

impl Cleanup<'_> {
    pub fn of(&self, store: &mut dyn Store) -> Result<CleanupPlan> {
        let mut paths = store.list(layout::RECORDS)?;
        if self.store_config.trust_forks || self.store_config.keep_history.is_some() {
            paths.extend(store.list(layout::FORKS)?);
        }
        let mut plan = CleanupPlan::default();
        plan.removed.extend(traces::spent(&store.list(layout::COVERAGE)?).cloned());
        let archived = self.survey_archives(store, &paths, &mut plan)?;
        let mut unknown = Vec::new();
        for (origin, id, path) in records_among(paths) {
            let id = origin.qualify(&id);
            let holds =
                |model: &Model| archived.get(&id).is_some_and(|time| model.ingested.covers(&id, *time));
            if !self.model.ingested.contains_id(&id) && !holds(self.model) {
                unknown.push(path);
            } else if holds(self.model) && self.earlier.is_none_or(holds) {
                plan.removed.insert(path);
            }
        }
        store.get(&unknown, &mut |path, bytes| {
            match unpack_record(bytes, Path::new(path)) {
                Ok(record) if record.time < self.horizon() => _ = plan.removed.insert(path.to_owned()),
                Err(Error::Damaged { .. }) => self.set_aside(path, bytes, &mut plan)?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(plan)
    }

    /// Gives the records of this machine's archives, which the push sends.
    fn survey_archives(
        &self,
        store: &mut dyn Store,
        paths: &[String],
        plan: &mut CleanupPlan,
    ) -> Result<Index> {
        let (folder, mut own) = (RecordFolder::new(self.history), Index::new());
        let (local, damaged) = (folder.archives()?, folder.damaged()?);
        for archive in &local {
            own.extend(archive.index()?.into_iter().filter(|(_, time)| *time >= self.horizon()));
        }
        self.check_known(&own)?;
        for archive in archives::among(paths) {
            let mark = archive.lacks_model.then(|| archives::marker_of(&archive.name));
            if let Some(copy) = local.iter().find(|copy| copy.name == archive.name) {
                let is_known = copy.index()?.iter().all(|(id, time)| self.model.ingested.covers(id, *time));
                plan.removed.extend(mark.filter(|_| is_known));
                continue;
            }
            let parquet = archives::path_of(&archive.name, layout::ARCHIVE_ENDING);
            let was_damaged = damaged.iter().any(|path| path.file_name() == Path::new(&parquet).file_name());
            let bytes =
                (was_damaged && archive.files.contains(&parquet)).then(|| store.one(&parquet)).transpose()?;
            if let Some(bytes) = bytes.filter(|bytes| !Archive::is_whole(&archive.name, bytes)) {
                self.set_aside(&parquet, &bytes, plan)?;
                plan.removed.extend(archive.files.into_iter().chain(mark));
                continue;
            }
            let index = archive.index(store, self.history)?;
            self.check_known(&index)?;
            let (expired, kept): (Index, Index) =
                index.into_iter().partition(|(_, time)| *time < self.horizon());
            if !expired.is_empty() && kept.keys().all(|id| own.contains_key(id)) {
                plan.removed.extend(archive.files.into_iter().chain(mark));
            }
        }
        Ok(own)
    }

    fn set_aside(&self, path: &str, bytes: &[u8], plan: &mut CleanupPlan) -> Result<()> {
        let copy = RecordFolder::new(self.history).keep_damaged(Path::new(path), bytes)?;
        plan.set_aside.push((copy.strip_prefix(self.history)?.to_string_lossy().replace('\\', "/"), copy));
        plan.removed.insert(path.to_owned());
        Ok(())
    }

    /// Jobs catch up on the records that came after their model, and cannot on those in an archive.
    fn check_known(&self, archived: &Index) -> Result<()> {
        let later = archived.iter().filter(|(id, time)| {
            self.model.newest_run().is_none_or(|newest| **time > newest)
                && !self.model.ingested.contains_id(id)
        });
        let later = later.count();
        ensure!(
            later == 0,
            "this model is older than {}, which no job could read; run `shortlist pull --all` and train again",
            count(later, "compacted record")
        );
        Ok(())
    }

    fn horizon(&self) -> Timestamp {
        self.store_config.horizon(self.model.newest_run().unwrap_or_default())
    }
}
