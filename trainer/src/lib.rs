//! The `shortlist-trainer` program: tables, training, the replay and the simulator.

pub mod commands;
pub mod hiding;
pub mod history;
mod nightly;
mod priors;
mod progress;
pub mod replay;
pub mod simulator;
pub mod tables;
