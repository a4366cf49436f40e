//! Turns each feature into one byte a row, once, before any tree grows.

use ndarray::{ArrayView1, ArrayView2, Axis, s};
use rayon::prelude::*;

const QUANTILE_SAMPLE: usize = 200_000;
/// Rows that stay in the cache while each of their columns is read.
const BLOCK: usize = 4_096;

pub struct Binned {
    pub columns: Vec<Column>,
}

pub struct Column {
    /// Bin `k` holds the values up to `upper_bounds[k]`. The last bound is infinite.
    pub upper_bounds: Vec<f32>,
    pub bins: Vec<u8>,
}

impl Binned {
    pub fn new(rows: ArrayView2<'_, f32>, max_bins: usize) -> Self {
        let stride = rows.nrows().div_ceil(QUANTILE_SAMPLE) as isize;
        let mut samples = vec![Vec::new(); rows.ncols()];
        for row in rows.slice(s![..;stride, ..]).rows() {
            samples
                .iter_mut()
                .zip(row)
                .for_each(|(sample, value)| sample.extend(Some(*value).filter(|v| !v.is_nan())));
        }
        let unfilled = |mut sample: Vec<f32>| {
            sample.sort_unstable_by(f32::total_cmp);
            Column { upper_bounds: upper_bounds(&sample, max_bins), bins: vec![0; rows.nrows()] }
        };
        let mut columns: Vec<Column> = samples.into_par_iter().map(unfilled).collect();
        for (block, rows) in rows.axis_chunks_iter(Axis(0), BLOCK).enumerate() {
            columns
                .par_iter_mut()
                .enumerate()
                .for_each(|(k, column)| column.fill(block * BLOCK, rows.column(k)));
        }
        Self { columns }
    }

    pub fn varies(&self, feature: usize) -> bool {
        let bins = &self.columns[feature].bins;
        bins.iter().any(|bin| *bin != bins[0])
    }
}

impl Column {
    fn fill(&mut self, first: usize, values: ArrayView1<'_, f32>) {
        let mut bounds = [i32::MAX; 256];
        bounds.iter_mut().zip(&self.upper_bounds).for_each(|(key, bound)| *key = order_of(*bound));
        let missing = self.missing_bin() as u8;
        let (keys, bins) = (values.mapv(order_of).to_vec(), &mut self.bins[first..][..values.len()]);
        // All the binary searches take each step together, and by arithmetic, so none waits or branches.
        for bit in (0..u8::BITS).rev().map(|place| 1_u8 << place).filter(|bit| *bit < missing) {
            for (bin, key) in bins.iter_mut().zip(&keys) {
                let gap = i64::from(bounds[usize::from(*bin | (bit - 1))]) - i64::from(*key);
                *bin |= bit & (gap >> 32) as u8;
            }
        }
        bins.iter_mut().zip(values).filter(|(_, value)| value.is_nan()).for_each(|(bin, _)| *bin = missing);
    }

    /// It follows the bins of known values.
    pub fn missing_bin(&self) -> usize {
        self.upper_bounds.len()
    }
}

/// A whole number that compares as the value does. The two zeros are one.
fn order_of(value: f32) -> i32 {
    let size = value.abs().to_bits() as i32;
    if value.is_sign_negative() { -size } else { size }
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
    use super::*;
    use rand::{RngExt, SeedableRng};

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
            for (column, values) in Binned::new(rows.view(), max_bins).columns.iter().zip(rows.columns()) {
                for (bin, value) in column.bins.iter().zip(values) {
                    let plain = column.upper_bounds.iter().position(|bound| value <= bound);
                    assert_eq!(usize::from(*bin), plain.unwrap_or(column.missing_bin()), "{value}");
                }
            }
        }
    }
}
