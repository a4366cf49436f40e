//! What can go wrong in training a model or in opening one.

/// A result that fails with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a model or a prior could not be trained, read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The history has nothing to learn from, for the reason given.
    #[error("cannot train: {0}")]
    Training(String),
    /// The booster refused its rows or its parameters.
    #[error("cannot train: {0}")]
    Booster(#[from] shortlist_booster::Error),
    /// A file, or a part of one, cannot be decoded or encoded.
    #[error(transparent)]
    Stored(#[from] shortlist_codec::Error),
}
