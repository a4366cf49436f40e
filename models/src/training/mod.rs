//! Fits trees to a history, and compares them with others.

pub mod baseline_comparison;
pub mod champion_challenger;
pub mod examples;
pub mod hyperparameters;
pub mod learner;
pub mod pretraining;
pub mod xgboost;
