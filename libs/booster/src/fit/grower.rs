//! Grows one tree, always splitting the leaf that gains most.

use std::ops::Range;

use rayon::prelude::*;

use super::binning::BinnedMatrix;
use super::histogram::{FEW_ROWS, Group, Histogram, LANES, RowMajorBins, Scanners};
use super::loss::Gradients;
use super::partition::partition;
use super::sampling::add_to_all;
use super::splitting::{Lane, Leaf, OutputBounds, SplitCandidate};
use super::sums::{Packed, Scale};
use crate::ensemble::Tree;
use crate::params::{BoosterParams, MonotoneConstraint};

/// The best feature, and where to candidate it.
type Choice = Option<(usize, SplitCandidate)>;

struct Node {
    /// Its part of the shared row array.
    rows: Range<usize>,
    sums: Packed,
    bounds: OutputBounds,
    histogram: Histogram,
    candidate: Choice,
    /// The right child follows it.
    left_child: Option<usize>,
}

/// Keeps its buffers from tree to tree.
pub struct Grower<'a> {
    params: &'a BoosterParams,
    binned: &'a BinnedMatrix,
    features: Vec<usize>,
    row_bins: RowMajorBins,
    scale: Scale,
    nodes: Vec<Node>,
    rows: Vec<u32>,
    scratch: Vec<u32>,
    scanners: Scanners,
    spare_histograms: Vec<Histogram>,
}

impl<'a> Grower<'a> {
    pub fn new(params: &'a BoosterParams, binned: &'a BinnedMatrix, rows: usize) -> Self {
        Self {
            params,
            binned,
            features: Vec::new(),
            row_bins: RowMajorBins::default(),
            scale: Scale::default(),
            nodes: Vec::new(),
            rows: Vec::new(),
            scratch: vec![0; rows],
            scanners: Scanners::default(),
            spare_histograms: Vec::new(),
        }
    }

    /// On the sample, else on all rows. Also adds the tree's output to `scores`.
    pub fn grow(
        &mut self,
        features: &[usize],
        sample: Option<Vec<u32>>,
        gradients: &Gradients,
        scores: &mut [f32],
    ) -> Tree {
        self.rows = sample.unwrap_or_else(|| (0..scores.len() as u32).collect());
        self.init_root(features, gradients);
        for leaves in 2..=self.params.max_leaves {
            let open = self.nodes.iter().enumerate().filter(|(_, node)| node.left_child.is_none());
            let candidates = open.filter_map(|(index, node)| Some((index, node.candidate?)));
            let Some((index, (feature, candidate))) =
                candidates.max_by(|(_, a), (_, b)| a.1.gain.total_cmp(&b.1.gain))
            else {
                break;
            };
            self.split(index, feature, candidate);
            if leaves < self.params.max_leaves {
                self.examine_children(index, gradients);
            }
        }
        let (mut tree, mut leaf_rows) = (Tree::default(), Vec::new());
        self.build_tree(0, &mut tree, &mut leaf_rows);
        match self.rows.len() == scores.len() {
            true => add_outputs(scores, &leaf_rows, &tree.leaves),
            false => add_to_all(scores, &tree, self.binned),
        }
        let bins_in_use = self.nodes.drain(..).map(|node| node.histogram);
        self.spare_histograms.extend(bins_in_use.filter(|histogram| !histogram.is_empty()));
        tree
    }

    fn init_root(&mut self, features: &[usize], gradients: &Gradients) {
        if self.features != features {
            self.features = features.to_vec();
            let columns = Vec::from_iter(features.iter().map(|feature| &self.binned.columns[*feature]));
            self.row_bins.lay_out(&columns, gradients.per_row.len());
        }
        self.scale = gradients.scale;
        let histogram = self.scan(0..self.rows.len(), gradients);
        let sums = match features.first() {
            Some(feature) => {
                let bins = &histogram[0][..=self.binned.columns[*feature].missing_bin()];
                bins.iter().fold(Packed::default(), |sums, bin| sums + bin[0])
            }
            None => {
                let rows = self.rows.iter().map(|row| gradients.per_row[*row as usize]);
                rows.fold(Packed::default(), |sums, row| sums + self.scale.pack(row))
            }
        };
        let step = self.params.max_leaf_step;
        self.add_node(0..self.rows.len(), sums, OutputBounds { low: -step, high: step });
        let candidates = histogram
            .par_iter()
            .enumerate()
            .map(|(group_index, group)| self.best_split(0, group_index, group));
        self.nodes[0].candidate = candidates.reduce(|| None, better);
        self.nodes[0].histogram = histogram;
    }

    fn add_node(&mut self, rows: Range<usize>, sums: Packed, bounds: OutputBounds) {
        self.nodes.push(Node {
            rows,
            sums,
            bounds,
            histogram: Vec::new(),
            candidate: None,
            left_child: None,
        });
    }

    fn scan(&mut self, rows: Range<usize>, gradients: &Gradients) -> Histogram {
        let spare = self.spare_histograms.pop().unwrap_or_default();
        self.scanners.scan(&self.row_bins, &self.rows[rows], &gradients.per_row, &self.scale, spare)
    }

    fn constraint(&self, feature: usize) -> MonotoneConstraint {
        self.params.constraints.get(feature).copied().unwrap_or(MonotoneConstraint::Free)
    }

    fn may_split(&self, index: usize) -> bool {
        let Node { ref rows, sums, .. } = self.nodes[index];
        rows.len() / 2 >= self.params.min_leaf_rows
            && self.scale.unpack(sums).hessian >= 2.0 * self.params.min_leaf_hessian
    }

