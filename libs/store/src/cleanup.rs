//! What `push --model` takes out of the store: records that are compacted, past their age or damaged.
//! Each is judged by what the store holds, so no note has to pass from `train` to `push`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use shortlist_core::wording::count;
use shortlist_datasets::{Archive, Error, Index, Origin, RecordFolder, layout, unpack_record};
use shortlist_models::Model;
use shortlist_project::config::StoreConfig;
use shortlist_project::traces;

use crate::archives;
use crate::contents::records_among;
use crate::store::Store;

/// The files that a push removes from the store, or moves within it.
#[derive(Default)]
pub struct CleanupPlan {
    /// The paths to remove once the archives and the model are in the store.
    pub removed: BTreeSet<String>,
    /// Each damaged file's new path in the store, and a local copy of it.
    pub set_aside: Vec<(String, PathBuf)>,
    /// The path of each damaged file of an archive, and the whole local file that replaces it.
    pub repairs: Vec<(String, PathBuf)>,
    /// The paths of the damaged files that are set aside with no stand-in, since their branches are unknown.
    pub lost: Vec<String>,
}

/// Decides which files a store no longer needs once it has a new model.
pub struct Cleanup<'a> {
    /// The history that the new model was trained on.
    pub history: &'a Path,
    /// The settings that say how long records are kept.
    pub store_config: &'a StoreConfig,
    /// The model that is being pushed.
    pub model: &'a Model,
    /// The store's model, which jobs may be using now.
    pub stored_model: Option<&'a Model>,
}

impl Cleanup<'_> {
    /// Reads the store, and changes nothing in it. It adds a stand-in to the history for each damaged record.
    pub fn plan(&self, store: &mut dyn Store) -> Result<CleanupPlan> {
        let mut paths = store.list(layout::RECORDS)?;
        if self.store_config.trust_forks || self.store_config.keep_history.is_some() {
            paths.extend(store.list(layout::FORKS)?);
        }
        let mut plan = CleanupPlan::default();
        plan.removed.extend(traces::outdated(&store.list(layout::COVERAGE)?).cloned());
        plan.removed.extend(crate::marks::obsolete(store, self.model)?);
        let archived = self.plan_archives(store, &paths, &mut plan)?;
        let mut unknown = Vec::new();
        for (origin, id, path) in records_among(paths) {
            let id = origin.qualify(&id);
            let is_archived_and_ingested_by =
                |model: &Model| archived.get(&id).is_some_and(|time| model.ingested.covers(&id, *time));
            if !self.model.ingested.contains_id(&id) && !is_archived_and_ingested_by(self.model) {
                unknown.push(path);
            } else if is_archived_and_ingested_by(self.model)
                && self.stored_model.is_none_or(is_archived_and_ingested_by)
            {
                plan.removed.insert(path);
            }
        }
        store.get(&unknown, &mut |path, bytes| {
            match unpack_record(bytes, Path::new(path)) {
                Ok(record) if record.time < self.horizon() => {
                    plan.removed.insert(path.to_owned());
                }
                Err(Error::Damaged { .. }) => self.set_aside(path, bytes, &mut plan)?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(plan)
    }

    /// Adds the store's outdated and damaged archives to the plan. Gives the records of the local archives,
    /// which the push sends.
    fn plan_archives(
        &self,
        store: &mut dyn Store,
        paths: &[String],
        plan: &mut CleanupPlan,
    ) -> Result<Index> {
        let folder = RecordFolder::new(self.history);
        let local = folder.archives()?;
        let damaged = folder.damaged()?;
        let mut own = Index::new();
        for archive in &local {
            own.extend(archive.index()?.into_iter().filter(|(_, time)| *time >= self.horizon()));
        }
        self.check_known(&own)?;
        for archive in archives::among(paths) {
            let marker = archive.lacks_model.then(|| archives::marker_of(&archive.name));
            if let Some(copy) = local.iter().find(|copy| copy.name == archive.name) {
                plan.repairs.extend(archive.repairs(store, copy)?);
                if copy.index()?.iter().all(|(id, time)| self.model.ingested.covers(id, *time)) {
                    plan.removed.extend(marker);
                }
                continue;
            }
            let table = archives::path_of(&archive.name, layout::ARCHIVE_ENDING);
            let was_damaged = damaged.iter().any(|path| path.file_name() == Path::new(&table).file_name());
            if was_damaged && archive.files.contains(&table) {
                // The damage may be only in the local copy.
                let bytes = store.one(&table)?;
                if !Archive::is_whole(&archive.name, &bytes) {
                    self.set_aside(&table, &bytes, plan)?;
                    plan.removed.extend(archive.files.into_iter().chain(marker));
                    continue;
                }
            }
            let index = archive.index(store, self.history)?;
            self.check_known(&index)?;
            let (expired, kept): (Index, Index) =
                index.into_iter().partition(|(_, time)| *time < self.horizon());
            if !expired.is_empty() && kept.keys().all(|id| own.contains_key(id)) {
                plan.removed.extend(archive.files.into_iter().chain(marker));
            }
        }
        Ok(own)
    }

    fn set_aside(&self, path: &str, bytes: &[u8], plan: &mut CleanupPlan) -> Result<()> {
        let copy = RecordFolder::new(self.history).keep_damaged(Path::new(path), bytes)?;
        let has_stand_in = match Origin::of_path(path) {
            Some((origin, _)) => origin.record_folder(self.history).add_stand_in(&copy)?,
            None => false,
        };
        if !has_stand_in {
            plan.lost.push(path.to_owned());
        }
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
