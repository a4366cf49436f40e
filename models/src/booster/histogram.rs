//! Sums of gradients for each bin of each feature: where training spends its time.

use std::ops::{Add, Sub};

use rayon::prelude::*;

/// Features filled in one pass. A column that is mostly one bin would stall on its own last write.
const LANES: usize = 4;
/// Less work than this is quicker on one thread.
const MIN_PARALLEL_ROWS: usize = 4_096;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(32))]
pub struct Sums {
    pub gradient: f64,
    pub hessian: f64,
    pub rows: u32,
}

impl Sums {
    pub fn of([gradient, hessian]: [f32; 2]) -> Self {
        Self { gradient: gradient.into(), hessian: hessian.into(), rows: 1 }
    }
}

impl Add for Sums {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            gradient: self.gradient + other.gradient,
            hessian: self.hessian + other.hessian,
            rows: self.rows + other.rows,
        }
    }
}

impl Sub for Sums {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            gradient: self.gradient - other.gradient,
            hessian: self.hessian - other.hessian,
            rows: self.rows - other.rows,
        }
    }
}

/// Any byte indexes it, so filling it needs no bounds check.
pub type Histogram = [Sums; 256];

/// One feature's bins, and how many of them are in use.
pub type BinColumn<'a> = (&'a [u8], usize);

/// Fills one histogram for each column. `gradients[k]` belongs to `rows[k]`, or to row `k` at the root.
pub fn fill(
    histograms: &mut [Histogram],
    columns: &[BinColumn<'_>],
    rows: Option<&[u32]>,
    gradients: &[[f32; 2]],
) {
    let fill_group = |(histograms, columns): (&mut [Histogram], &[BinColumn<'_>])| {
        for (histogram, (_, used)) in histograms.iter_mut().zip(columns) {
            histogram[..*used].fill(Sums::default());
        }
        match (histograms.as_mut_array::<LANES>(), columns.as_array::<LANES>()) {
            (Some(histograms), Some(columns)) => {
                fill_lanes(histograms, columns.map(|(bins, _)| bins), rows, gradients)
            }
            _ => {
                for (histogram, (bins, _)) in histograms.iter_mut().zip(columns) {
                    fill_lanes(std::array::from_mut(histogram), [bins], rows, gradients);
                }
            }
        }
    };
    if gradients.len() < MIN_PARALLEL_ROWS {
        histograms.chunks_mut(LANES).zip(columns.chunks(LANES)).for_each(fill_group);
    } else {
        histograms.par_chunks_mut(LANES).zip(columns.par_chunks(LANES)).for_each(fill_group);
    }
}

fn fill_lanes<const N: usize>(
    histograms: &mut [Histogram; N],
    columns: [&[u8]; N],
    rows: Option<&[u32]>,
    gradients: &[[f32; 2]],
) {
    // Equal lengths let one bounds check serve every lane.
    let columns = columns.map(|bins| &bins[..columns[0].len()]);
    let mut count = |row: usize, gradient: &[f32; 2]| {
        let sums = Sums::of(*gradient);
        for lane in 0..N {
            let bin = &mut histograms[lane][usize::from(columns[lane][row])];
            *bin = *bin + sums;
        }
    };
    match rows {
        None => gradients.iter().enumerate().for_each(|(row, gradient)| count(row, gradient)),
        Some(rows) => rows.iter().zip(gradients).for_each(|(row, gradient)| count(*row as usize, gradient)),
    }
}

/// Turns a parent's histograms into those of the sibling of `child`.
pub fn subtract(parent: &mut [Histogram], child: &[Histogram], columns: &[BinColumn<'_>]) {
    for ((parent, child), (_, used)) in parent.iter_mut().zip(child).zip(columns) {
        parent[..*used].iter_mut().zip(child).for_each(|(parent, child)| *parent = *parent - *child);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::{RngExt, SeedableRng};

    #[test]
    fn lanes_and_threads_match_a_plain_loop() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for (features, length) in [(1, 10), (4, 300), (7, 20_000)] {
            let bins: Vec<Vec<u8>> =
                (0..features).map(|_| (0..length).map(|_| random.random()).collect()).collect();
            let rows: Vec<u32> = (0..length).filter(|_| random.random()).collect();
            let gradients: Vec<[f32; 2]> = rows.iter().map(|_| [random.random(), random.random()]).collect();
            let columns: Vec<BinColumn<'_>> = bins.iter().map(|bins| (bins.as_slice(), 256)).collect();
            let mut filled = vec![[Sums::of([9.0, 9.0]); 256]; features];
            fill(&mut filled, &columns, Some(&rows), &gradients);
            for (histogram, bins) in filled.iter().zip(&bins) {
                let mut plain = [Sums::default(); 256];
                for (row, gradient) in rows.iter().zip(&gradients) {
                    let bin = usize::from(bins[*row as usize]);
                    plain[bin] = plain[bin] + Sums::of(*gradient);
                }
                assert_eq!(*histogram, plain);
            }
        }
    }
}