    /// Among the features of one group.
    fn best_split(&self, index: usize, group_index: usize, group: &Group) -> Choice {
        let Node { sums, bounds, .. } = *Some(&self.nodes[index]).filter(|_| self.may_split(index))?;
        let leaf = Leaf { params: self.params, scale: self.scale, total: sums, bounds };
        let features = self.features.chunks(LANES).nth(group_index)?;
        let lane = |feature: usize| Lane {
            missing_bin: self.binned.columns[feature].missing_bin(),
            constraint: self.constraint(feature),
        };
        let candidates = leaf.best_splits(
            group,
            std::array::from_fn(|group_index| lane(features[group_index % features.len()])),
        );
        features
            .iter()
            .zip(candidates)
            .map(|(feature, candidate)| Some((*feature, candidate?)))
            .fold(None, better)
    }

    fn split(&mut self, index: usize, feature: usize, candidate: SplitCandidate) {
        let column = &self.binned.columns[feature];
        let goes_left: [bool; 256] = std::array::from_fn(|bin| {
            if bin == column.missing_bin() { candidate.missing_left } else { bin <= candidate.bin }
        });
        let Node { ref rows, sums, bounds, .. } = self.nodes[index];
        let Range { start, end } = *rows;
        let middle =
            start + partition(&mut self.rows[start..end], &mut self.scratch, &column.bins, &goes_left);
        let (left, right) = (candidate.left, sums - candidate.left);
        let output = |sums| bounds.output(self.scale.unpack(sums), self.params.l2);
        let [left_bounds, right_bounds] =
            bounds.of_children(self.constraint(feature), output(left), output(right));
        self.nodes[index].left_child = Some(self.nodes.len());
        self.add_node(start..middle, left, left_bounds);
        self.add_node(middle..end, right, right_bounds);
    }

    /// Scans only the smaller of the two newest nodes. The other is its parent less that one.
    fn examine_children(&mut self, parent: usize, gradients: &Gradients) {
        let mut children = [self.nodes.len() - 2, self.nodes.len() - 1];
        children.sort_by_key(|child| self.nodes[*child].rows.len());
        let [smaller, larger] = children;
        if !children.iter().any(|child| self.may_split(*child)) {
            return;
        }
        // Threads share out the rows of a large node, and the groups of a small one, which then stay in their caches.
        let range = self.nodes[smaller].rows.clone();
        let is_small = range.len() < FEW_ROWS;
        let mut scanned = match is_small {
            true => self.row_bins.uncleared_histogram(self.spare_histograms.pop()),
            false => self.scan(range.clone(), gradients),
        };
        let rows = if is_small { &self.rows[range] } else { &[] };
        let packed = Vec::from_iter(rows.iter().map(|row| self.scale.pack(gradients.per_row[*row as usize])));
        let mut derived = std::mem::take(&mut self.nodes[parent].histogram);
        let examine = |(group_index, (own, other)): (usize, (&mut Group, &mut Group))| {
            if is_small {
                self.row_bins.fill_group(group_index, own, rows, &packed);
            }
            self.row_bins.combine(group_index, other, own, |whole, part| whole - part);
            (self.best_split(smaller, group_index, own), self.best_split(larger, group_index, other))
        };
        let candidates = scanned.par_iter_mut().zip(&mut derived).enumerate().map(examine);
        (self.nodes[smaller].candidate, self.nodes[larger].candidate) =
            candidates.reduce(|| (None, None), |a, b| (better(a.0, b.0), better(a.1, b.1)));
        (self.nodes[smaller].histogram, self.nodes[larger].histogram) = (scanned, derived);
    }

    fn build_tree<'b>(&'b self, index: usize, tree: &mut Tree, leaf_rows: &mut Vec<&'b [u32]>) {
        let node = &self.nodes[index];
        let Some((left, (feature, candidate))) = node.left_child.zip(node.candidate) else {
            let sums = self.scale.unpack(node.sums);
            let too_light = sums.hessian < self.params.min_leaf_hessian && index == 0;
            let output = if too_light { 0.0 } else { node.bounds.output(sums, self.params.l2) };
            leaf_rows.push(&self.rows[node.rows.clone()]);
            return tree.leaves.push((self.params.learning_rate * output) as f32);
        };
        let threshold = self.binned.columns[feature].upper_bounds[candidate.bin];
        let split = tree.open_split(feature, threshold, candidate.missing_left);
        self.build_tree(left, tree, leaf_rows);
        tree.turn_right(split);
        self.build_tree(left + 1, tree, leaf_rows);
    }
}

fn better(a: Choice, b: Choice) -> Choice {
    a.into_iter().chain(b).max_by(|a, b| a.1.gain.total_cmp(&b.1.gain).then(a.0.cmp(&b.0)))
}

/// Each leaf's rows are sorted, so a block of scores takes a stretch of each.
fn add_outputs(scores: &mut [f32], leaf_rows: &[&[u32]], outputs: &[f32]) {
    const BLOCK: usize = 65_536;
    scores.par_chunks_mut(BLOCK).enumerate().for_each(|(block, scores)| {
        let first = block * BLOCK;
        for (rows, output) in leaf_rows.iter().zip(outputs) {
            let [from, to] =
                [first, first + BLOCK].map(|end| rows.partition_point(|row| (*row as usize) < end));
            rows[from..to].iter().for_each(|row| scores[*row as usize - first] += output);
        }
    });
}
