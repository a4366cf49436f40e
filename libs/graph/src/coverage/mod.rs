//! Which lines each test ran: the reports that say so, and the stored trace.

mod coverage_py;
mod lcov;
mod lines;
pub mod python_cfg;
mod trace;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use indexmap::IndexSet;
use serde::Deserialize;
use shortlist_datasets::files::read_text;
use shortlist_datasets::{Error, Result};
pub use trace::{AffectedTests, CoverageTrace};

/// In place of a test: the line ran on import, or for many tests at once.
pub const SHARED: u32 = u32::MAX;
/// In place of a line: the file was opened as data.
pub const OPENED: u32 = 0;

/// In place of a line: the module was imported by name, perhaps without running anything.
const IMPORTED: u32 = u32::MAX;

const HOW: &str = "for pytest, set `collect_coverage = true` under [graph], or use --cov-context=test and \
                   `coverage json --show-contexts`; for LCOV, capture each test by itself with `lcov --test-name`";

/// This is also the JSON that `shortlist run`'s own collector writes.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct PerTestCoverage {
    pub tests: IndexSet<String>,
    /// For each line that can run, the places in `tests` of those that ran it.
    pub files: BTreeMap<String, BTreeMap<u32, Vec<u32>>>,
    /// Tests that ran more than their lines show: some case did not run to its end, or started another process.
    pub unsure: BTreeSet<u32>,
}

impl PerTestCoverage {
    /// Reads coverage.py's JSON or LCOV. None for a file that is no coverage report, such as a table.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let mut start = [0; 15];
        let is_database =
            std::fs::File::open(path).and_then(|mut file| std::io::Read::read_exact(&mut file, &mut start));
        if is_database.is_ok() && start == *b"SQLite format 3" {
            return Err(Error::file(
                path,
                "is coverage.py's own data; export it with `coverage json --show-contexts`",
            ));
        }
        let text = read_text(path)?;
        let measured = match text.trim_start() {
            json if json.starts_with('{') => coverage_py::parse(json),
            xml if xml.starts_with('<') => Ok(Self::default()),
            _ if text.lines().any(|line| line.starts_with("SF:")) => lcov::parse(&text),
            _ => return Ok(None),
        };
        let measured = measured.map_err(|cause| Error::file(path, cause))?;
        if measured.tests.is_empty() {
            return Err(Error::file(path, format!("does not say which test ran each line; {HOW}")));
        }
        Ok(Some(measured))
    }

    pub fn test(&mut self, name: &str) -> u32 {
        self.tests.get_index_of(name).unwrap_or_else(|| self.tests.insert_full(name.to_owned()).0) as u32
    }

    /// Adds another's lines. Each of its tests counts for those that `tests` gives, and a file that `file` does not know is left out.
    pub fn absorb(
        &mut self,
        other: Self,
        tests: impl Fn(&str) -> Vec<String>,
        mut file: impl FnMut(&str) -> Option<String>,
    ) {
        let places: Vec<Vec<u32>> =
            other.tests.iter().map(|name| tests(name).iter().map(|name| self.test(name)).collect()).collect();
        let own = |test: &u32| places.get(*test as usize).map_or(&[SHARED][..], Vec::as_slice);
        self.unsure.extend(other.unsure.iter().flat_map(own));
        for (path, lines) in other.files {
            let Some(path) = file(&path) else { continue };
            let kept = self.files.entry(path).or_default();
            for (line, tests) in lines {
                let all = kept.entry(line).or_default();
                all.extend(tests.iter().flat_map(own));
                all.sort_unstable();
                all.dedup();
            }
        }
    }
}
