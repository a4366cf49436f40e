//! `shortlist` and `shortlist-trainer` together, with no other tool.
#![allow(clippy::unwrap_used, clippy::panic)]

mod demo;
mod faulty_project;
mod known_failures;
mod random_team;
mod release_store;
