//! Ranking, calibration, training and the model file. No I/O.

mod calibration;
mod change_risk;
pub mod cut;
mod error;
mod format;
pub mod metrics;
mod ranking;
mod run_log;
mod suite;
mod training;

pub use calibration::recall_target::{Estimate, Measure, Recall, RecallTarget};
pub use calibration::{Calibration, Cutoff};
pub use change_risk::{ChangeRisk, TrackRecord};
pub use error::{Error, Result};
pub use format::ingested::IngestedRecords;
pub use format::model_file::{Model, Training};
pub use ranking::explanation::{Explanation, Factor};
pub use ranking::feature_matrix::FeatureMatrix;
pub use ranking::ranker::{RECENT_FAILURE_SCORE, RULE_SCORE, Ranker};
pub use ranking::strategy::Strategy;
pub use run_log::green_commits::GreenCommits;
pub use run_log::jobs::JobLog;
pub use run_log::runner_stats::RunnerStats;
pub use run_log::{FullRunAge, RunLog};
pub use suite::SuiteModel;
pub use training::baseline_comparison::BaselineWin;
pub use training::champion_challenger::{ChampionChallenger, LatestRuns};
pub use training::hyperparameters::is_learned;
pub use training::learner::{Learned, Learner, TrainingRow};
pub use training::prior::{Contribution, Prior, Source};
pub use training::xgboost::ImportedTrees;
