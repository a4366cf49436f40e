//! The archives in a store.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use shortlist_datasets::files::{write_atomically, write_durably};
use shortlist_datasets::{Archive, Index, RecordFolder};

use crate::client::{Store, is_plain};

/// Ends the name of an empty file beside an archive that came without a model. Jobs take such an
/// archive, so that they notice the runs which their model lacks.
const UNFOLDED: &str = ".unfolded";

pub struct StoredArchive {
    pub name: String,
    /// Its paths in the store: one of each of [`Archive::ENDINGS`], unless a push was cut short.
    pub files: Vec<String>,
    pub is_unfolded: bool,
}

pub fn path_of(name: &str, ending: &str) -> String {
    format!("{}/{name}{ending}", RecordFolder::ARCHIVES)
}

pub fn mark_of(name: &str) -> String {
    path_of(name, UNFOLDED)
}

pub fn among(paths: &[String]) -> Vec<StoredArchive> {
    let mut archives: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    let below: Vec<(&String, &str)> = paths
        .iter()
        .filter_map(|path| Some((path, path.strip_prefix(RecordFolder::ARCHIVES)?.strip_prefix('/')?)))
        .collect();
    for (path, file) in below.iter().filter(|(_, file)| is_plain(file)) {
        Archive::name_in(file).inspect(|name| archives.entry(name).or_default().push((*path).clone()));
    }
    let marked: Vec<&str> = below.iter().filter_map(|(_, file)| file.strip_suffix(UNFOLDED)).collect();
    let stored = |(name, files): (&str, _)| StoredArchive {
        name: name.to_owned(),
        files,
        is_unfolded: marked.contains(&name),
    };
    archives.into_iter().map(stored).collect()
}

impl StoredArchive {
    pub fn is_complete(&self) -> bool {
        self.files.len() == Archive::ENDINGS.len()
    }

    /// Says whether the history lacked it.
    pub fn fetch(&self, remote: &mut dyn Store, history: &Path) -> Result<bool> {
        let mut lacking = self.files.clone();
        lacking.retain(|path| !history.join(path).exists());
        for path in &lacking {
            write_durably(&history.join(path), &remote.one(path)?)?;
        }
        Ok(!lacking.is_empty())
    }

    /// An index never changes, so a copy of it is kept: a git store has to send every archive to send one.
    pub fn index(&self, remote: &mut dyn Store, history: &Path) -> Result<Index> {
        let (path, copy) =
            (path_of(&self.name, Archive::ENDINGS[1]), history.join("cache/indexes").join(&self.name));
        if !self.is_complete() {
            return Ok(Index::new());
        }
        if let Some(index) = std::fs::read(&copy).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            return Ok(index);
        }
        let bytes = remote.one(&path)?;
        let _ = write_atomically(&copy, &bytes);
        serde_json::from_slice(&bytes)
            .with_context(|| format!("the store's {path}; delete it, and train and push again"))
    }
}
