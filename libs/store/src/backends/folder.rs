//! A store that is a folder, such as a network share. It is laid out as a history is.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use shortlist_core::paths;
use shortlist_datasets::files::{files_below, remove_file, write_durably};
use shortlist_datasets::layout;

use crate::store::{Removal, Store, Update};

pub(super) struct Folder {
    root: PathBuf,
}

impl Folder {
    /// A missing folder is an error and is not made, since it may be a share that is not mounted.
    pub(super) fn open(path: &Path) -> Result<Self> {
        ensure!(
            path.is_dir(),
            "{}: there is no such folder; mount it, or make it if the store is new",
            path.display()
        );
        Ok(Self { root: path.to_owned() })
    }

    fn write(&self, path: &str, bytes: &[u8]) -> Result<()> {
        Ok(write_durably(&self.root.join(path), bytes)?)
    }

    fn remove(&self, paths: impl IntoIterator<Item = String>) -> Result<()> {
        for path in paths {
            remove_file(&self.root.join(path))?;
        }
        Ok(())
    }

    /// A file's path from the root, with forward slashes on any system.
    fn path_in_store(&self, file: &Path) -> Option<String> {
        let relative = file.strip_prefix(&self.root).ok()?.to_str()?;
        Some(paths::normalize(relative, Path::new("")))
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| path.display().to_string())
}

impl Store for Folder {
    fn model(&mut self, name: &str) -> Result<Option<Vec<u8>>> {
        let path = self.root.join(name);
        match fs::read(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(Some).with_context(|| path.display().to_string()),
        }
    }

    fn put_refreshed(&mut self, bytes: Vec<u8>) -> Result<()> {
        self.write(layout::REFRESHED_MODEL, &bytes)
    }

    fn update(&mut self, Update { models, removed, .. }: Update<'_>) -> Result<Removal> {
        for (name, bytes) in models {
            self.write(name, &bytes)?;
        }
        Ok(self.remove(removed))
    }

    fn list(&mut self, folder: &str) -> Result<Vec<String>> {
        let files = files_below(&self.root.join(folder))?;
        Ok(files.iter().filter_map(|file| self.path_in_store(file)).collect())
    }

    fn get(&mut self, paths: &[String], keep: &mut dyn FnMut(&str, &[u8]) -> Result<()>) -> Result<()> {
        for path in paths {
            keep(path, &read(&self.root.join(path))?)?;
        }
        Ok(())
    }

    fn add(&mut self, files: &[(String, PathBuf)]) -> Result<()> {
        for (path, source) in files {
            self.write(path, &read(source)?)?;
        }
        Ok(())
    }
}
