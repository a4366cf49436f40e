//! The `shortlist` program: what CI calls for each change.

pub mod backfill;
mod catching_up;
mod ci;
mod config;
pub mod console;
mod github;
pub mod init;
mod knowledge;
mod matching;
pub mod misses;
mod model_files;
mod plan;
mod project;
mod promise;
pub mod reach;
pub mod record;
pub mod refresh;
pub mod run;
mod runners;
pub mod select;
pub mod sharing;
mod signals;
mod situation;
mod tail;

pub use ci::Environment;
pub use config::{Budget, Config, PathPatterns, Period};
pub use matching::Matcher;
pub use model_files::{check_none_lost, open_current_model, previous_model, read_model, read_prior};
pub use plan::Plan;
pub use project::{HistoryArgs, Project};
pub use promise::{RecallArgs, describe_calibration};
pub use tail::oldest_accepted_time;
