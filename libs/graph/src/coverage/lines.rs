//! Maps a change onto the lines that were measured, for any language.

use std::ops::RangeInclusive;

use similar::{Algorithm, DiffTag, capture_diff_slices};

/// A hash of each line, which stands in for text that must not be stored.
pub fn hashes(text: &[u8]) -> Vec<u64> {
    let hash = |line: &[u8]| {
        let [a, b, c, d, e, f, ..] = *blake3::hash(line.strip_suffix(b"\r").unwrap_or(line)).as_bytes();
        u64::from_le_bytes([a, b, c, d, e, f, 0, 0])
    };
    text.split(|byte| *byte == b'\n').map(hash).collect()
}

/// The old lines, from 1, that were edited or that stand on either side of new ones.
pub fn touched(old: &[u64], new: &[u64]) -> Vec<RangeInclusive<u32>> {
    let edits = capture_diff_slices(Algorithm::Patience, old, new)
        .into_iter()
        .filter(|edit| edit.tag() != DiffTag::Equal);
    let lines = |edit: similar::DiffOp| {
        let (old, grows) = (edit.old_range(), edit.new_range().len() > edit.old_range().len());
        (old.start + usize::from(!grows)).max(1) as u32..=(old.end + usize::from(grows)) as u32
    };
    edits.map(lines).collect()
}
