//! What `init` finds in a repository.

pub mod detect;
