//! Finds the best place to split a leaf, from its histograms.

use std::array::from_fn;
use std::hint::select_unpredictable;

use super::histogram::{Group, LANES};
use super::sums::{Packed, Scale, Sums};
use crate::params::{BoosterParams, MonotoneConstraint};

/// Smaller gains are rounding errors.
const MIN_GAIN: f64 = 1e-9;

/// The outputs that monotone constraints leave open to a leaf.
#[derive(Clone, Copy)]
pub struct OutputBounds {
    pub low: f64,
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

    /// The children of a monotone split stay on their own sides of the middle, and so do theirs.
    pub fn of_children(self, constraint: MonotoneConstraint, left: f64, right: f64) -> [Self; 2] {
        let middle = left.midpoint(right);
        let (below, above) = (Self { high: middle, ..self }, Self { low: middle, ..self });
        match constraint {
            MonotoneConstraint::Rising => [below, above],
            MonotoneConstraint::Falling => [above, below],
            MonotoneConstraint::Free => [self, self],
        }
    }
}

#[derive(Clone, Copy)]
pub struct SplitCandidate {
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
    pub bounds: OutputBounds,
}

/// What the search needs to know of the feature in one lane.
#[derive(Clone, Copy)]
pub struct Lane {
    pub missing_bin: usize,
    pub constraint: MonotoneConstraint,
}

impl Leaf<'_> {
    /// For each feature of a group.
    pub fn best_splits(&self, group: &Group, lanes: [Lane; LANES]) -> [Option<SplitCandidate>; LANES] {
        let missing: [Packed; LANES] = from_fn(|lane| group[lanes[lane].missing_bin][lane]);
        let none = [Packed::default(); LANES];
        let on_right = search(self, group, &lanes, none);
        let on_left = if missing == none { on_right } else { search(self, group, &lanes, missing) };
        from_fn(|lane| {
            let (right, left) = (on_right[lane], on_left[lane]);
            let missing_left = (left.gain, right.bin) > (right.gain, left.bin);
            let candidate = if missing_left { left } else { right };
            // Where no row lacks the value, one that does later goes with the majority.
            let is_majority =
                2.0 * self.scale.unpack(candidate.left).hessian >= self.scale.unpack(self.total).hessian;
            let missing_left = missing_left || missing[lane] == Packed::default() && is_majority;
            (candidate.gain > MIN_GAIN).then_some(SplitCandidate { missing_left, ..candidate })
        })
    }
}

/// Each lane's first best candidate, with `start` on the left. It has no branches, so the lanes go as one vector.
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
    let mut lefts = [0, 1].map(|half| start.map(|sums| sums.0[half]));
    for (bin, sums) in group.iter().enumerate().take(ends.into_iter().max().unwrap_or(0)) {
        for lane in 0..LANES {
            let packed = Packed([lefts[0][lane], lefts[1][lane]]) + sums[lane];
            [lefts[0][lane], lefts[1][lane]] = packed.0;
            let (left, right) = (scale.unpack(packed), scale.unpack(total - packed));
            let (left_output, right_output) = (bounds.output(left, l2), bounds.output(right, l2));
            let gain = fall_in_loss(left, left_output) + fall_in_loss(right, right_output) - unsplit;
            let keeps_constraint = signs[lane] * (right_output - left_output) >= 0.0;
            let is_allowed = (bin < ends[lane]) & large_enough(left) & large_enough(right) & keeps_constraint;
            let is_best = is_allowed & (gain > best.gains[lane]);
            best.gains[lane] = select_unpredictable(is_best, gain, best.gains[lane]);
            best.bins[lane] = select_unpredictable(is_best, bin, best.bins[lane]);
        }
    }
    from_fn(|lane| {
        let (gain, bin) = (best.gains[lane], best.bins[lane]);
        let left = group[..=bin].iter().fold(start[lane], |left, sums| left + sums[lane]);
        SplitCandidate { gain, bin, missing_left: false, left }
    })
}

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
    fn the_cut_is_the_best_of_all_that_a_plain_search_allows() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let params = BoosterParams { l2: 1.0, min_leaf_rows: 9, ..BoosterParams::default() };
        let (scale, bounds) = (Scale::new([200.0; 2], 200), OutputBounds { low: f64::MIN, high: f64::MAX });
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
