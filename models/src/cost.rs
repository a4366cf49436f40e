//! What it costs to run a test. Every cost in Shortlist is one of these three.

/// Reports round quick tests down to nothing, yet no test is free to run.
const LEAST_SECONDS: f64 = 0.01;

/// What a test adds to a measured cost: its seconds, or 1 where no duration is known.
pub fn measured(seconds: Option<f32>) -> f64 {
    seconds.map_or(1.0, f64::from)
}

/// What a test takes out of a budget or a shard. It is never nothing, or any share would hold all quick tests.
pub fn planned(seconds: Option<f32>) -> f64 {
    measured(seconds).max(LEAST_SECONDS)
}

/// What a test's risk is divided by to give its score. Stored cutoffs are on the scale that this sets.
pub(crate) fn divisor(seconds: f32) -> f64 {
    f64::from(seconds) + LEAST_SECONDS
}
