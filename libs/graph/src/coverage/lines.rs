//! Compares two versions of a file line by line, which works for any language.

use std::ops::RangeInclusive;

use similar::{Algorithm, DiffTag, capture_diff_slices};

/// How many bytes of each line's hash are kept.
const HASH_BYTES: usize = 6;

/// Returns a hash of each line, which stands in for text that must not be stored.
///
/// Traces store these hashes, so the way that they are computed cannot change.
pub fn hashes(text: &[u8]) -> Vec<u64> {
    text.split(|byte| *byte == b'\n').map(hash).collect()
}

fn hash(line: &[u8]) -> u64 {
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    let mut bytes = [0; size_of::<u64>()];
    bytes[..HASH_BYTES].copy_from_slice(&blake3::hash(line).as_bytes()[..HASH_BYTES]);
    u64::from_le_bytes(bytes)
}

/// Returns the old lines, numbered from 1, that were edited or that stand on either side of added ones.
pub fn touched(old: &[u64], new: &[u64]) -> Vec<RangeInclusive<u32>> {
    let mut ranges = Vec::new();
    for edit in capture_diff_slices(Algorithm::Patience, old, new) {
        if edit.tag() == DiffTag::Equal {
            continue;
        }
        let replaced = edit.old_range();
        let mut first = replaced.start as u32 + 1;
        let mut last = replaced.end as u32;
        if edit.new_range().len() > replaced.len() {
            first = (first - 1).max(1);
            last += 1;
        }
        ranges.push(first..=last);
    }
    ranges
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_touches_its_own_lines_and_an_addition_touches_its_neighbours() {
        let old = [10, 20, 30];
        assert_eq!(touched(&old, &[10, 21, 30]), [2..=2]);
        assert_eq!(touched(&old, &[10]), [2..=3]);
        assert_eq!(touched(&old, &[10, 20, 25, 30]), [2..=3]);
        assert_eq!(touched(&old, &[5, 10, 20, 30]), [1..=1]);
        assert_eq!(touched(&old, &old), []);
    }
}
