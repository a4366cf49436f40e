//! The scale that scores are on, which ranking and calibration share.

/// The score of a test that must run. It is above any score that a ranker gives, so such tests come first.
pub const REQUIRED_SCORE: f64 = 1e9;

/// The probability that some log-odds stand for.
pub(crate) fn risk(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}
