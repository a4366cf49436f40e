//! The `shortlist-trainer` program: tables, training, the replay and the simulator.

pub mod commands;
mod history;
mod progress;
pub mod replay;
pub mod simulator;
pub mod tables;
