//! Chance that is a function of its subject, so that it survives reordering and restarts.

use shortlist_features::TestId;

#[derive(Clone, Copy)]
pub enum Stream {
    Sampling = 1,
    TieBreak = 2,
}

/// A number in (0, 1) for one test in one run.
pub fn uniform(purpose: Stream, step: u32, test: TestId) -> f64 {
    // The finaliser of SplitMix64.
    let mut bits = (u64::from(step) << 32 | test.index() as u64)
        .wrapping_add((purpose as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15));
    bits = (bits ^ bits >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    (((bits ^ bits >> 31) >> 12) as f64 + 0.5) / (1_u64 << 52) as f64
}
