//! Features that are worked out for all tests at once, in the order of their ids.

use crate::Feature;
use crate::history::Tally;

pub type Column = (Feature, Vec<f32>);

/// Each value's place among the live tests' values, from 0 to 1. Equal values share their middle place.
pub fn ranks(values: &[f32], live: &[usize]) -> Vec<f32> {
    let mut positive: Vec<f32> = live.iter().map(|test| values[*test]).filter(|value| *value > 0.0).collect();
    positive.sort_unstable_by(f32::total_cmp);
    let zeros = live.len() - positive.len();
    let twice_the_place = |value: f32| match value > 0.0 {
        true => {
            2 * zeros + positive.partition_point(|v| *v < value) + positive.partition_point(|v| *v <= value)
        }
        false => zeros,
    };
    values.iter().map(|value| (twice_the_place(*value) + 1) as f32 / (2 * live.len() + 2) as f32).collect()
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
