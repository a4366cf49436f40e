//! Sums the gradients in each bin of each feature. Training spends most of its time here.
//!
//! Features are handled in groups of [`LANES`], and a feature's position in its group is its lane. The loops are
//! shaped for the processor's caches, so time any change to them with `scripts/boosting.py`.

use prefetch_index::prefetch_index;
use rayon::prelude::*;

use super::binning::{BIN_SLOTS, BinnedColumn};
use super::sums::{Packed, Scale};

/// This many features are filled in one pass. Their sums fit the L1 cache.
pub const LANES: usize = 8;
/// This many rows pass through each group in turn. Two blocks fit the L2 cache.
const BLOCK: usize = 2_000;
/// Laying out fewer blocks than this is not worth another thread.
const MIN_BLOCKS_PER_THREAD: usize = 16;
/// A scattered row is requested from memory this many rows before it is needed.
const PREFETCH_DISTANCE: usize = 16;
/// Fewer rows than this are not worth another thread.
const MIN_ROWS_PER_THREAD: usize = 8_192;
/// Below this many, a node's rows stay in the L2 cache from one group to the next.
pub const FEW_ROWS: usize = 2 * MIN_ROWS_PER_THREAD;

/// One row's bins for a group of features.
type Word = [u8; LANES];
/// The sums for a group of features, by bin and then by lane.
pub type Group = [[Packed; LANES]; BIN_SLOTS];
/// The sums over one node's rows, for every group of features.
pub type Histogram = Vec<Group>;

/// The bins of the features that one tree may use, row by row, so that a scattered row costs one fetch from memory.
#[derive(Default)]
pub struct RowMajorBins {
    /// Each row has one word for each group.
    words: Vec<Word>,
    /// For each group, the most bins that one of its features has.
    bins_in_use: Vec<usize>,
}

impl RowMajorBins {
    /// Replaces the contents with these columns, each of which has `rows` rows.
    pub fn lay_out(&mut self, columns: &[&BinnedColumn], rows: usize) {
        let groups = columns.chunks(LANES);
        let most_bins = |group: &[&BinnedColumn]| group.iter().map(|column| column.missing_bin() + 1).max();
        self.bins_in_use = groups.clone().filter_map(most_bins).collect();
        let width = self.bins_in_use.len().max(1);
        self.words.resize(rows * width, Word::default());
        let blocks = self.words.par_chunks_mut(BLOCK * width).enumerate().with_min_len(MIN_BLOCKS_PER_THREAD);
        blocks.for_each(|(block, words)| {
            let mut gathered = vec![0_u64; words.len() / width];
            for (group_index, group) in groups.clone().enumerate() {
                // A spare lane repeats a feature. With all rows in one bin, each sum would wait for the one before.
                let lanes: [&[u8]; LANES] = std::array::from_fn(|lane| {
                    &group[lane % group.len()].bins[block * BLOCK..][..gathered.len()]
                });
                interleave(&mut gathered, lanes);
                for (row, word) in words.chunks_exact_mut(width).zip(&gathered) {
                    row[group_index] = word.to_le_bytes();
                }
            }
        });
    }

    /// A histogram of the right size, which may hold stale sums. It reuses the memory of `spare`.
    pub fn uncleared_histogram(&self, spare: Option<Histogram>) -> Histogram {
        let mut histogram = spare.unwrap_or_default();
        histogram.resize(self.bins_in_use.len(), [[Packed::default(); LANES]; BIN_SLOTS]);
        histogram
    }

    fn clear(&self, group_index: usize, group: &mut Group) {
        group[..self.bins_in_use[group_index]].fill([Packed::default(); LANES]);
    }

    /// Replaces one group's sums with those over `rows`. `gradients` has one entry for each of those rows.
    pub fn fill_group(&self, group_index: usize, group: &mut Group, rows: &[u32], gradients: &[Packed]) {
        self.clear(group_index, group);
        add_scattered(group, &self.words[group_index..], self.bins_in_use.len(), rows, gradients);
    }

    /// Replaces each sum of `into` with `by(that sum, the same sum of other)`.
    pub fn combine(
        &self,
        group_index: usize,
        into: &mut Group,
        other: &Group,
        by: impl Fn(Packed, Packed) -> Packed,
    ) {
        let pairs =
            into[..self.bins_in_use[group_index]].as_flattened_mut().iter_mut().zip(other.as_flattened());
        pairs.for_each(|(into, other)| *into = by(*into, *other));
    }
}

/// Adds one row's gradient to its bin in each lane.
#[inline(always)]
fn add_row(group: &mut Group, word: Word, gradient: Packed) {
    let word = u64::from_le_bytes(word);
    for lane in 0..LANES {
        let sum = &mut group[usize::from((word >> (8 * lane)) as u8)][lane];
        *sum = *sum + gradient;
    }
}

/// Adds rows to one group, straight from `words`, in which they lie `width` apart.
#[multiversion::multiversion(targets("x86_64+avx2+bmi2"))]
fn add_scattered(group: &mut Group, words: &[Word], width: usize, rows: &[u32], gradients: &[Packed]) {
    for (position, (row, gradient)) in rows.iter().zip(gradients).enumerate() {
        if let Some(upcoming) = rows.get(position + PREFETCH_DISTANCE) {
            prefetch_index(words, *upcoming as usize * width);
        }
        add_row(group, words[*row as usize * width], *gradient);
    }
}

/// Turns a group's columns into one word for each row.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
fn interleave(words: &mut [u64], lanes: [&[u8]; LANES]) {
    let [a, b, c, d, e, f, g, h] = lanes.map(|lane| &lane[..words.len()]);
    for (row, word) in words.iter_mut().enumerate() {
        *word = u64::from_le_bytes([a[row], b[row], c[row], d[row], e[row], f[row], g[row], h[row]]);
    }
}

