//! Grows each tree of a large matrix on a sample of its rows.
//!
//! The trees already predict most rows well. So a row is drawn with a chance that follows its gradient, and weighted
//! by the inverse, so that every sum keeps its mean (minimal variance sampling, Ibragimov and Gusev 2019).

use rayon::prelude::*;

use super::binning::BinnedMatrix;
use super::loss::Gradients;
use super::sums::Scale;
use crate::ensemble::Tree;

/// This many rows are handled together, in arrays on the stack.
const BLOCK: usize = 4_096;
/// Fewer blocks than this are not worth another thread.
const MIN_BLOCKS_PER_THREAD: usize = 8;
/// The bound on a sample's sums is widened by this factor, for rounding errors.
const ROUNDING_MARGIN: f64 = 1.01;

/// Draws about `size` rows or fewer, in order, and scales up their gradients.
pub fn draw(gradients: &mut Gradients, size: usize, seed: u32) -> Vec<u32> {
    // A row with a gradient above this is always drawn, and a smaller one in proportion.
    let threshold = (gradients.total / size as f64) as f32;
    let blocks = gradients.per_row.par_chunks_mut(BLOCK).enumerate().with_min_len(MIN_BLOCKS_PER_THREAD);
    let drawn =
        blocks.map(|(block, gradients)| draw_block(gradients, (block * BLOCK) as u32, threshold, seed));
    let rows = drawn.collect::<Vec<_>>().concat();
    // Scaling raises a gradient to the threshold at most, and no hessian is larger than its gradient.
    let bound = ROUNDING_MARGIN * (gradients.total + f64::from(threshold) * rows.len() as f64);
    gradients.scale = Scale::new([bound; 2], rows.len());
    rows
}

/// Draws from the block whose first row is `first`. The first two loops have no branches, to keep them fast.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
fn draw_block(gradients: &mut [[f32; 2]], first: u32, threshold: f32, seed: u32) -> Vec<u32> {
    let mut is_drawn = [0_u8; BLOCK];
    for ((is_drawn, [gradient, _]), place) in is_drawn.iter_mut().zip(&*gradients).zip(0..BLOCK as u32) {
        *is_drawn = u8::from(gradient.abs() > threshold * random_key(first.wrapping_add(place), seed));
    }
    // Every row is written, and stays only if the count then moves past it.
    let mut rows = [0; BLOCK];
    let mut count = 0;
    for (place, is_drawn) in (0..).zip(is_drawn) {
        rows[count % BLOCK] = place;
        count += usize::from(is_drawn);
    }
    let drawn = &rows[..count];
    for place in drawn {
        let row = &mut gradients[*place as usize];
        let inverse_chance = (threshold / row[0].abs()).max(1.0);
        *row = row.map(|value| value * inverse_chance);
    }
    drawn.iter().map(|place| first + place).collect()
}

/// A number between 0 and 1 that depends only on the row and the seed, so threads can draw in any order.
///
/// The multipliers are the golden ratio's and those of MurmurHash3's finaliser. The top 23 bits become the fraction.
#[inline(always)]
fn random_key(row: u32, seed: u32) -> f32 {
    let mut bits = row.wrapping_mul(0x9E37_79B1) ^ seed;
    bits = (bits ^ bits >> 16).wrapping_mul(0x85EB_CA6B);
    bits = (bits ^ bits >> 13).wrapping_mul(0xC2B2_AE35);
    ((bits >> 9) as i32 as f32 + 0.5) / (1 << 23) as f32
}

/// Adds a tree's output to the scores of all rows, drawn or not.
pub fn add_to_all(scores: &mut [f32], tree: &Tree, binned: &BinnedMatrix) {
    let blocks = scores.par_chunks_mut(BLOCK).enumerate().with_min_len(MIN_BLOCKS_PER_THREAD);
    blocks.for_each(|(block, scores)| add_to_block(scores, block * BLOCK, tree, binned));
}

/// Finds the leaves of a block's rows one split at a time, without branches, and adds their outputs.
///
/// Each row starts at the first leaf. A split moves the rows that are at its own first leaf and go right.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
fn add_to_block(scores: &mut [f32], first: usize, tree: &Tree, binned: &BinnedMatrix) {
    let mut leaves = [0_u16; BLOCK];
    for &split in &tree.splits {
        let column = &binned.columns[usize::from(split.feature)];
        let last_left = column.upper_bounds.partition_point(|bound| *bound < split.threshold) as u8;
        // Where missing values go right, bin 0 stands in, since it goes left in any case.
        let also_left = if split.missing_left { column.missing_bin() as u8 } else { 0 };
        for (leaf, bin) in leaves.iter_mut().zip(&column.bins[first..][..scores.len()]) {
            let moves = (*leaf == split.first) & (*bin > last_left) & (*bin != also_left);
            *leaf += u16::from(moves) * (split.middle - split.first);
        }
    }
    scores.iter_mut().zip(leaves).for_each(|(score, leaf)| *score += tree.leaves[usize::from(leaf)]);
}

#[cfg(test)]
mod tests {
    use linfa::Dataset;
    use linfa::traits::Fit;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::params::BoosterParams;

    #[test]
    fn a_sample_keeps_the_sums_and_every_large_gradient() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let scores = Vec::from_iter((0..200_001).map(|_| random.random_range(-8.0..-2.0)));
        let labels = Vec::from_iter((0..scores.len()).map(|row| row % 100 == 0));
        let mut gradients = Gradients::new(scores.len());
        gradients.update(&scores, &labels, &vec![1.0; scores.len()]);
        let sums = |gradients: &Gradients, rows: &[u32]| {
            [0, 1].map(|k| {
                rows.iter().map(|row| f64::from(gradients.per_row[*row as usize][k].abs())).sum::<f64>()
            })
        };
        let whole = sums(&gradients, &Vec::from_iter(0..scores.len() as u32));
        let rows = draw(&mut gradients, 20_000, 7);
        assert!((10_000..20_000).contains(&rows.len()) && rows.is_sorted());
        assert_eq!(rows.iter().filter(|row| labels[**row as usize]).count(), 2_001);
        assert!(
            sums(&gradients, &rows)
                .iter()
                .zip(whole)
                .all(|(drawn, whole)| (drawn / whole - 1.0).abs() < 0.03)
        );
    }

    #[test]
    fn all_rows_get_what_a_walk_down_the_tree_gives() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(2);
        let rows = ndarray::Array2::from_shape_fn((BLOCK + 9, 3), |_| {
            if random.random_bool(0.2) { f32::NAN } else { random.random() }
        });
        let labels = ndarray::Array1::from_shape_fn(rows.nrows(), |_| random.random());
        let params = BoosterParams { trees: 4, max_leaves: 70, ..BoosterParams::default() };
        for tree in &params.fit(&Dataset::new(rows.clone(), labels)).unwrap().trees {
            let mut scores = vec![0.0; rows.nrows()];
            add_to_all(&mut scores, tree, &BinnedMatrix::new(rows.view(), params.max_bins));
            assert_eq!(
                scores,
                Vec::from_iter(rows.rows().into_iter().map(|row| tree.leaves[tree.leaf_of(row)]))
            );
        }
    }
}
