//! The `shortlist-trainer` program: tables, the nightly job, the replay, the analyst's tools and the simulator.

mod analysis;
pub mod commands;
pub mod coverage;
mod doctor;
mod export;
pub mod history;
mod nightly;
mod priors;
mod progress;
pub mod replay;
mod report;
pub mod runs;
pub mod shelf;
pub mod simulator;
pub mod tables;
