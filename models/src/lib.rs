//! Boosted trees, calibration, the selection rules, metrics and the model file. No I/O.

mod assessment;
pub mod booster;
mod calibration;
mod error;
mod examples;
mod forest;
mod learner;
mod ledger;
pub mod metrics;
mod model_file;
mod random;
mod recipe;
pub mod selection;
mod single_tree;
mod strategy;
mod suite;

pub use assessment::Assessment;
pub use calibration::{Calibration, Promise, Recall};
pub use error::{Error, Result};
pub use forest::Forest;
pub use learner::{Learner, retrains_before};
pub use ledger::{FullRunAge, Ledger};
pub use model_file::Model;
pub use strategy::{RULE_SCORE, Ranker, Strategy};
pub use suite::SuiteModel;
