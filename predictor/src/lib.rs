//! The `shortlist` program: what CI calls for each change.

mod backfill;
pub mod commands;
mod init;
mod record;
pub mod run;
