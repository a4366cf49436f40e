pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot train: {0}")]
    Training(String),
    #[error("cannot train: {0}")]
    Booster(#[from] shortlist_booster::Error),
    #[error(transparent)]
    Stored(#[from] shortlist_codec::envelope::Error),
}