/// One thread's buffers.
#[derive(Default)]
struct Scanner {
    histogram: Histogram,
    /// The gradients of a block's rows.
    gradients: Vec<Packed>,
    /// The bins of a block's rows, group by group.
    words: Vec<[Word; BLOCK]>,
}

/// Fills the scanner's histogram with the sums over `rows`.
///
/// It copies a block of scattered rows into the scanner's buffers, and then adds the block to one group after another.
#[multiversion::multiversion(targets("x86_64+avx2+bmi2"))]
fn scan(scanner: &mut Scanner, row_bins: &RowMajorBins, rows: &[u32], gradients: &[[f32; 2]], scale: Scale) {
    let Scanner { histogram, gradients: packed, words } = scanner;
    let width = row_bins.bins_in_use.len();
    *histogram = row_bins.uncleared_histogram(Some(std::mem::take(histogram)));
    for (group_index, group) in histogram.iter_mut().enumerate() {
        row_bins.clear(group_index, group);
    }
    words.resize(width, [Word::default(); BLOCK]);
    packed.resize(BLOCK, Packed::default());
    for (number, block) in rows.chunks(BLOCK).enumerate() {
        for (position, row) in (0..BLOCK).zip(block) {
            let row_words = &row_bins.words[*row as usize * width..][..width];
            words.iter_mut().zip(row_words).for_each(|(words, word)| words[position] = *word);
            packed[position] = scale.pack(gradients[*row as usize]);
        }
        // Fetching the next block's scattered rows takes as long as adding this one's, so the two overlap. Each of
        // the `width` groups requests one upcoming row for every `width` rows that it adds.
        let mut upcoming = rows[number * BLOCK + block.len()..].iter().map(|row| *row as usize);
        for (group, words) in histogram.iter_mut().zip(&*words) {
            for (words, packed) in words[..block.len()].chunks(width).zip(packed.chunks(width)) {
                if let Some(row) = upcoming.next() {
                    prefetch_index(&row_bins.words, row * width);
                    prefetch_index(&row_bins.words, row * width + width - 1);
                    prefetch_index(gradients, row);
                }
                words.iter().zip(packed).for_each(|(word, gradient)| add_row(group, *word, *gradient));
            }
        }
    }
}

/// The buffers of all threads, kept from one scan to the next.
#[derive(Default)]
pub struct Scanners(Vec<Scanner>);

impl Scanners {
    /// The histogram of `rows`. Each thread sums a share of them, and then the shares are added up.
    ///
    /// `spare` is any histogram that is no longer needed. Its memory is kept for the next scan.
    pub fn scan(
        &mut self,
        row_bins: &RowMajorBins,
        rows: &[u32],
        gradients: &[[f32; 2]],
        scale: &Scale,
        spare: Histogram,
    ) -> Histogram {
        let threads = (rows.len() / MIN_ROWS_PER_THREAD).clamp(1, rayon::current_num_threads());
        self.0.resize_with(self.0.len().max(threads), Scanner::default);
        self.0[..threads].par_iter_mut().enumerate().for_each(|(share, scanner)| {
            let [first, end] = [share, share + 1].map(|edge| edge * rows.len() / threads);
            scan(scanner, row_bins, &rows[first..end], gradients, *scale);
        });
        let mut whole = std::mem::replace(&mut self.0[0].histogram, spare);
        whole.par_iter_mut().enumerate().for_each(|(group_index, group)| {
            for part in &self.0[1..threads] {
                row_bins.combine(group_index, group, &part.histogram[group_index], |a, b| a + b);
            }
        });
        whole
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn packed_sums_on_threads_match_a_plain_loop() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let mut row_bins = RowMajorBins::default();
        let mut scanners = Scanners::default();
        for (features, length) in [(19, 30_000), (1, 10), (8, 300)] {
            let mut column = || BinnedColumn {
                upper_bounds: vec![0.0; 255],
                bins: (0..length).map(|_| random.random()).collect(),
            };
            let columns: Vec<BinnedColumn> = (0..features).map(|_| column()).collect();
            let gradients: Vec<[f32; 2]> =
                (0..length).map(|_| [random.random_range(-1.0..1.0), random.random()]).collect();
            let rows: Vec<u32> = (0..length as u32).filter(|_| random.random()).collect();
            let scale = Scale::new([length as f64; 2], length);
            row_bins.lay_out(&Vec::from_iter(&columns), length);
            let spare = vec![[[scale.pack([1.0, 1.0]); LANES]; 256]];
            let histogram = scanners.scan(&row_bins, &rows, &gradients, &scale, spare);
            let packed = Vec::from_iter(rows.iter().map(|row| scale.pack(gradients[*row as usize])));
            for (group_index, scanned) in histogram.iter().enumerate() {
                let mut group = histogram[0];
                row_bins.fill_group(group_index, &mut group, &rows, &packed);
                assert!(group == *scanned);
            }
            for (feature, column) in columns.iter().enumerate() {
                let mut plain = [[0.0; 3]; 256];
                for row in rows.iter().map(|row| *row as usize) {
                    let terms = [gradients[row][0], gradients[row][1], 1.0];
                    let bin = &mut plain[usize::from(column.bins[row])];
                    bin.iter_mut().zip(terms).for_each(|(sum, term)| *sum += f64::from(term));
                }
                for (bin, plain) in histogram[feature / LANES].iter().zip(plain) {
                    let sums = scale.unpack(bin[feature % LANES]);
                    let found = [sums.gradient, sums.hessian, sums.rows];
                    assert!(
                        found.iter().zip(plain).all(|(a, b)| (a - b).abs() < 1e-6),
                        "{found:?} {plain:?}"
                    );
                }
            }
        }
    }
}
