//! Covers the elements by taking, again and again, the test that adds the most for its cost.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Matrix;

/// In the order in which they were taken. Ties go to the earlier test.
pub fn cover(matrix: &Matrix, costs: &[f64]) -> Vec<usize> {
    let (mut is_covered, mut taken) = (vec![false; matrix.elements.len()], Vec::new());
    // The bits of a positive number sort as the number does.
    let rank = |test: usize, gain: usize| ((gain as f64 / costs[test]).to_bits(), Reverse(test));
    let mut open: BinaryHeap<_> =
        matrix.covers.iter().enumerate().map(|(test, own)| rank(test, own.len())).collect();
    // A gain can only fall, so only the best is ever counted anew (Minoux 1978).
    while let Some(stale @ (_, Reverse(test))) = open.pop() {
        let gain = matrix.covers[test].iter().filter(|element| !is_covered[**element as usize]).count();
        if gain > 0 && rank(test, gain) == stale {
            matrix.covers[test].iter().for_each(|element| is_covered[*element as usize] = true);
            taken.push(test);
        } else if gain > 0 {
            open.push(rank(test, gain));
        }
    }
    taken
}
