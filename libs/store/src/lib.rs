//! Moves the history and the model to and from the team's store.

mod address;
mod archives;
mod backends;
mod cleanup;
mod client;
mod coverage;
mod deepen;
mod git_program;
pub mod pull;
pub mod push;
mod secrets;
mod upload;

pub use client::{Address, StoreClient, StoreOptions, Transfer};
