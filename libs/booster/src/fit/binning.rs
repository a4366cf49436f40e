//! Turns each feature into one byte a row, once, before any tree grows.

use ndarray::{ArrayView1, ArrayView2, Axis, s};
use rayon::prelude::*;

/// A bin's number is one byte, so an array of this length takes any bin without a bounds check.
pub const BIN_SLOTS: usize = 256;
/// The bins' bounds come from at most this many rows, evenly spread.
const QUANTILE_SAMPLE: usize = 131_072;
/// This many rows stay in the cache while each of their columns is read.
const BLOCK: usize = 4_096;
/// The same for the sampled rows, which may lie far apart.
const SAMPLE_BLOCK: usize = BLOCK / 8;

/// The training matrix, with each value replaced by the number of its bin.
pub struct BinnedMatrix {
    /// One column for each feature.
    pub columns: Vec<BinnedColumn>,
}

/// One feature's bins, and the bin of each row.
pub struct BinnedColumn {
    /// Bin `k` holds the values up to `upper_bounds[k]`. The last bound is infinite.
    pub upper_bounds: Vec<f32>,
    /// The bin of each row.
    pub bins: Vec<u8>,
}

impl BinnedMatrix {
    /// Sorts each feature's values into at most `max_bins` bins, and its missing values into one more.
    pub fn new(rows: ArrayView2<'_, f32>, max_bins: usize) -> Self {
        let unfilled = |sample: Vec<f32>| BinnedColumn {
            upper_bounds: upper_bounds(&sorted(&sample), max_bins),
            bins: vec![0; rows.nrows()],
        };
        let mut columns: Vec<BinnedColumn> = sample_columns(rows).into_par_iter().map(unfilled).collect();
        for (block, rows) in rows.axis_chunks_iter(Axis(0), BLOCK).enumerate() {
            columns
                .par_iter_mut()
                .enumerate()
                .for_each(|(feature, column)| column.fill(block * BLOCK, rows.column(feature)));
        }
        Self { columns }
    }
}

impl BinnedColumn {
    fn fill(&mut self, first_row: usize, values: ArrayView1<'_, f32>) {
        find_bins(&mut self.bins[first_row..][..values.len()], &values.to_vec(), &self.upper_bounds);
    }

    /// The number of the bin for missing values, which follows all the others.
    pub fn missing_bin(&self) -> usize {
        self.upper_bounds.len()
    }

    /// Whether some row lacks this feature.
    pub fn has_missing(&self) -> bool {
        self.bins.contains(&(self.missing_bin() as u8))
    }

    /// Whether the rows are in more than one bin, without which no split can use the feature.
    pub fn varies(&self) -> bool {
        self.bins.iter().any(|bin| *bin != self.bins[0])
    }
}

/// Each feature's known values in a sample of the rows.
fn sample_columns(rows: ArrayView2<'_, f32>) -> Vec<Vec<f32>> {
    let stride = rows.nrows().div_ceil(QUANTILE_SAMPLE) as isize;
    let sampled = rows.slice(s![..;stride, ..]);
    let mut samples = vec![Vec::with_capacity(sampled.nrows()); rows.ncols()];
    for block in sampled.axis_chunks_iter(Axis(0), SAMPLE_BLOCK) {
        for (sample, values) in samples.iter_mut().zip(block.columns()) {
            values.iter().filter(|value| !value.is_nan()).for_each(|value| sample.push(*value));
        }
    }
    samples
}

/// Sorts floats by way of whole numbers, which compare faster.
fn sorted(values: &[f32]) -> Vec<f32> {
    let mut keys: Vec<i32> = values.iter().map(|value| ordered(value.to_bits() as i32)).collect();
    keys.sort_unstable();
    keys.iter().map(|key| f32::from_bits(ordered(*key) as u32)).collect()
}

/// Writes each value's bin. Counting the bounds below many values at once is quicker than searching for each.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
fn find_bins(bins: &mut [u8], values: &[f32], bounds: &[f32]) {
    /// A fixed length lets the inner loop become vector instructions.
    const AT_ONCE: usize = 64;
    for (bins, values) in bins.chunks_mut(AT_ONCE).zip(values.chunks(AT_ONCE)) {
        let mut padded = [0.0; AT_ONCE];
        padded[..values.len()].copy_from_slice(values);
        let mut bounds_below = [0_u32; AT_ONCE];
        for bound in bounds {
            for index in 0..AT_ONCE {
                // NaN compares as above every bound, which puts it in the missing bin.
                bounds_below[index] += if padded[index] <= *bound { 0 } else { 1 };
            }
        }
        for (bin, count) in bins.iter_mut().zip(bounds_below) {
            *bin = count as u8;
        }
    }
}

/// From a float's bits to a whole number that sorts as the float does, and back.
fn ordered(bits: i32) -> i32 {
    bits ^ (bits >> 31 & i32::MAX)
}

/// The bounds of bins of about equal size. A very common value, often zero, gets a bin to itself.
fn upper_bounds(sorted: &[f32], max_bins: usize) -> Vec<f32> {
    let distinct: Vec<&[f32]> = sorted.chunk_by(|a, b| a == b).collect();
    let is_common = |same: &[f32]| distinct.len() <= max_bins || same.len() * max_bins >= sorted.len();
    let common_counts: Vec<usize> =
        distinct.iter().filter(|same| is_common(same)).map(|same| same.len()).collect();
    let other_rows = sorted.len() - common_counts.iter().sum::<usize>();
    // A common value may cost two bins: its own, and the one before it that it cuts short.
    let other_bins = max_bins.saturating_sub(2 * common_counts.len()).max(1);
    let rows_per_bin = other_rows.div_ceil(other_bins);

    let mut bounds = Vec::new();
    let mut in_bin = 0;
    for pair in distinct.windows(2) {
        in_bin += pair[0].len();
        let ends_bin = in_bin >= rows_per_bin || is_common(pair[0]) || is_common(pair[1]);
        if ends_bin && bounds.len() + 1 < max_bins {
            let below = pair[0][0];
            let above = pair[1][0];
            // Between neighbouring floats, or next to an infinite one, nothing lies in the middle.
            let middle = below.midpoint(above);
            bounds.push(if middle < above { middle } else { below });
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
