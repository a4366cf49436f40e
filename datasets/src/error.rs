use std::fmt::Display;
use std::path::{Path, PathBuf};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: String },
    /// No release could read it, unlike a file of a later format or on a failing disk.
    #[error("{}: not a readable {kind} ({cause})", path.display())]
    Damaged { path: PathBuf, kind: &'static str, cause: String },
    #[error("{0}")]
    Git(String),
}

impl Error {
    pub fn file(path: &Path, cause: impl Display) -> Self {
        Self::File { path: path.to_owned(), cause: cause.to_string() }
    }

    pub fn damaged(path: &Path, kind: &'static str, cause: impl Display) -> Self {
        Self::Damaged { path: path.to_owned(), kind, cause: cause.to_string() }
    }
}

/// Names the file that an operation failed on.
pub(crate) trait InFile<T> {
    fn in_file(self, path: &Path) -> Result<T>;
}

impl<T, E: Display> InFile<T> for std::result::Result<T, E> {
    fn in_file(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::file(path, cause))
    }
}
