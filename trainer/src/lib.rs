//! The `shortlist-trainer` program: tables, the nightly job, the replay, the analyst's tools and the simulator.

pub mod commands;
mod demo;
mod doctor;
pub mod evaluate;
mod export;
pub mod history;
mod import;
pub mod minimize;
mod policy_in_use;
mod priors;
mod progress;
mod report;
pub mod simulator;
mod train;
