//! Finds the functions of a script that ran, from what V8 counted in the code that it was compiled to.
//!
//! A function counts as not run only if some compiled code came from its body, and none of that ran.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use super::markers::{IMPORTED, WHOLE, line_of_function};
use super::per_test::PerTestCoverage;
use super::script_outline::{self, FunctionPlace};
use super::source_map::{self, Position};

/// How the code starts that Jest 29 and Vitest put before a module's first line, and how it ends.
const WRAPPERS: [(&str, &str); 2] =
    [("({\"Object.<anonymous>\":function(", "){"), ("'use strict';async (", ")=>{{")];
/// A map is believed if at least one in this many of its places in the source have the same letters in the code.
/// A plugin that moves code and gives no map leaves one that fits only by chance.
const FITTING_PLACES: usize = 3;
/// This many letters are compared for that.
const COMPARED_LETTERS: usize = 2;

/// What V8 counted in one script, for some tests.
pub struct CountedScript<'a> {
    /// The code that ran, if that was not the file itself.
    pub code: Option<&'a str>,
    /// Its source map, if it has one.
    pub map: Option<&'a str>,
    /// Where each function starts and ends in the code, in UTF-16 units, and whether it ran.
    pub functions: &'a [(usize, usize, bool)],
    /// The indices of the tests.
    pub tests: Vec<u32>,
}

impl PerTestCoverage {
    /// Adds the functions that tests ran of the script at `path`, whose text is `text`.
    pub fn add_counted_script(&mut self, path: &str, text: &[u8], counted: &[CountedScript<'_>]) {
        let outline = script_outline::read(path, text);
        let source = outline
            .zip(str::from_utf8(text).ok())
            .map(|(outline, text)| Source::new(path, text, outline.places));
        let mut by_code: HashMap<Option<&str>, Option<Mapping>> = HashMap::new();
        for script in counted {
            let mapping = by_code.entry(script.code).or_insert_with(|| source.as_ref()?.mapping(script));
            let ran = source
                .as_ref()
                .zip(mapping.as_ref())
                .and_then(|(source, mapping)| source.ran(mapping, script));
            let Some(ran) = ran else {
                self.add_whole_script(path, &script.tests);
                continue;
            };
            let lines = self.files.entry(path.to_owned()).or_default();
            for line in ran.into_iter().map(line_of_function).chain([IMPORTED]) {
                lines.entry(line).or_default().extend(&script.tests);
            }
        }
    }

    /// Adds tests that may have run any part of the script at `path`.
    pub fn add_whole_script(&mut self, path: &str, tests: &[u32]) {
        self.files.entry(path.to_owned()).or_default().entry(WHOLE).or_default().extend(tests);
    }
}

/// A text in the units that V8 and source maps count.
struct Utf16 {
    units: Vec<u16>,
    line_starts: Vec<usize>,
}

impl Utf16 {
    fn new(text: &str) -> Self {
        let units: Vec<u16> = text.encode_utf16().collect();
        let after_breaks =
            (1..).zip(&units).filter(|(_, unit)| **unit == u16::from(b'\n')).map(|(next, _)| next);
        Self { line_starts: std::iter::once(0).chain(after_breaks).collect(), units }
    }

    fn offset(&self, Position { line, column }: Position) -> Option<usize> {
        Some(self.line_starts.get(line)? + column)
    }

    fn letters_at(&self, offset: usize) -> Option<&[u16]> {
        self.units.get(offset..offset + COMPARED_LETTERS)
    }
}

/// The places in some compiled code that came from the bodies of a file's functions.
struct Mapping {
    /// The length of the code.
    length: usize,
    /// Each place with the index of its function, sorted.
    places: Vec<(usize, usize)>,
}

/// A script as it is in the repository.
struct Source<'a> {
    path: &'a str,
    text: &'a str,
    utf16: Utf16,
    functions: Vec<FunctionPlace>,
    /// For each UTF-16 unit, the function whose own body has it.
    owners: Vec<Option<usize>>,
}

impl<'a> Source<'a> {
    fn new(path: &'a str, text: &'a str, functions: Vec<FunctionPlace>) -> Self {
        let mut by_byte = vec![None; text.len()];
        for (index, FunctionPlace { whole, body, .. }) in functions.iter().enumerate() {
            // Compilers put a function's header both inside and outside it. Only its start is surely outside.
            by_byte[whole.start + 1..whole.end].fill(None);
            by_byte[body.clone()].fill(Some(index));
        }
        let owners =
            text.char_indices().flat_map(|(at, letter)| std::iter::repeat_n(by_byte[at], letter.len_utf16()));
        Self { path, text, utf16: Utf16::new(text), owners: owners.collect(), functions }
    }

