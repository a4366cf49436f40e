//! The `shortlist` program: what CI calls for each change.

pub mod backfill;
mod ci;
mod config;
pub mod console;
mod github;
pub mod init;
mod knowledge;
mod matching;
pub mod misses;
mod plan;
mod project;
mod promise;
pub mod reach;
pub mod record;
pub mod run;
mod runners;
pub mod select;
pub mod sharing;
mod signals;
mod situation;

pub use ci::Environment;
pub use config::{Budget, Config, PathPatterns, Period};
pub use knowledge::{check_none_lost, open_current_model, read_model, read_prior};
pub use matching::Matcher;
pub use plan::Plan;
pub use project::{HistoryArgs, Project, previous_model};
pub use promise::{PromiseArgs, describe_calibration};
