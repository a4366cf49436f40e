//! The first guess at each score's share of the failures, which the tails' corrections then refine.
//!
//! The lowest scores that hold a share `q` of the predictions are taken to hold `q` to some power of the failures.

use std::array::from_fn;

use super::evidence::Predicted;
use super::histogram::{BANDS, Histogram};

/// The exponent, unless the failures show a worse ranking. It stands for what other projects have shown.
const USUAL_EXPONENT: f64 = 1.55;
/// The best fit is led by the highest scores. For the lowest, an exponent that is this many times as large does better.
const TAIL_FACTOR: f64 = 1.35;
/// The exponents that are tried fall by this factor.
const STEP: f64 = 0.88;
/// They fall this many times at the most.
const STEPS: i32 = 18;
/// The standard deviation of the logarithm of the exponent, before any failure is seen.
const PRIOR_DEVIATION: f64 = 0.35;

/// Each band's share of the failures. `chances` holds each band's chance of being run, and `seen` its failures.
pub(super) fn starting_shares(predicted: &Predicted, chances: &[f64; BANDS], seen: &Histogram) -> Histogram {
    let sums = Histogram(from_fn(|band| predicted.ran.0[band] + predicted.skipped.0[band])).running_totals();
    let predicted_up_to = sums.map(|sum| sum / sums[BANDS - 1]);
    // A ranking that is worse than it claims has too few failures at the scores that run. That shows long before
    // full runs have found the rest.
    let mut best = (f64::NEG_INFINITY, USUAL_EXPONENT);
    for step in 0..=STEPS {
        let factor = STEP.powi(step);
        let fit =
            log_likelihood(&shares(&predicted_up_to, factor * USUAL_EXPONENT / TAIL_FACTOR), chances, seen)
                - 0.5 * (factor.ln() / PRIOR_DEVIATION).powi(2);
        if fit <= best.0 {
            break;
        }
        best = (fit, factor * USUAL_EXPONENT);
    }
    shares(&predicted_up_to, best.1)
}

fn shares(predicted_up_to: &[f64; BANDS], exponent: f64) -> Histogram {
    let up_to = predicted_up_to.map(|share| share.powf(exponent));
    Histogram(from_fn(|band| if band == 0 { up_to[0] } else { up_to[band] - up_to[band - 1] }))
}

/// How well the shares explain at which scores the failures were seen, given that only tests which ran can show one.
fn log_likelihood(shares: &Histogram, chances: &[f64; BANDS], seen: &Histogram) -> f64 {
    let visible: f64 = shares.0.iter().zip(chances).map(|(share, chance)| share * chance).sum();
    let mut sum = 0.0;
    for (share, failures) in shares.0.iter().zip(seen.0) {
        if failures > 0.0 && *share > 0.0 {
            sum += failures * (share / visible).ln();
        }
    }
    sum
}
