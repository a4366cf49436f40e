//! Features that are worked out for all tests at once, in the order of their ids.

use crate::row::Feature;
use crate::state::history::Tally;

/// A feature, and its value for each test.
pub type Column = (Feature, Vec<f32>);

/// Each value's place among the live tests' values, from 0 to 1. Equal values share their middle place.
pub fn ranks(values: &[f32], live: &[usize]) -> Vec<f32> {
    let mut is_live = vec![false; values.len()];
    for test in live {
        is_live[*test] = true;
    }
    // Positive floats sort as their bits do.
    let positive = values.iter().zip(0_u32..).filter(|(value, _)| **value > 0.0);
    let mut positive = Vec::from_iter(positive.map(|(value, test)| (value.to_bits(), test)));
    positive.sort_unstable_by_key(|(bits, _)| *bits);
    let count_live = |tests: &[(u32, u32)]| tests.iter().filter(|(_, test)| is_live[*test as usize]).count();
    let rank = |twice_the_place: usize| (twice_the_place + 1) as f32 / (2 * live.len() + 2) as f32;
    let mut below = live.len() - count_live(&positive);
    let mut ranks = vec![rank(below); values.len()];
    for equal in positive.chunk_by(|a, b| a.0 == b.0) {
        let tied = count_live(equal);
        let shared_rank = rank(2 * below + tied);
        for (_, test) in equal {
            ranks[*test as usize] = shared_rank;
        }
        below += tied;
    }
    ranks
}

/// Each test's highest weight in any of the tallies, once that is scaled.
pub fn highest<'a>(tests: usize, scaled_tallies: impl Iterator<Item = (&'a Tally, f32)>) -> Vec<f32> {
    let mut highest = vec![0.0_f32; tests];
    for (tally, scale) in scaled_tallies {
        for (test, weight) in tally {
            highest[test.index()] = highest[test.index()].max(weight * scale);
        }
    }
    highest
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    #[test]
    fn ranks_match_plain_counting() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let values = Vec::from_iter((0..300).map(|_| random.random_range(0..20) as f32 / 7.0));
        let live = Vec::from_iter((0..300).filter(|_| random.random_bool(0.6)));
        let plain = |value: &f32| {
            let halves = live.iter().map(|test| (value.total_cmp(&values[*test]) as i32 + 1) as f32);
            (halves.sum::<f32>() + 1.0) / (2 * live.len() + 2) as f32
        };
        assert_eq!(super::ranks(&values, &live), Vec::from_iter(values.iter().map(plain)));
    }
}
