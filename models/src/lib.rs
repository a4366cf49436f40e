//! Turns a history of runs into a [`Model`], and a model into scores and cutoffs. It does no I/O.
//!
//! A [`Learner`] walks through a history and trains a [`SuiteModel`]. For a change, that gives a
//! [`FeatureMatrix`], a [`Ranker`] scores it, and the ranker's [`Calibration`] says where to cut.

mod affected;
mod calibration;
mod change_risk;
pub mod cost;
pub mod cut;
mod error;
mod feature_matrix;
mod flakes;
mod format;
mod ingested;
mod known_failures;
mod labeled_run;
pub mod metrics;
mod model;
mod prior;
mod ranking;
mod reach_log;
mod run_log;
mod score;
mod stage;
mod strategy_choice;
mod suite;
mod training;

pub use affected::Affected;
pub use calibration::estimate::Estimate;
pub use calibration::recall_target::{Measure, Recall, RecallTarget};
pub use calibration::{Calibration, Cutoff};
pub use change_risk::{ChangeRisk, TrackRecord};
pub use error::{Error, Result};
pub use feature_matrix::FeatureMatrix;
pub use flakes::code_log::CodeLog;
pub use flakes::signs::{FlakeSign, Flakes};
pub use ingested::{IngestedRecords, PackedRecords};
pub use known_failures::{Checkout, KnownFailures, StandingFailures, StandingTest};
pub use model::{LazyModel, Model, Training};
pub use prior::{Prior, Source};
pub use ranking::explanation::{Explanation, Factor};
pub use ranking::ranker::Ranker;
pub use ranking::strategy::Strategy;
pub use reach_log::ReachLog;
pub use run_log::case_counts::JobKind;
pub use run_log::green_commits::GreenCommits;
pub use run_log::jobs::JobLog;
pub use run_log::runner_stats::RunnerStats;
pub use run_log::{FullRunAge, RunLog};
pub use score::REQUIRED_SCORE;
pub use stage::Stage;
pub use strategy_choice::StrategyChoice;
pub use suite::SuiteModel;
pub use training::baseline_comparison::BaselineWin;
pub use training::champion_challenger::{ChampionChallenger, LatestRuns};
pub use training::hyperparameters::is_learned;
pub use training::learner::{Learned, Learner, TrainingRow};
pub use training::pretraining::Contribution;
pub use training::xgboost::ImportedTrees;
