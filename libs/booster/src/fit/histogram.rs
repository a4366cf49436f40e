//! Sums of gradients for each bin of each feature: where training spends its time.

use prefetch_index::prefetch_index;
use rayon::prelude::*;

use super::binning::BinnedColumn;
use super::sums::{Packed, Scale};

/// Features filled in one pass. Their sums fit the first cache.
pub const LANES: usize = 8;
/// Rows that pass through each group in turn. Two blocks fit the second cache.
const BLOCK: usize = 2_000;
/// Fewer rows than this are not worth another thread.
const MIN_ROWS_PER_THREAD: usize = 8_192;
/// Up to here, a node's rows stay in the second cache from one group to the next.
pub const FEW_ROWS: usize = 2 * MIN_ROWS_PER_THREAD;

/// One row's bins for a group of features.
type Word = [u8; LANES];
/// Any byte indexes it, so filling it needs no bounds check.
pub type Group = [[Packed; LANES]; 256];
pub type Histogram = Vec<Group>;

/// The features that one tree may use, row by row, so that a scattered row costs one fetch from memory.
#[derive(Default)]
pub struct RowMajorBins {
    words: Vec<Word>,
    /// For each group, the most bins that one of its features has.
    bins_in_use: Vec<usize>,
}

impl RowMajorBins {
    pub fn lay_out(&mut self, columns: &[&BinnedColumn], rows: usize) {
        let groups = columns.chunks(LANES);
        let most_bins = |group: &[&BinnedColumn]| group.iter().map(|column| column.missing_bin() + 1).max();
        self.bins_in_use = groups.clone().filter_map(most_bins).collect();
        let width = self.bins_in_use.len().max(1);
        self.words.resize(rows * width, Word::default());
        let blocks = self.words.par_chunks_mut(BLOCK * width).enumerate().with_min_len(16);
        blocks.for_each(|(block, words)| {
            let mut gathered = vec![0_u64; words.len() / width];
            for (group_index, group) in groups.clone().enumerate() {
                // A lane to spare repeats a feature. All in one bin, it would stall on its own last write.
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

    /// Of the right size, with any sums.
    pub fn uncleared_histogram(&self, spare: Option<Histogram>) -> Histogram {
        let mut histogram = spare.unwrap_or_default();
        histogram.resize(self.bins_in_use.len(), [[Packed::default(); LANES]; 256]);
        histogram
    }

    fn clear(&self, group_index: usize, group: &mut Group) {
        group[..self.bins_in_use[group_index]].fill([Packed::default(); LANES]);
    }

    /// With the sums of these rows alone.
    pub fn fill_group(&self, group_index: usize, group: &mut Group, rows: &[u32], gradients: &[Packed]) {
        self.clear(group_index, group);
        add_scattered(group, &self.words[group_index..], self.bins_in_use.len(), rows, gradients);
    }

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

#[inline(always)]
fn add_row(group: &mut Group, word: Word, gradient: Packed) {
    let word = u64::from_le_bytes(word);
    for lane in 0..LANES {
        let sum = &mut group[usize::from((word >> (8 * lane)) as u8)][lane];
        *sum = *sum + gradient;
    }
}

#[multiversion::multiversion(targets("x86_64+avx2+bmi2"))]
fn add_scattered(group: &mut Group, words: &[Word], width: usize, rows: &[u32], gradients: &[Packed]) {
    const AHEAD: usize = 16;
    for (position, (row, gradient)) in rows.iter().zip(gradients).enumerate() {
        if let Some(upcoming) = rows.get(position + AHEAD) {
            prefetch_index(words, *upcoming as usize * width);
        }
        add_row(group, words[*row as usize * width], *gradient);
    }
}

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
    gradients: Vec<Packed>,
    /// A block's rows, group by group.
    words: Vec<[Word; BLOCK]>,
}

#[multiversion::multiversion(targets("x86_64+avx2+bmi2"))]
fn scan(scanner: &mut Scanner, row_bins: &RowMajorBins, rows: &[u32], gradients: &[[f32; 2]], scale: Scale) {
    let (Scanner { histogram, gradients: packed, words }, width) = (scanner, row_bins.bins_in_use.len());
    *histogram = row_bins.uncleared_histogram(Some(std::mem::take(histogram)));
    histogram.iter_mut().enumerate().for_each(|(group_index, group)| row_bins.clear(group_index, group));
    words.resize(width, [Word::default(); BLOCK]);
    packed.resize(BLOCK, Packed::default());
    for (number, block) in rows.chunks(BLOCK).enumerate() {
        for (group_index, row) in (0..BLOCK).zip(block) {
            let of_row = &row_bins.words[*row as usize * width..][..width];
            words.iter_mut().zip(of_row).for_each(|(words, word)| words[group_index] = *word);
            packed[group_index] = scale.pack(gradients[*row as usize]);
        }
        // Fetching the next block's scattered rows takes as long as adding this one's, so the two overlap.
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

#[derive(Default)]
pub struct Scanners(Vec<Scanner>);

impl Scanners {
    /// `spare` is any histogram that is no longer needed.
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
        let (mut row_bins, mut scanners) = (RowMajorBins::default(), Scanners::default());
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
