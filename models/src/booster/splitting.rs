//! Finds the best place to split a leaf, from its histograms.

use super::histogram::LANES;
use super::sums::{Packed, Scale, Sums};
use super::{BoosterParams, Trend};

/// Smaller gains are rounding errors.
const MIN_GAIN: f64 = 1e-9;

/// The outputs that monotone constraints leave open to a leaf.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub low: f64,
    pub high: f64,
}

impl Bounds {
    /// The output that minimises the loss of these rows.
    #[inline(always)]
    pub fn output(self, sums: Sums, l2: f64) -> f64 {
        (-sums.gradient / (sums.hessian + l2).max(f64::MIN_POSITIVE)).max(self.low).min(self.high)
    }

    /// The children of a monotone split stay on their own sides of the middle, and so do theirs.
    pub fn of_children(self, trend: Trend, left: f64, right: f64) -> [Self; 2] {
        let middle = left.midpoint(right);
        let (below, above) = (Self { high: middle, ..self }, Self { low: middle, ..self });
        match trend {
            Trend::Rising => [below, above],
            Trend::Falling => [above, below],
            Trend::Free => [self, self],
        }
    }
}

#[derive(Clone, Copy)]
pub struct Cut {
    pub gain: f64,
    /// The last bin on the left.
    pub bin: usize,
    pub missing_left: bool,
    pub left: Packed,
}

/// A leaf that may be split.
pub struct Leaf<'a> {
    pub params: &'a BoosterParams,
    pub scale: Scale,
    pub total: Packed,
    pub bounds: Bounds,
}

impl Leaf<'_> {
    /// Of the feature in `lane`. `bins` ends with that of missing values.
    pub fn best_cut(&self, bins: &[[Packed; LANES]], lane: usize, trend: Trend) -> Option<Cut> {
        let (missing, known) = bins.split_last()?;
        let (missing, mut left) = (missing[lane], Packed::default());
        let lefts: Vec<Packed> = Vec::from_iter(known.iter().map(|bin| {
            left = left + bin[lane];
            left
        }));
        let mut gains = vec![0.0; lefts.len()];
        let mut best: Option<Cut> = None;
        let has_missing = missing != Packed::default();
        for with_missing in [false, true].into_iter().take(1 + usize::from(has_missing)) {
            let extra = if with_missing { missing } else { Packed::default() };
            fill_gains(self, &lefts, extra, trend, &mut gains);
            let gain = gains.iter().copied().fold(0.0, f64::max);
            let bin = gains.iter().position(|other| *other == gain)?;
            if best.map_or(gain > MIN_GAIN, |best| (gain, best.bin) > (best.gain, bin)) {
                let left = lefts[bin] + extra;
                // Where no row lacks the value, one that does later goes with the majority.
                let is_majority =
                    2.0 * self.scale.unpack(left).hessian >= self.scale.unpack(self.total).hessian;
                best =
                    Some(Cut { gain, bin, missing_left: with_missing || !has_missing && is_majority, left });
            }
        }
        best
    }
}

/// The gain of cutting after each bin, or 0 where that is not allowed. It has no branches, so it vectorises.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn fill_gains(leaf: &Leaf<'_>, lefts: &[Packed], extra: Packed, trend: Trend, gains: &mut [f64]) {
    let Leaf { params: &BoosterParams { l2, min_leaf_rows, min_leaf_hessian, .. }, scale, total, bounds } =
        *leaf;
    let fall_in_loss =
        |sums: Sums, output: f64| -(2.0 * sums.gradient + (sums.hessian + l2) * output) * output;
    let large_enough = |sums: Sums| (sums.rows >= min_leaf_rows as f64) & (sums.hessian >= min_leaf_hessian);
    let unsplit = fall_in_loss(scale.unpack(total), bounds.output(scale.unpack(total), l2));
    let (may_rise, may_fall) = (trend != Trend::Falling, trend != Trend::Rising);
    for (gain, left) in gains.iter_mut().zip(lefts) {
        let (left, right) = (scale.unpack(*left + extra), scale.unpack(total - *left - extra));
        let (left_output, right_output) = (bounds.output(left, l2), bounds.output(right, l2));
        let keeps_trend =
            (may_rise | (left_output >= right_output)) & (may_fall | (left_output <= right_output));
        let fall = fall_in_loss(left, left_output) + fall_in_loss(right, right_output) - unsplit;
        *gain =
            if large_enough(left) & large_enough(right) & keeps_trend & (fall > 0.0) { fall } else { 0.0 };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::{RngExt, SeedableRng};

    #[test]
    fn the_cut_is_the_best_of_all_that_a_plain_search_allows() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let params = BoosterParams { l2: 1.0, min_leaf_rows: 9, ..BoosterParams::default() };
        let (scale, bounds) = (Scale::new([200.0; 2], 200), Bounds { low: f64::MIN, high: f64::MAX });
        for trend in [Trend::Free, Trend::Rising, Trend::Falling].repeat(30) {
            let missing = random.random_range(2..70);
            let rows: Vec<(usize, [f32; 2])> = (0..200)
                .map(|_| {
                    (random.random_range(0..=missing), [random.random_range(-1.0..1.0), random.random()])
                })
                .collect();
            let mut bins = vec![[Packed::default(); LANES]; missing + 1];
            rows.iter().for_each(|(bin, row)| bins[*bin][3] = bins[*bin][3] + scale.pack(*row));
            // The output, the fall in loss and the number of the rows whose bins pass.
            let side = |holds: &dyn Fn(usize) -> bool| {
                let rows = || rows.iter().filter(|(bin, _)| holds(*bin));
                let [gradient, hessian] =
                    [0, 1].map(|k| rows().map(|(_, row)| f64::from(row[k])).sum::<f64>());
                (-gradient / (hessian + 1.0), gradient * gradient / (hessian + 1.0), rows().count())
            };
            let gain = |last: usize, missing_left: bool| {
                let goes_left = |bin: usize| bin <= last || bin == missing && missing_left;
                let (left, right) = (side(&goes_left), side(&|bin| !goes_left(bin)));
                let against = if left.0 < right.0 { Trend::Falling } else { Trend::Rising };
                if left.2.min(right.2) >= 9 && trend != against {
                    left.1 + right.1 - side(&|_| true).1
                } else {
                    0.0
                }
            };
            let best = (0..missing).flat_map(|bin| [gain(bin, false), gain(bin, true)]).fold(0.0, f64::max);
            let total = bins.iter().fold(Packed::default(), |total, bin| total + bin[3]);
            let cut = Leaf { params: &params, scale, total, bounds }.best_cut(&bins, 3, trend);
            assert!((cut.map_or(0.0, |cut| gain(cut.bin, cut.missing_left)) - best).abs() < 1e-9);
        }
    }
}
