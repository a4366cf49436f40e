//! Scores many rows at once, with the widest vector instructions that the processor has.

use linfa::traits::PredictInplace;
use ndarray::{Array1, ArrayBase, ArrayView2, Data, Ix2, s};
use rayon::prelude::*;

use crate::ensemble::TreeEnsemble;

/// This many rows pass through each tree together.
const BLOCK: usize = 64;
/// Fewer blocks than this are not worth another thread.
const MIN_BLOCKS_PER_THREAD: usize = 8;

/// One feature of a block's rows, twice. A split's `missing_left` is the index of the copy that it reads.
///
/// The first keeps NaN, which compares as above any threshold. In the second, missing values are below any.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Values([[f32; BLOCK]; 2]);

/// Each split that sends a row right rules out its left leaves, and the first leaf that remains
/// is the row's (QuickScorer, Lucchese et al. 2015). This has no branches, so it vectorises.
#[multiversion::multiversion(targets(
    "x86_64+avx512f+avx512vl+avx512bw+avx512dq+bmi1+bmi2",
    "x86_64+avx2+bmi1+bmi2"
))]
fn score_block(ensemble: &TreeEnsemble, rows: ArrayView2<'_, f32>, columns: &mut [Values]) -> [f32; BLOCK] {
    for (Values([plain, lowered]), values) in columns.iter_mut().zip(rows.columns()) {
        for row in 0..values.len().min(BLOCK) {
            plain[row] = values[row];
        }
        for (lowered, value) in lowered.iter_mut().zip(plain) {
            *lowered = if value.is_nan() { f32::NEG_INFINITY } else { *value };
        }
    }
    let mut scores = [ensemble.base; BLOCK];
    for tree in &ensemble.trees {
        let mut leaves = [0.0; u32::BITS as usize];
        let Some(used) = leaves.get_mut(..tree.leaves.len()) else {
            // The tree has more leaves than a mask has bits, so each row walks down it.
            for (score, row) in scores.iter_mut().zip(rows.rows()) {
                *score += tree.leaves[tree.leaf_of(row)];
            }
            continue;
        };
        used.copy_from_slice(&tree.leaves);
        // Each row has a mask, with a bit for every leaf that it may still end up in.
        let mut remaining = [u32::MAX; BLOCK];
        for split in &tree.splits {
            let not_left = !((1_u32 << split.middle) - (1_u32 << split.first));
            let values = &columns[usize::from(split.feature)].0[usize::from(split.missing_left)];
            for row in 0..BLOCK {
                remaining[row] &= if values[row] <= split.threshold { u32::MAX } else { not_left };
            }
        }
        for row in 0..BLOCK {
            // The remainder changes nothing, but spares a bounds check.
            scores[row] += leaves[remaining[row].trailing_zeros() as usize % leaves.len()];
        }
    }
    scores
}

/// Gives log-odds, without any starting scores that the trees were fitted from.
impl<D: Data<Elem = f32>> PredictInplace<ArrayBase<D, Ix2>, Array1<f32>> for TreeEnsemble {
    fn predict_inplace<'a>(&'a self, rows: &'a ArrayBase<D, Ix2>, targets: &mut Array1<f32>) {
        let rows = rows.view();
        let mut scores = vec![0.0; rows.nrows()];
        scores.par_chunks_mut(BLOCK).enumerate().with_min_len(MIN_BLOCKS_PER_THREAD).for_each_init(
            || vec![Values([[0.0; BLOCK]; 2]); rows.ncols()],
            |columns, (block, scores)| {
                let rows = rows.slice(s![block * BLOCK..block * BLOCK + scores.len(), ..]);
                scores.copy_from_slice(&score_block(self, rows, columns)[..rows.nrows()]);
            },
        );
        *targets = Array1::from(scores);
    }

    fn default_target(&self, rows: &ArrayBase<D, Ix2>) -> Array1<f32> {
        Array1::zeros(rows.nrows())
    }
}
