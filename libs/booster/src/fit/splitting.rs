//! Finds the best place to split a leaf, from its histograms.

use std::array::from_fn;
use std::hint::select_unpredictable;

use super::histogram::{Group, LANES};
use super::sums::{Packed, Scale, Sums};
use crate::params::{BoosterParams, MonotoneConstraint};

/// Smaller gains are rounding errors.
const MIN_GAIN: f64 = 1e-9;

/// The range of outputs that `max_leaf_step` and the monotone constraints leave open to a leaf.
#[derive(Clone, Copy)]
pub struct OutputBounds {
    /// The lowest output allowed.
    pub low: f64,
    /// The highest output allowed.
    pub high: f64,
}

impl OutputBounds {
    /// The output that minimises the loss of these rows.
    #[inline(always)]
    pub fn output(self, sums: Sums, l2: f64) -> f64 {
        // `max` and `min` would spend instructions on NaN, which cannot arise.
        let at_least = |value: f64, least: f64| if value > least { value } else { least };
        let output = at_least(-sums.gradient / at_least(sums.hessian + l2, f64::MIN_POSITIVE), self.low);
        if output < self.high { output } else { self.high }
    }

    /// The bounds of the left and the right child, given their outputs.
    ///
    /// The children of a monotone split stay on their own sides of the middle, and so do their descendants.
    pub fn of_children(self, constraint: MonotoneConstraint, left: f64, right: f64) -> [Self; 2] {
        let middle = left.midpoint(right);
        let below = Self { high: middle, ..self };
        let above = Self { low: middle, ..self };
        match constraint {
            MonotoneConstraint::Rising => [below, above],
            MonotoneConstraint::Falling => [above, below],
            MonotoneConstraint::Free => [self, self],
        }
    }
}

/// One way to split a leaf on a given feature.
#[derive(Clone, Copy)]
pub struct SplitCandidate {
    /// Twice the fall in the loss that the split is estimated to bring.
    pub gain: f64,
    /// The last bin that goes left.
    pub bin: usize,
    /// Whether missing values go left.
    pub missing_left: bool,
    /// The sums over the rows that go left.
    pub left: Packed,
}

/// A leaf that may be split.
pub struct Leaf<'a> {
    /// The limits and the penalty that apply to its children.
    pub params: &'a BoosterParams,
    /// The units of the sums.
    pub scale: Scale,
    /// The sums over all its rows.
    pub total: Packed,
    /// The outputs that are open to it and to its children.
    pub bounds: OutputBounds,
}

/// What the search needs to know of the feature in one lane.
#[derive(Clone, Copy)]
pub struct Lane {
    /// The bin for missing values, which follows all the others.
    pub missing_bin: usize,
    /// How the output may move as the feature grows.
    pub constraint: MonotoneConstraint,
}

impl Leaf<'_> {
    /// The best split on each feature of a group, or `None` for a feature on which no split gains anything.
    pub fn best_splits(&self, group: &Group, lanes: [Lane; LANES]) -> [Option<SplitCandidate>; LANES] {
        let missing: [Packed; LANES] = from_fn(|lane| group[lanes[lane].missing_bin][lane]);
        let none = [Packed::default(); LANES];
        let with_missing_right = search(self, group, &lanes, none);
        let with_missing_left =
            if missing == none { with_missing_right } else { search(self, group, &lanes, missing) };
        from_fn(|lane| {
            let right = with_missing_right[lane];
            let left = with_missing_left[lane];
            // The higher gain wins, and then the lower bin.
            let left_is_better = (left.gain, right.bin) > (right.gain, left.bin);
            let best = if left_is_better { left } else { right };
            // Where no training row lacks the value, a later row that does goes with the majority.
            let none_is_missing = missing[lane] == Packed::default();
            let left_is_majority =
                2.0 * self.scale.unpack(best.left).hessian >= self.scale.unpack(self.total).hessian;
            let missing_left = left_is_better || (none_is_missing && left_is_majority);
            (best.gain > MIN_GAIN).then_some(SplitCandidate { missing_left, ..best })
        })
    }
}

