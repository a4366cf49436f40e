//! Boosted trees, calibration, the selection rules, metrics and the model file. No I/O.

mod assessment;
pub mod booster;
mod calibration;
mod error;
mod examples;
mod forest;
mod habits;
mod learner;
mod ledger;
pub mod metrics;
mod model_file;
mod prior;
mod promise;
mod random;
mod ranker;
mod recipe;
pub mod selection;
mod single_tree;
mod strategy;
mod suite;
mod trial;

pub use assessment::Assessment;
pub use calibration::{Calibration, Cutoff};
pub use error::{Error, Result};
pub use forest::Forest;
pub use habits::Habits;
pub use learner::Learner;
pub use ledger::{FullRunAge, Ledger};
pub use model_file::Model;
pub use prior::{Contribution, Prior, Source};
pub use promise::{Estimate, Measure, Promise, Recall};
pub use ranker::{RULE_SCORE, Ranker};
pub use strategy::Strategy;
pub use suite::SuiteModel;
pub use trial::Upset;
