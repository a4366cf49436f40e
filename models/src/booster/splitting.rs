//! Finds the best place to split a leaf, from its histograms.

use super::histogram::Sums;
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
    pub left: Sums,
}

/// `histogram` ends with the bin of missing values.
pub fn best_cut(
    params: &BoosterParams,
    histogram: &[Sums],
    total: Sums,
    bounds: Bounds,
    trend: Trend,
) -> Option<Cut> {
    let (&missing, known) = histogram.split_last()?;
    let fall_in_loss =
        |sums: Sums, output: f64| -(2.0 * sums.gradient + (sums.hessian + params.l2) * output) * output;
    let large_enough =
        |sums: Sums| sums.rows as usize >= params.min_leaf_rows && sums.hessian >= params.min_leaf_hessian;
    let unsplit = fall_in_loss(total, bounds.output(total, params.l2));
    let mut best: Option<Cut> = None;
    let mut consider = |bin: usize, left: Sums, missing_left: bool| {
        let right = total - left;
        if !large_enough(left) || !large_enough(right) {
            return;
        }
        let (left_output, right_output) = (bounds.output(left, params.l2), bounds.output(right, params.l2));
        let against_trend = match trend {
            Trend::Rising => left_output > right_output,
            Trend::Falling => left_output < right_output,
            Trend::Free => false,
        };
        let gain = fall_in_loss(left, left_output) + fall_in_loss(right, right_output) - unsplit;
        if !against_trend && gain > best.map_or(MIN_GAIN, |best| best.gain) {
            best = Some(Cut { gain, bin, missing_left, left });
        }
    };
    let mut left = Sums::default();
    for (bin, sums) in known.iter().enumerate().filter(|(bin, sums)| sums.rows > 0 || *bin == 0) {
        left = left + *sums;
        if missing.rows > 0 {
            consider(bin, left, false);
            consider(bin, left + missing, true);
        } else {
            // No row here lacks the value. One that does later goes with the majority.
            consider(bin, left, 2.0 * left.hessian >= total.hessian);
        }
    }
    best
}
