//! The recalls for which cutoffs are worked out. Any other recall is served by the next level above it.
//!
//! With fixed levels, each cutoff can be bounded by its neighbour's, so a stricter target never drops a test.

use super::recall_target::{HIGHEST_RECALL, Recall};

/// The levels below the default recall, from the nearest.
const LOOSER: [f64; 11] = [0.93, 0.9, 0.85, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1];
/// The levels above the default recall, from the nearest.
const STRICTER: [f64; 8] = [0.96, 0.97, 0.98, 0.99, 0.995, 0.998, 0.999, HIGHEST_RECALL];

/// The levels that lead from the default recall, which is left out, to the lowest level that is at least `asked`.
pub(super) fn from_default_to(asked: Recall) -> impl Iterator<Item = Recall> {
    let asked = asked.get();
    let levels = if asked > Recall::DEFAULT.get() {
        &STRICTER[..=STRICTER.partition_point(|level| *level < asked)]
    } else {
        &LOOSER[..LOOSER.partition_point(|level| *level >= asked)]
    };
    levels.iter().filter_map(|level| Recall::try_from(*level).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recall_is_rounded_up_to_a_level() {
        for (asked, level) in [
            (0.95, None),
            (0.94, None),
            (0.9, Some(0.9)),
            (0.75, Some(0.8)),
            (0.01, Some(0.1)),
            (0.951, Some(0.96)),
            (0.99, Some(0.99)),
            (HIGHEST_RECALL, Some(HIGHEST_RECALL)),
        ] {
            assert_eq!(from_default_to(asked.try_into().unwrap()).last().map(Recall::get), level, "{asked}");
        }
    }
}