/// Tries each bin in turn as the last on the left, and returns each lane's first best split.
///
/// `start` holds the sums that go left in any case. The loop has no branches, so the lanes go as one vector: hence
/// `&` for `&&`, and one array for each quantity. The caller sets `missing_left`.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn search(
    leaf: &Leaf<'_>,
    group: &Group,
    lanes: &[Lane; LANES],
    start: [Packed; LANES],
) -> [SplitCandidate; LANES] {
    let Leaf { params: &BoosterParams { l2, min_leaf_rows, min_leaf_hessian, .. }, scale, total, bounds } =
        *leaf;
    let fall_in_loss =
        |sums: Sums, output: f64| -(2.0 * sums.gradient + (sums.hessian + l2) * output) * output;
    let large_enough = |sums: Sums| (sums.rows >= min_leaf_rows as f64) & (sums.hessian >= min_leaf_hessian);
    let unsplit = fall_in_loss(scale.unpack(total), bounds.output(scale.unpack(total), l2));
    let ends = lanes.map(|lane| lane.missing_bin);
    let signs = lanes.map(|lane| f64::from(lane.constraint.sign()));
    let mut best = Best::default();
    // The running sums on the left, as one array for each half of a `Packed`.
    let mut lefts = [0, 1].map(|half| start.map(|sums| sums.0[half]));
    for (bin, sums) in group.iter().enumerate().take(ends.into_iter().max().unwrap_or(0)) {
        for lane in 0..LANES {
            let packed = Packed([lefts[0][lane], lefts[1][lane]]) + sums[lane];
            [lefts[0][lane], lefts[1][lane]] = packed.0;
            let left = scale.unpack(packed);
            let right = scale.unpack(total - packed);
            let left_output = bounds.output(left, l2);
            let right_output = bounds.output(right, l2);
            let gain = fall_in_loss(left, left_output) + fall_in_loss(right, right_output) - unsplit;
            let keeps_constraint = signs[lane] * (right_output - left_output) >= 0.0;
            let is_allowed = (bin < ends[lane]) & large_enough(left) & large_enough(right) & keeps_constraint;
            let is_best = is_allowed & (gain > best.gains[lane]);
            best.gains[lane] = select_unpredictable(is_best, gain, best.gains[lane]);
            best.bins[lane] = select_unpredictable(is_best, bin, best.bins[lane]);
        }
    }
    from_fn(|lane| {
        let gain = best.gains[lane];
        let bin = best.bins[lane];
        let left = group[..=bin].iter().fold(start[lane], |left, sums| left + sums[lane]);
        SplitCandidate { gain, bin, missing_left: false, left }
    })
}

/// The best split so far in each lane.
#[derive(Default)]
struct Best {
    gains: [f64; LANES],
    bins: [usize; LANES],
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn the_split_is_the_best_of_all_that_a_plain_search_allows() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let params = BoosterParams { l2: 1.0, min_leaf_rows: 9, ..BoosterParams::default() };
        let scale = Scale::new([200.0; 2], 200);
        let bounds = OutputBounds { low: f64::MIN, high: f64::MAX };
        for constraint in
            [MonotoneConstraint::Free, MonotoneConstraint::Rising, MonotoneConstraint::Falling].repeat(30)
        {
            let missing = random.random_range(2..70);
            let rows: Vec<(usize, [f32; 2])> = (0..200)
                .map(|_| {
                    (random.random_range(0..=missing), [random.random_range(-1.0..1.0), random.random()])
                })
                .collect();
            let mut bins = [[Packed::default(); LANES]; 256];
            for (bin, row) in &rows {
                bins[*bin][3] = bins[*bin][3] + scale.pack(*row);
            }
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
                let against =
                    if left.0 < right.0 { MonotoneConstraint::Falling } else { MonotoneConstraint::Rising };
                if left.2.min(right.2) >= 9 && constraint != against {
                    left.1 + right.1 - side(&|_| true).1
                } else {
                    0.0
                }
            };
            let best = (0..missing).flat_map(|bin| [gain(bin, false), gain(bin, true)]).fold(0.0, f64::max);
            let total = bins.iter().fold(Packed::default(), |total, bin| total + bin[3]);
            let lanes =
                from_fn(|lane| Lane { missing_bin: if lane == 3 { missing } else { 255 }, constraint });
            let candidate = Leaf { params: &params, scale, total, bounds }.best_splits(&bins, lanes)[3];
            assert!(
                (candidate.map_or(0.0, |candidate| gain(candidate.bin, candidate.missing_left)) - best).abs()
                    < 1e-9
            );
        }
    }
}
