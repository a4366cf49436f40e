pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot train: {0}")]
    Training(String),
    #[error("cannot train: {0}")]
    Linfa(#[from] linfa::Error),
    #[error(transparent)]
    Stored(#[from] shortlist_datasets::envelope::Error),
}
