//! A store that is a folder, such as a network share. It is laid out as a history is.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use shortlist_core::paths;
use shortlist_datasets::files::{files_below, remove_file, write_durably};

use crate::client::{REFRESHED_MODEL, Removal, Store, Update};

pub struct Folder(PathBuf);

impl Folder {
    /// A missing folder is not made, since it may be a share that is not mounted.
    pub fn open(path: &Path) -> Result<Self> {
        ensure!(
            path.is_dir(),
            "{}: there is no such folder; mount it, or make it if the store is new",
            path.display()
        );
        Ok(Self(path.to_owned()))
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| path.display().to_string())
}

impl Store for Folder {
    fn model(&mut self, name: &str) -> Result<Option<Vec<u8>>> {
        let path = self.0.join(name);
        match fs::read(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(Some).with_context(|| path.display().to_string()),
        }
    }

    fn put_refreshed(&mut self, bytes: Vec<u8>) -> Result<()> {
        Ok(write_durably(&self.0.join(REFRESHED_MODEL), &bytes)?)
    }

    fn update(&mut self, Update { models, removed, .. }: Update<'_>) -> Result<Removal> {
        models.iter().try_for_each(|(name, bytes)| write_durably(&self.0.join(name), bytes))?;
        Ok(removed.iter().try_for_each(|path| Ok(remove_file(&self.0.join(path))?)))
    }

    fn list(&mut self, folder: &str) -> Result<Vec<String>> {
        let relative = |path: &PathBuf| {
            Some(paths::normalize(path.strip_prefix(&self.0).ok()?.to_str()?, Path::new("")))
        };
        Ok(files_below(&self.0.join(folder))?.iter().filter_map(relative).collect())
    }

    fn get(&mut self, paths: &[String], keep: &mut dyn FnMut(&str, &[u8]) -> Result<()>) -> Result<()> {
        paths.iter().try_for_each(|path| keep(path, &read(&self.0.join(path))?))
    }

    fn add(&mut self, files: &[(String, PathBuf)]) -> Result<()> {
        files.iter().try_for_each(|(path, source)| Ok(write_durably(&self.0.join(path), &read(source)?)?))
    }
}
