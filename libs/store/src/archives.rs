//! Finds the archives in a store, and downloads them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use shortlist_console::note;
use shortlist_datasets::files::{write_atomically, write_durably};
use shortlist_datasets::{Archive, Index, layout};

use crate::contents::is_portable_name;
use crate::store::Store;

/// An archive as a store's listing shows it.
pub struct StoredArchive {
    /// The name that its files share.
    pub name: String,
    /// Its paths in the store: one for each of [`Archive::ENDINGS`], unless a push was cut short.
    pub files: Vec<String>,
    /// Whether it was pushed without a model, so that the store's model may not have ingested its runs.
    pub lacks_model: bool,
}

/// The path in a store of the archive's file that has this ending.
pub fn path_of(name: &str, ending: &str) -> String {
    format!("{}/{name}{ending}", layout::ARCHIVES)
}

/// The path of the empty file which says that an archive was pushed without a model.
pub fn marker_of(name: &str) -> String {
    path_of(name, layout::NOT_INGESTED_ENDING)
}

/// Finds the archives among a store's paths, sorted by name.
pub fn among(paths: &[String]) -> Vec<StoredArchive> {
    let mut files_by_name: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    let mut without_model = BTreeSet::new();
    for path in paths {
        let file = path.strip_prefix(layout::ARCHIVES).and_then(|rest| rest.strip_prefix('/'));
        let Some(file) = file else { continue };
        if let Some(name) = file.strip_suffix(layout::NOT_INGESTED_ENDING) {
            without_model.insert(name);
        } else if is_portable_name(file)
            && let Some(name) = Archive::name_in(file)
        {
            files_by_name.entry(name).or_default().push(path.clone());
        }
    }
    files_by_name
        .into_iter()
        .map(|(name, files)| StoredArchive {
            name: name.to_owned(),
            files,
            lacks_model: without_model.contains(name),
        })
        .collect()
}

impl StoredArchive {
    /// Whether the store has both its records and its index.
    pub fn is_complete(&self) -> bool {
        self.files.len() == Archive::ENDINGS.len()
    }

    /// Downloads those of its files that the history lacks or has damaged, and says whether there were any.
    pub fn fetch(&self, store: &mut dyn Store, history: &Path) -> Result<bool> {
        let own = Archive::at(&history.join(layout::ARCHIVES), &self.name);
        let has_whole_copy = |path: &str| {
            if path.ends_with(layout::INDEX_ENDING) {
                own.index_path().exists() && own.index().is_ok()
            } else {
                own.read().is_ok()
            }
        };
        let missing: Vec<&String> = self.files.iter().filter(|path| !has_whole_copy(path)).collect();
        for path in &missing {
            write_durably(&history.join(path), &store.one(path)?)?;
        }
        Ok(!missing.is_empty())
    }

    /// Finds those of its files that are damaged in the store. Gives each one's path, and the file of `copy` that
    /// can replace it.
    pub fn repairs(&self, store: &mut dyn Store, copy: &Archive) -> Result<Vec<(String, PathBuf)>> {
        let index = copy.index()?;
        let mut repairs = Vec::new();
        store.get(&self.files, &mut |path, bytes| {
            if path.ends_with(layout::ARCHIVE_ENDING) {
                if !Archive::is_whole(&self.name, bytes) {
                    copy.read()?;
                    repairs.push((path.to_owned(), copy.path.clone()));
                }
            } else if !index.is_empty() && serde_json::from_slice(bytes).ok().as_ref() != Some(&index) {
                repairs.push((path.to_owned(), copy.index_path()));
            }
            Ok(())
        })?;
        Ok(repairs)
    }

    /// Reads its index. A missing or damaged one counts as empty, so that no record is deleted on its account.
    ///
    /// An index never changes, so it is cached: a git store has to send every archive in order to send one.
    pub fn index(&self, store: &mut dyn Store, history: &Path) -> Result<Index> {
        if !self.is_complete() {
            return Ok(Index::new());
        }
        let cached = history.join(layout::INDEX_CACHE).join(&self.name);
        if let Ok(bytes) = std::fs::read(&cached)
            && let Ok(index) = serde_json::from_slice(&bytes)
        {
            return Ok(index);
        }
        let path = path_of(&self.name, layout::INDEX_ENDING);
        let bytes = store.one(&path)?;
        // Without the cached copy, the next call is only slower.
        let _ = write_atomically(&cached, &bytes);
        Ok(serde_json::from_slice(&bytes).unwrap_or_else(|cause| {
            note!("the store's {path} is damaged ({cause}); the nightly job writes it anew");
            Index::new()
        }))
    }
}
