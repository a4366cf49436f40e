//! Grows one tree, always splitting the leaf that gains most.

use std::ops::Range;

use super::binning::Binned;
use super::histogram::{self, BinColumn, Histogram, Sums};
use super::splitting::{Bounds, Cut, best_cut};
use super::{BoosterParams, Trend};
use crate::forest::Tree;

struct Node {
    /// Its part of the shared row array.
    rows: Range<usize>,
    sums: Sums,
    bounds: Bounds,
    histograms: Vec<Histogram>,
    /// The best feature, and where to cut it.
    cut: Option<(usize, Cut)>,
    /// The right child follows it.
    left_child: Option<usize>,
}

/// Keeps its buffers from tree to tree.
pub struct Grower<'a> {
    params: &'a BoosterParams,
    binned: &'a Binned,
    features: Vec<usize>,
    columns: Vec<BinColumn<'a>>,
    nodes: Vec<Node>,
    rows: Vec<u32>,
    right_rows: Vec<u32>,
    gathered: Vec<[f32; 2]>,
    spare_histograms: Vec<Vec<Histogram>>,
}

impl<'a> Grower<'a> {
    pub fn new(params: &'a BoosterParams, binned: &'a Binned, rows: usize) -> Self {
        Self {
            params,
            binned,
            features: Vec::new(),
            columns: Vec::new(),
            nodes: Vec::new(),
            rows: vec![0; rows],
            right_rows: vec![0; rows],
            gathered: Vec::new(),
            spare_histograms: Vec::new(),
        }
    }

    /// Also adds the tree's output to `scores`.
    pub fn grow(&mut self, features: &[usize], gradients: &[[f32; 2]], scores: &mut [f32]) -> Tree {
        self.plant(features, gradients);
        for leaves in 2..=self.params.max_leaves {
            let open = self.nodes.iter().enumerate().filter(|(_, node)| node.left_child.is_none());
            let cuts = open.filter_map(|(index, node)| Some((index, node.cut?)));
            let Some((index, (feature, cut))) = cuts.max_by(|(_, a), (_, b)| a.1.gain.total_cmp(&b.1.gain))
            else {
                break;
            };
            self.split(index, feature, cut);
            if leaves < self.params.max_leaves {
                self.examine_children(index, gradients);
            }
        }
        let mut tree = Tree::default();
        self.harvest(0, &mut tree, scores);
        let used = self.nodes.drain(..).map(|node| node.histograms);
        self.spare_histograms.extend(used.filter(|histograms| !histograms.is_empty()));
        tree
    }

    fn plant(&mut self, features: &[usize], gradients: &[[f32; 2]]) {
        let columns = features.iter().map(|feature| &self.binned.columns[*feature]);
        self.columns = columns.map(|column| (column.bins.as_slice(), column.missing_bin() + 1)).collect();
        self.features = features.to_vec();
        self.rows.iter_mut().zip(0..).for_each(|(row, index)| *row = index);
        let sums = gradients.iter().fold(Sums::default(), |sums, gradient| sums + Sums::of(*gradient));
        let step = self.params.max_leaf_step;
        self.add_node(0..gradients.len(), sums, Bounds { low: -step, high: step });
        let mut histograms = self.take_histograms();
        histogram::fill(&mut histograms, &self.columns, None, gradients);
        self.examine(0, histograms);
    }

    fn add_node(&mut self, rows: Range<usize>, sums: Sums, bounds: Bounds) {
        self.nodes.push(Node { rows, sums, bounds, histograms: Vec::new(), cut: None, left_child: None });
    }

    fn take_histograms(&mut self) -> Vec<Histogram> {
        let mut histograms = self.spare_histograms.pop().unwrap_or_default();
        histograms.resize(self.features.len(), [Sums::default(); 256]);
        histograms
    }

    fn trend(&self, feature: usize) -> Trend {
        self.params.trends.get(feature).copied().unwrap_or(Trend::Free)
    }

    fn examine(&mut self, index: usize, histograms: Vec<Histogram>) {
        let Node { sums, bounds, .. } = self.nodes[index];
        let cuts = self.features.iter().zip(&histograms).zip(&self.columns).filter_map(
            |((feature, histogram), (_, used))| {
                Some((
                    *feature,
                    best_cut(self.params, &histogram[..*used], sums, bounds, self.trend(*feature))?,
                ))
            },
        );
        self.nodes[index].cut = cuts.max_by(|a, b| a.1.gain.total_cmp(&b.1.gain));
        self.nodes[index].histograms = histograms;
    }

    fn split(&mut self, index: usize, feature: usize, cut: Cut) {
        let column = &self.binned.columns[feature];
        let goes_left: [bool; 256] =
            std::array::from_fn(
                |bin| if bin == column.missing_bin() { cut.missing_left } else { bin <= cut.bin },
            );
        let Node { ref rows, sums, bounds, .. } = self.nodes[index];
        let Range { start, end } = *rows;
        // Writing to both sides avoids a branch that cannot be predicted. Rows stay in order.
        let (mut middle, mut rights) = (start, 0);
        for position in start..end {
            let row = self.rows[position];
            let left = goes_left[usize::from(column.bins[row as usize])];
            self.rows[middle] = row;
            self.right_rows[rights] = row;
            middle += usize::from(left);
            rights += usize::from(!left);
        }
        self.rows[middle..end].copy_from_slice(&self.right_rows[..rights]);

        let (left, right) = (cut.left, sums - cut.left);
        let output = |sums| bounds.output(sums, self.params.l2);
        let [left_bounds, right_bounds] =
            bounds.of_children(self.trend(feature), output(left), output(right));
        self.nodes[index].left_child = Some(self.nodes.len());
        self.add_node(start..middle, left, left_bounds);
        self.add_node(middle..end, right, right_bounds);
    }

    /// Scans only the smaller of the two newest nodes. The other is its parent less that one.
    fn examine_children(&mut self, parent: usize, gradients: &[[f32; 2]]) {
        let mut children = [self.nodes.len() - 2, self.nodes.len() - 1];
        children.sort_by_key(|child| self.nodes[*child].rows.len());
        let [smaller, larger] = children;
        let mut scanned = self.take_histograms();
        let rows = &self.rows[self.nodes[smaller].rows.clone()];
        self.gathered.clear();
        self.gathered.extend(rows.iter().map(|row| gradients[*row as usize]));
        histogram::fill(&mut scanned, &self.columns, Some(rows), &self.gathered);
        let mut derived = std::mem::take(&mut self.nodes[parent].histograms);
        histogram::subtract(&mut derived, &scanned, &self.columns);
        self.examine(smaller, scanned);
        self.examine(larger, derived);
    }

    fn harvest(&self, index: usize, tree: &mut Tree, scores: &mut [f32]) {
        let node = &self.nodes[index];
        let Some((left, (feature, cut))) = node.left_child.zip(node.cut) else {
            let too_light = node.sums.hessian < self.params.min_leaf_hessian && index == 0;
            let output = if too_light { 0.0 } else { node.bounds.output(node.sums, self.params.l2) };
            let output = (self.params.learning_rate * output) as f32;
            self.rows[node.rows.clone()].iter().for_each(|row| scores[*row as usize] += output);
            return tree.leaves.push(output);
        };
        let threshold = self.binned.columns[feature].upper_bounds[cut.bin];
        let split = tree.open_split(feature, threshold, cut.missing_left);
        self.harvest(left, tree, scores);
        tree.turn_right(split);
        self.harvest(left + 1, tree, scores);
    }
}