    fn mapping(&self, script: &CountedScript<'_>) -> Option<Mapping> {
        let code = script.code.unwrap_or(self.text);
        let wrapper = WRAPPERS.iter().find(|(start, _)| code.starts_with(start));
        let wrapper_length = wrapper.and_then(|(_, end)| Some(code.find(end)? + end.len())).unwrap_or(0);
        let mut compiled = Utf16::new(code);
        compiled.line_starts[0] = wrapper_length;
        let pairs = if self.functions.is_empty() {
            Vec::new()
        } else if code[wrapper_length..].starts_with(self.text) {
            let is_visible = |offset: &usize| self.utf16.units[*offset] > u16::from(b' ');
            (0..self.owners.len())
                .filter(is_visible)
                .map(|offset| (wrapper_length + offset, offset))
                .collect()
        } else {
            self.pairs_by_map(script.map?, &compiled)?
        };
        let owned =
            pairs.into_iter().filter_map(|(place, source)| Some((place, (*self.owners.get(source)?)?)));
        let mut places: Vec<(usize, usize)> = owned.collect();
        places.sort_unstable();
        Some(Mapping { length: compiled.units.len(), places })
    }

    /// The pairs of an offset in the compiled code and one in the source, if the map fits both.
    fn pairs_by_map(&self, map: &str, compiled: &Utf16) -> Option<Vec<(usize, usize)>> {
        // Compilers differ on whether these end a line.
        if self.text.contains(['\u{2028}', '\u{2029}']) {
            return None;
        }
        let positions = source_map::pairs(map, self.path, self.text)?.into_iter();
        let pairs: Vec<(usize, usize)> = positions
            .filter_map(|(place, source)| compiled.offset(place).zip(self.utf16.offset(source)))
            .collect();
        // Code that a compiler adds, such as a counter, takes the place in the source of what comes next.
        let mut fits: HashMap<usize, bool> = HashMap::new();
        for (place, source) in &pairs {
            *fits.entry(*source).or_default() |=
                compiled.letters_at(*place) == self.utf16.letters_at(*source);
        }
        let fitting = fits.values().filter(|fits| **fits).count();
        if fitting * FITTING_PLACES >= fits.len().max(1) { Some(pairs) } else { None }
    }

    /// The indices of the functions that may have run. It is `None` if V8 counted other code than the mapping's.
    fn ran(&self, mapping: &Mapping, script: &CountedScript<'_>) -> Option<Vec<usize>> {
        let mut compiled = script.functions.to_vec();
        // Each function comes after those around it. Of two with the same range, one that ran comes last.
        compiled.sort_unstable_by_key(|(start, end, ran)| (*start, Reverse(*end), *ran));
        if !compiled.contains(&(0, mapping.length, true)) {
            return None;
        }
        let places_in = |range: Range<usize>| {
            let index_of = |offset| mapping.places.partition_point(|(place, _)| *place < offset);
            index_of(range.start)..index_of(range.end.max(range.start))
        };
        let mut has_place_run = vec![true; mapping.places.len()];
        for (start, end, ran) in compiled {
            // The code around a function makes it, and so runs its start.
            has_place_run[places_in(if ran { start..end } else { start + 1..end })].fill(ran);
        }
        let mut has_run: Vec<Option<bool>> = vec![None; self.functions.len()];
        for ((_, function), ran) in mapping.places.iter().zip(has_place_run) {
            has_run[*function] = has_run[*function].max(Some(ran));
        }
        for (index, function) in self.functions.iter().enumerate().rev() {
            if let (Some(parent), Some(true)) = (function.parent, has_run[index]) {
                has_run[parent] = Some(true);
            }
        }
        for (index, function) in self.functions.iter().enumerate() {
            // A function of which nothing is known may have run whenever the code around it did.
            let around = function.parent.map_or(Some(true), |parent| has_run[parent]);
            has_run[index] = has_run[index].or(around);
        }
        Some((0..has_run.len()).filter(|index| has_run[*index] == Some(true)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "const é = a => b => a + b; function idle() { return 1 } function empty() {}";

    fn lines(code: Option<&str>, functions: &[(usize, usize, bool)]) -> Vec<u32> {
        let mut coverage = PerTestCoverage::default();
        coverage.add_counted_script(
            "a.js",
            TEXT.as_bytes(),
            &[CountedScript { code, map: None, functions, tests: vec![0] }],
        );
        coverage.files["a.js"].keys().copied().collect()
    }

    #[test]
    fn a_function_has_run_unless_its_code_shows_otherwise() {
        let functions = [(0, 75, true), (10, 25, true), (15, 25, false), (27, 55, false), (56, 75, false)];
        assert_eq!(lines(None, &functions), [1, 4, IMPORTED]);
    }

    #[test]
    fn code_that_cannot_be_mapped_counts_whole() {
        assert_eq!(lines(None, &[(0, 80, true)]), [WHOLE]);
        assert_eq!(lines(Some("compiled"), &[(0, 8, true)]), [WHOLE]);
    }
}
