//! What `push --model` takes out of the store: records that are compacted, past their age or damaged.
//! Each is judged by what the store holds, so no note has to pass from `train` to `push`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use shortlist_datasets::{Archive, Error, Index, Record, Store};
use shortlist_models::Model;

use super::{Remote, archives_among, records_among};
use crate::config::Sharing;
use crate::console::count;

#[derive(Default)]
pub struct Tidying {
    /// To be removed once the archives and the model are in the store.
    pub removed: BTreeSet<String>,
    /// The ids of the records that are past `keep_history`.
    pub expired: BTreeSet<String>,
    /// Each damaged record's new path in the store, and a local copy of it.
    pub set_aside: Vec<(String, PathBuf)>,
}

pub struct Survey<'a> {
    pub history: &'a Path,
    pub sharing: &'a Sharing,
    pub model: &'a Model,
    /// The store's, which jobs may be using now.
    pub earlier: Option<&'a Model>,
}

impl Survey<'_> {
    pub fn of(&self, remote: &mut dyn Remote) -> Result<Tidying> {
        let mut paths = remote.list("records")?;
        if self.sharing.trust_forks || self.sharing.keep_history.is_some() {
            paths.extend(remote.list("forks")?);
        }
        let mut tidying = Tidying::default();
        let archived = self.survey_archives(remote, &paths, &mut tidying)?;
        let mut unknown = BTreeMap::new();
        for (origin, id, path) in records_among(paths) {
            let id = origin.qualify(&id);
            if !self.model.folded.contains(&id) {
                unknown.insert(path, id);
            } else if archived.contains_key(&id)
                && self.earlier.is_none_or(|model| model.folded.contains(&id))
            {
                tidying.removed.insert(path);
            }
        }
        remote.get(&Vec::from_iter(unknown.keys().cloned()), &mut |path, bytes| {
            match Record::unpack(bytes, Path::new(path)) {
                Ok(record) if record.time < self.horizon() => {
                    tidying.expired.extend(unknown.get(path).cloned())
                }
                Err(Error::Damaged { .. }) => {
                    let copy = Store::new(self.history).keep_damaged(Path::new(path), bytes)?;
                    let place = copy.strip_prefix(self.history)?.to_string_lossy().replace('\\', "/");
                    tidying.set_aside.push((place, copy));
                }
                _ => return Ok(()),
            }
            tidying.removed.insert(path.to_owned());
            Ok(())
        })?;
        Ok(tidying)
    }

    /// Gives the records of this machine's archives, which the push sends.
    fn survey_archives(
        &self,
        remote: &mut dyn Remote,
        paths: &[String],
        tidying: &mut Tidying,
    ) -> Result<Index> {
        let (mut own, mut others) = (Index::new(), archives_among(paths));
        for archive in Store::new(self.history).archives()? {
            others.remove(&archive.name);
            own.extend(archive.index()?.into_iter().filter(|(_, time)| *time >= self.horizon()));
        }
        self.check_known(&own)?;
        for files in others.into_values() {
            let indexes: Vec<String> =
                files.iter().filter(|path| path.ends_with(Archive::ENDINGS[1])).cloned().collect();
            let mut index = Index::new();
            remote.get(&indexes, &mut |path, bytes| {
                index = serde_json::from_slice(bytes).with_context(|| format!("the store's {path}"))?;
                Ok(())
            })?;
            self.check_known(&index)?;
            let (expired, kept): (Index, Index) =
                index.into_iter().partition(|(_, time)| *time < self.horizon());
            if !expired.is_empty() && kept.keys().all(|id| own.contains_key(id)) {
                tidying.removed.extend(files);
            }
            tidying.expired.extend(expired.into_keys());
        }
        Ok(own)
    }

    /// Jobs catch up on the records that came after their model, and cannot on those in an archive.
    fn check_known(&self, archived: &Index) -> Result<()> {
        let later = archived.iter().filter(|(id, time)| {
            self.model.newest_run().is_none_or(|newest| **time > newest) && !self.model.folded.contains(*id)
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
        self.sharing.horizon(self.model.newest_run().unwrap_or_default())
    }
}
