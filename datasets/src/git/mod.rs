//! Everything that Shortlist asks of git. The only module that knows git2.

mod ancestors;
mod changes;
mod commit_history;
mod diff;
mod files;
pub mod patch;
mod quoting;
mod repo;
mod revisions;
mod snapshots;
mod trees;

pub use changes::DiffScope;
pub use commit_history::CommitHistory;
pub use diff::GitChange;
pub use files::Blob;
pub use quoting::unquote;
pub use repo::Repo;
pub use revisions::RevisionKind;
pub use snapshots::Snapshot;
