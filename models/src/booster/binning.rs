//! Turns each feature into one byte a row, once, before any tree grows.

use ndarray::{ArrayView1, ArrayView2};
use rayon::prelude::*;

const QUANTILE_SAMPLE: usize = 200_000;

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
        Self {
            columns: (0..rows.ncols())
                .into_par_iter()
                .map(|k| Column::new(rows.column(k), max_bins))
                .collect(),
        }
    }

    pub fn varies(&self, feature: usize) -> bool {
        let bins = &self.columns[feature].bins;
        bins.iter().any(|bin| *bin != bins[0])
    }
}

impl Column {
    fn new(values: ArrayView1<'_, f32>, max_bins: usize) -> Self {
        let stride = values.len().div_ceil(QUANTILE_SAMPLE);
        let mut sample: Vec<f32> =
            values.iter().step_by(stride).copied().filter(|value| !value.is_nan()).collect();
        sample.sort_unstable_by(f32::total_cmp);
        let upper_bounds = upper_bounds(&sample, max_bins);
        let bin = |value: &f32| {
            if value.is_nan() {
                upper_bounds.len()
            } else {
                upper_bounds.partition_point(|bound| bound < value)
            }
        };
        Self { bins: values.iter().map(|value| bin(value) as u8).collect(), upper_bounds }
    }

    /// It follows the bins of known values.
    pub fn missing_bin(&self) -> usize {
        self.upper_bounds.len()
    }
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
