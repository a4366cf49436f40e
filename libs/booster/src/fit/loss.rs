//! The logistic loss, and its derivatives.

use rayon::prelude::*;

use super::sums::Scale;

pub struct Gradients {
    /// The first and second derivative for each row.
    pub per_row: Vec<[f32; 2]>,
    /// Of the first derivatives' sizes.
    pub total: f64,
    pub scale: Scale,
}

impl Gradients {
    pub fn new(rows: usize) -> Self {
        Self { per_row: vec![[0.0; 2]; rows], total: 0.0, scale: Scale::default() }
    }

    pub fn update(&mut self, scores: &[f32], labels: &[bool], weights: &[f32]) {
        const ROWS: usize = 16_384;
        let inputs = (scores.par_chunks(ROWS), labels.par_chunks(ROWS), weights.par_chunks(ROWS));
        let totals: Vec<[f64; 2]> = (self.per_row.par_chunks_mut(ROWS).zip(inputs))
            .with_min_len(2)
            .map(|(gradients, (scores, labels, weights))| differentiate(gradients, scores, labels, weights))
            .collect();
        let totals = [0, 1].map(|k| totals.iter().map(|total| total[k]).sum());
        (self.total, self.scale) = (totals[0], Scale::new(totals, scores.len()));
    }
}

/// Gives the totals of their sizes.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
fn differentiate(gradients: &mut [[f32; 2]], scores: &[f32], labels: &[bool], weights: &[f32]) -> [f64; 2] {
    for (((gradient, score), label), weight) in gradients.iter_mut().zip(scores).zip(labels).zip(weights) {
        let probability = 1.0 / (1.0 + exp(-score));
        *gradient = [weight * (probability - f32::from(*label)), weight * probability * (1.0 - probability)];
    }
    let mut totals = [0.0_f64; 16];
    for some in gradients.as_flattened().chunks(totals.len()) {
        totals.iter_mut().zip(some).for_each(|(total, value)| *total += f64::from(value.abs()));
    }
    [0, 1].map(|k| totals[k..].iter().step_by(2).sum())
}

/// Unlike the system's, it vectorises, and gives the same bits everywhere.
#[inline(always)]
fn exp(x: f32) -> f32 {
    // Adding this leaves a whole number in the lowest bits.
    const ROUNDER: f32 = 12_582_912.0;
    let x = x.clamp(-80.0, 80.0);
    let shifted = x * std::f32::consts::LOG2_E + ROUNDER;
    let doublings = shifted - ROUNDER;
    // The logarithm of 2 is taken in two parts, the first of which multiplies exactly.
    let rest = x - doublings * (355.0 / 512.0) + doublings * 2.121_944_4e-4;
    let series = [720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0]
        .iter()
        .fold(1.0 / 5_040.0, |sum, factorial: &f32| sum * rest + factorial.recip());
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

/// Of some labels, each with its weight.
pub fn log_odds(rows: impl Iterator<Item = (bool, f32)>) -> f32 {
    let mut totals = [1e-6_f64; 2];
    rows.for_each(|(label, weight)| totals[usize::from(label)] += f64::from(weight));
    (totals[1] / totals[0]).ln() as f32
}

#[cfg(test)]
mod tests {
    #[test]
    fn exp_matches_the_systems() {
        for x in (-80_000..=80_000).map(|step| step as f32 / 1_000.0) {
            assert!((f64::from(super::exp(x)) / f64::from(x).exp() - 1.0).abs() < 3e-7, "{x}");
        }
    }
}
