//! Why a stored file cannot be used.

/// A result that fails with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a file, or a part of one, cannot be decoded or encoded.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It is damaged or of another kind, or cannot be encoded. The text says which.
    #[error("{0}")]
    Unusable(String),
    /// A later release wrote it, in a format that this one does not know.
    #[error("{kind} format {version} needs a newer Shortlist")]
    Newer {
        /// The kind of file, such as `model`.
        kind: &'static str,
        /// The number of its format.
        version: u64,
    },
    /// A later release wrote it, and added the section with this name.
    #[error("its section `{0}` needs a newer Shortlist")]
    UnknownSection(String),
    /// Its format is older than any that this release reads.
    #[error("{kind} format {version} is too old for this Shortlist to read; make the {kind} anew")]
    Older {
        /// The kind of file, such as `model`.
        kind: &'static str,
        /// The number of its format.
        version: u64,
    },
}

impl Error {
    /// Whether the file may be sound, and only too new. Such a file must not be replaced as a damaged one is.
    pub fn needs_newer_release(&self) -> bool {
        matches!(self, Self::Newer { .. } | Self::UnknownSection(_))
    }
}
