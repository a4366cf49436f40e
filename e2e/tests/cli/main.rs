//! `shortlist` and `shortlist-trainer` together, with no other tool.
#![allow(clippy::unwrap_used, clippy::panic)]

mod demo;
mod release_store;
