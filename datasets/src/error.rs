//! The ways in which reading or writing data can fail.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// The result of anything in this crate that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure, with a message that is fit to show to the user.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file cannot be read or written, or its content cannot be used.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file or folder that the operation failed on.
        path: PathBuf,
        /// What went wrong, and often how to fix it.
        cause: String,
    },
    /// A stored file is corrupt, so it is safe to set aside. A file of a later format, or one on a failing
    /// disk, is an [`Error::File`] instead.
    #[error("{}: not a readable {kind} ({cause})", path.display())]
    Damaged {
        /// The corrupt file.
        path: PathBuf,
        /// What the file should have been, such as `record`.
        kind: &'static str,
        /// How the damage showed.
        cause: String,
    },
    /// The git repository cannot be read, or lacks a commit.
    #[error("{0}")]
    Git(String),
}

impl Error {
    /// Makes an [`Error::File`] from any cause that can be shown.
    pub fn file(path: &Path, cause: impl Display) -> Self {
        Self::File { path: path.to_owned(), cause: cause.to_string() }
    }

    /// Makes an [`Error::Damaged`] from any cause that can be shown.
    pub fn damaged(path: &Path, kind: &'static str, cause: impl Display) -> Self {
        Self::Damaged { path: path.to_owned(), kind, cause: cause.to_string() }
    }
}

/// Names the file that an operation failed on.
pub(crate) trait InFile<T> {
    /// Turns any error into an [`Error::File`] for `path`.
    fn in_file(self, path: &Path) -> Result<T>;
}

impl<T, E: Display> InFile<T> for std::result::Result<T, E> {
    fn in_file(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::file(path, cause))
    }
}
