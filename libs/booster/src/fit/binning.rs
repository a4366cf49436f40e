//! Turns each feature into one byte a row, once, before any tree grows.

use ndarray::{ArrayView1, ArrayView2, Axis, s};
use rayon::prelude::*;

const QUANTILE_SAMPLE: usize = 131_072;
/// Rows that stay in the cache while each of their columns is read.
const BLOCK: usize = 4_096;

pub struct BinnedMatrix {
    pub columns: Vec<BinnedColumn>,
}

pub struct BinnedColumn {
    /// Bin `k` holds the values up to `upper_bounds[k]`. The last bound is infinite.
    pub upper_bounds: Vec<f32>,
    pub bins: Vec<u8>,
}

impl BinnedMatrix {
    pub fn new(rows: ArrayView2<'_, f32>, max_bins: usize) -> Self {
        let stride = rows.nrows().div_ceil(QUANTILE_SAMPLE) as isize;
        let sampled = rows.slice(s![..;stride, ..]);
        let mut samples = vec![Vec::with_capacity(sampled.nrows()); rows.ncols()];
        for block in sampled.axis_chunks_iter(Axis(0), BLOCK / 8) {
            for (sample, values) in samples.iter_mut().zip(block.columns()) {
                values.iter().filter(|value| !value.is_nan()).for_each(|value| sample.push(*value));
            }
        }
        let unfilled = |sample: Vec<f32>| {
            let mut keys = Vec::from_iter(sample.iter().map(|value| ordered(value.to_bits() as i32)));
            keys.sort_unstable();
            let sorted = Vec::from_iter(keys.iter().map(|key| f32::from_bits(ordered(*key) as u32)));
            BinnedColumn { upper_bounds: upper_bounds(&sorted, max_bins), bins: vec![0; rows.nrows()] }
        };
        let mut columns: Vec<BinnedColumn> = samples.into_par_iter().map(unfilled).collect();
        for (block, rows) in rows.axis_chunks_iter(Axis(0), BLOCK).enumerate() {
            columns
                .par_iter_mut()
                .enumerate()
                .for_each(|(k, column)| column.fill(block * BLOCK, rows.column(k)));
        }
        Self { columns }
    }

    pub fn has_missing(&self, feature: usize) -> bool {
        let column = &self.columns[feature];
        column.bins.contains(&(column.missing_bin() as u8))
    }

    pub fn varies(&self, feature: usize) -> bool {
        let bins = &self.columns[feature].bins;
        bins.iter().any(|bin| *bin != bins[0])
    }
}

impl BinnedColumn {
    fn fill(&mut self, first: usize, values: ArrayView1<'_, f32>) {
        find_bins(&mut self.bins[first..][..values.len()], &values.to_vec(), &self.upper_bounds);
    }

    /// It follows the bins of known values.
    pub fn missing_bin(&self) -> usize {
        self.upper_bounds.len()
    }
}

/// Counting the bounds below many values at once is quicker than searching for each.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
fn find_bins(bins: &mut [u8], values: &[f32], bounds: &[f32]) {
    const AT_ONCE: usize = 64;
    for (bins, values) in bins.chunks_mut(AT_ONCE).zip(values.chunks(AT_ONCE)) {
        let (mut some, mut below) = ([0.0; AT_ONCE], [0_u32; AT_ONCE]);
        some[..values.len()].copy_from_slice(values);
        for bound in bounds {
            // A missing value is above them all.
            (0..AT_ONCE).for_each(|place| below[place] += if some[place] <= *bound { 0 } else { 1 });
        }
        bins.iter_mut().zip(below).for_each(|(bin, below)| *bin = below as u8);
    }
}

/// From a float's bits to a whole number that sorts as the float does, and back.
fn ordered(bits: i32) -> i32 {
    bits ^ (bits >> 31 & i32::MAX)
}

/// Bins of about equal size. A very common value, often zero, gets one bin and leaves the rest to the others.
fn upper_bounds(sorted: &[f32], max_bins: usize) -> Vec<f32> {
    let distinct: Vec<&[f32]> = sorted.chunk_by(|a, b| a == b).collect();
    let is_common = |same: &[f32]| distinct.len() <= max_bins || same.len() * max_bins >= sorted.len();
    let common = distinct.iter().filter(|same| is_common(same));
    let (common_values, common_rows) =
        common.fold((0, 0), |(values, rows), same| (values + 1, rows + same.len()));
    let rows_per_bin =
        (sorted.len() - common_rows).div_ceil(max_bins.saturating_sub(2 * common_values).max(1));
    let mut bounds = Vec::new();
    let mut in_bin = 0;
    for pair in distinct.windows(2) {
        in_bin += pair[0].len();
        if (in_bin >= rows_per_bin || is_common(pair[0]) || is_common(pair[1])) && bounds.len() + 1 < max_bins
        {
            let (below, above) = (pair[0][0], pair[1][0]);
            bounds.push(Some(below.midpoint(above)).filter(|middle| *middle < above).unwrap_or(below));
            in_bin = 0;
        }
    }
    bounds.push(f32::INFINITY);
    bounds
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn each_value_is_in_the_first_bin_that_holds_it() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let odd = [f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 0.0, -0.0, f32::MAX, 1e-45];
        let rows = ndarray::Array2::from_shape_fn((2 * BLOCK + 5, 3), |(_, column)| match column {
            0 => odd[random.random_range(0..odd.len())],
            1 => random.random_range(-3..4) as f32,
            _ => random.random_range(-9.0..9.0),
        });
        for max_bins in [2, 3, 63, 64, 65, 255] {
            for (column, values) in
                BinnedMatrix::new(rows.view(), max_bins).columns.iter().zip(rows.columns())
            {
                for (bin, value) in column.bins.iter().zip(values) {
                    let plain = column.upper_bounds.iter().position(|bound| value <= bound);
                    assert_eq!(usize::from(*bin), plain.unwrap_or(column.missing_bin()), "{value}");
                }
            }
        }
    }
}
