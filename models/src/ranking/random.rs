//! Random numbers that depend only on the run and the test, so that no reordering or restart changes them.

use shortlist_features::TestId;

/// What a number is used for. The numbers of different streams are independent.
#[derive(Clone, Copy)]
pub enum Stream {
    /// It decides which rows are kept for training.
    Sampling = 1,
    /// It orders tests with equal scores.
    TieBreak = 2,
    /// It decides which runs of a large suite are scored whole for calibration.
    Calibration = 3,
}

/// A number in (0, 1) for one test in one run.
pub fn uniform(stream: Stream, step: u32, test: TestId) -> f64 {
    // The finaliser of SplitMix64.
    let mut bits = (u64::from(step) << 32 | test.index() as u64)
        .wrapping_add((stream as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15));
    bits = (bits ^ bits >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    (((bits ^ bits >> 31) >> 12) as f64 + 0.5) / (1_u64 << 52) as f64
}
