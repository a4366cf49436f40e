//! The ways in which fitting can go wrong.

/// The result of fitting trees.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why trees could not be fitted.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The parameters or the rows are out of range.
    #[error("{0}")]
    Training(String),
    /// linfa refused the rows.
    #[error(transparent)]
    Linfa(#[from] linfa::Error),
}
