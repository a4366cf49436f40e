//! Reads a source map, which says where each piece of compiled JavaScript came from.

use serde::Deserialize;
use shortlist_core::paths;

/// The digits of the numbers in a map.
const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
/// Each digit holds this many bits of its number. The bit above them says that another digit follows.
const BITS_PER_DIGIT: u32 = 5;

/// A place in a text. Both numbers start from 0, and columns count UTF-16 units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Position {
    /// The line.
    pub line: usize,
    /// The column.
    pub column: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SourceMap {
    sources: Vec<Option<String>>,
    sources_content: Option<Vec<Option<String>>>,
    mappings: String,
}

/// Returns the pairs of a place in the compiled code and one in `text`, which is that of the file at `path`.
/// It is `None` if the map is damaged.
pub fn pairs(map: &str, path: &str, text: &str) -> Option<Vec<(Position, Position)>> {
    let SourceMap { sources, sources_content, mappings } = serde_json::from_str(map).ok()?;
    let is_own = |index: usize| match sources_content.as_ref().and_then(|texts| texts.get(index)?.as_ref()) {
        Some(content) => content == text,
        None => sources[index].as_ref().is_some_and(|name| paths::file_name(name) == paths::file_name(path)),
    };
    let own: Vec<bool> = (0..sources.len()).map(is_own).collect();
    let mut pairs = Vec::new();
    // The column in the compiled code, and the index, line and column of the source. A map holds their differences.
    let mut fields = [0_usize; 4];
    for (line, segments) in mappings.split(';').enumerate() {
        fields[0] = 0;
        for segment in segments.split(',') {
            let differences = numbers(segment)?;
            for (field, difference) in fields.iter_mut().zip(&differences) {
                *field = field.checked_add_signed(*difference)?;
            }
            let [column, source, source_line, source_column] = fields;
            if differences.len() >= fields.len() && *own.get(source)? {
                pairs
                    .push((Position { line, column }, Position { line: source_line, column: source_column }));
            }
        }
    }
    Some(pairs)
}

/// Decodes the numbers of one segment. The lowest bit of each is its sign.
fn numbers(segment: &str) -> Option<Vec<isize>> {
    let mut numbers = Vec::new();
    let mut value = 0_isize;
    let mut shift = 0;
    for letter in segment.bytes() {
        let digit = DIGITS.iter().position(|digit| *digit == letter)? as isize;
        value |= (digit % (1 << BITS_PER_DIGIT)).checked_shl(shift)?;
        shift += BITS_PER_DIGIT;
        if digit >> BITS_PER_DIGIT == 0 {
            numbers.push(if value & 1 == 0 { value >> 1 } else { -(value >> 1) });
            value = 0;
            shift = 0;
        }
    }
    Some(numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_segments_of_the_file_itself_count() {
        let map = |mappings| format!(r#"{{"sources": ["../a.ts", "b.ts"], "mappings": "{mappings}"}}"#);
        let at = |line, column| Position { line, column };
        let expected = vec![(at(0, 0), at(0, 16)), (at(2, 1), at(1, 15))];
        assert_eq!(pairs(&map("AAAgB,E,ECAA;;CDCD"), "src/a.ts", ""), Some(expected));
        assert_eq!(pairs(&map("AAAD"), "src/a.ts", ""), None);
    }
}
