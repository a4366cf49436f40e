//! Moves the rows that go left before those that go right, each in their old order.

use rayon::prelude::*;

use super::binning::BIN_SLOTS;

/// Fewer rows than this are not worth another thread.
const MIN_ROWS_PER_THREAD: usize = 16_384;

/// Reorders `rows`, and returns how many go left. `scratch` must be at least as long as `rows`.
///
/// Each thread takes a share of the rows. It keeps those that go left at the start of its share, and copies the
/// others to its share of `scratch`. Then the pieces are joined:
///
/// ```text
/// rows     | L1 .. | L2 .. |   ->   | L1 L2 R1 R2 |
/// scratch  | R1 .. | R2 .. |
/// ```
pub fn partition(rows: &mut [u32], scratch: &mut [u32], bins: &[u8], goes_left: &[bool; BIN_SLOTS]) -> usize {
    let share = rows.len().div_ceil(rayon::current_num_threads()).max(MIN_ROWS_PER_THREAD);
    let shares = rows.par_chunks_mut(share).zip(scratch.par_chunks_mut(share));
    let counts: Vec<(usize, usize)> = shares
        .map(|(rows, rights)| {
            // Writing to both sides avoids a branch that cannot be predicted.
            let mut lefts = 0;
            for position in 0..rows.len() {
                let row = rows[position];
                rows[lefts] = row;
                rights[position - lefts] = row;
                lefts += usize::from(goes_left[usize::from(bins[row as usize])]);
            }
            (lefts, rows.len() - lefts)
        })
        .collect();
    let mut middle = 0;
    for (index, (lefts, _)) in counts.iter().enumerate() {
        rows.copy_within(index * share..index * share + lefts, middle);
        middle += lefts;
    }
    let mut end = middle;
    for (rights, (_, count)) in scratch.chunks(share).zip(counts) {
        rows[end..end + count].copy_from_slice(&rights[..count]);
        end += count;
    }
    middle
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    #[test]
    fn threads_match_a_stable_sort() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let goes_left: [bool; 256] = std::array::from_fn(|bin| bin % 3 == 0);
        for length in [1, 100, 70_001] {
            let bins: Vec<u8> = (0..length).map(|_| random.random()).collect();
            let is_left = |row: &u32| goes_left[usize::from(bins[*row as usize])];
            let mut rows = Vec::from_iter(0..length);
            let mut plain = rows.clone();
            plain.sort_by_key(|row| !is_left(row));
            let lefts = super::partition(&mut rows, &mut vec![0; bins.len()], &bins, &goes_left);
            assert_eq!((lefts, rows), (plain.partition_point(is_left), plain));
        }
    }
}
