//! The kinds of store.

pub mod folder;
pub mod git_refs;
#[cfg(feature = "s3")]
pub mod s3;
