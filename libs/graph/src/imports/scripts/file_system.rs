//! Shows the graph's files to `oxc_resolver` as a file system, so that an old commit resolves as a checkout does.

use std::io;
use std::path::{Path, PathBuf};

use oxc_resolver::{FileMetadata, FileSystem, ResolveError};
use rustc_hash::{FxHashMap, FxHashSet};
use shortlist_core::paths;

use crate::graph::Graph;

/// The repository's files, as if they lay in `root`. Each path in it starts at the repository's root.
#[derive(Default)]
pub struct TrackedFiles {
    root: PathBuf,
    files: FxHashSet<String>,
    folders: FxHashSet<String>,
    /// The texts of the manifests and of TypeScript's configurations, which are all that the resolver reads.
    texts: FxHashMap<String, String>,
    /// The folder that each link to a folder leads to.
    links: FxHashMap<String, String>,
}

/// The path from `root` of a file or a folder, if it lies there.
pub fn path_from(root: &Path, path: &Path) -> Option<String> {
    Some(paths::resolve("", &path.strip_prefix(root).ok()?.to_str()?.replace('\\', "/")))
}

impl TrackedFiles {
    /// Copies the graph's paths, since the resolver must own its file system.
    pub fn new(
        root: &Path,
        graph: &Graph,
        texts: FxHashMap<String, String>,
        links: FxHashMap<String, String>,
    ) -> Self {
        let files: FxHashSet<String> = graph.files().map(|(_, path)| path.to_owned()).collect();
        let mut folders = FxHashSet::default();
        for path in files.iter().chain(links.keys()) {
            for folder in paths::ancestors(path).skip(1) {
                if folders.contains(folder) {
                    break;
                }
                folders.insert(folder.to_owned());
            }
        }
        Self { root: root.to_owned(), files, folders, texts, links }
    }

    /// The path with each link in it followed.
    fn real(&self, path: &Path) -> io::Result<String> {
        let mut real = String::new();
        for part in path_from(&self.root, path).ok_or(io::ErrorKind::NotFound)?.split('/') {
            real = paths::join(&real, part);
            if let Some(target) = self.links.get(&real) {
                real.clone_from(target);
            }
        }
        Ok(real)
    }

    /// Where a path leads, if its last component is a link.
    fn link_target(&self, path: &Path) -> Option<&String> {
        let folder = self.real(path.parent()?).ok()?;
        self.links.get(&paths::join(&folder, path.file_name()?.to_str()?))
    }
}

impl FileSystem for TrackedFiles {
    fn new() -> Self {
        Self::default()
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.read_to_string(path).map(String::into_bytes)
    }

    fn read_to_string(&self, path: &Path) -> io::Result<String> {
        Ok(self.texts.get(&self.real(path)?).ok_or(io::ErrorKind::NotFound)?.clone())
    }

    fn metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        let real = if self.root.starts_with(path) { String::new() } else { self.real(path)? };
        let is_file = self.files.contains(&real);
        let is_folder = self.folders.contains(&real);
        if !is_file && !is_folder {
            return Err(io::ErrorKind::NotFound.into());
        }
        Ok(FileMetadata::new(is_file, is_folder, false))
    }

    fn symlink_metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        match self.link_target(path) {
            Some(_) => Ok(FileMetadata::new(false, false, true)),
            None => self.metadata(path),
        }
    }

    fn read_link(&self, path: &Path) -> Result<PathBuf, ResolveError> {
        let target = self.link_target(path).ok_or(io::Error::from(io::ErrorKind::InvalidInput))?;
        Ok(self.root.join(target))
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(self.root.join(self.real(path)?))
    }
}
