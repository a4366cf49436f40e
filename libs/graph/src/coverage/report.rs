//! Recognises the format of a coverage report, and hands the report to that format's parser.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use shortlist_datasets::files::read_text;
use shortlist_datasets::{Error, Result};

use super::per_test::PerTestCoverage;
use super::{coverage_py, lcov};

/// The first bytes of an SQLite database, such as coverage.py's `.coverage` file.
const SQLITE_HEADER: &[u8] = b"SQLite format 3";

const NAMES_NO_TESTS: &str = "does not say which test ran each line; for pytest, set `collect_coverage = true` \
                              under [graph], or use --cov-context=test and `coverage json --show-contexts`; \
                              for LCOV, capture each test by itself with `lcov --test-name`";

impl PerTestCoverage {
    /// Reads coverage.py's JSON or an LCOV tracefile.
    ///
    /// Returns `None` for a file that is not a coverage report, such as a table. A report that does not say
    /// which test ran each line is an error.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        if is_sqlite_database(path) {
            let remedy = "is coverage.py's own data; export it with `coverage json --show-contexts`";
            return Err(Error::file(path, remedy));
        }
        let text = read_text(path)?;
        let trimmed = text.trim_start();
        let parsed = if trimmed.starts_with('{') {
            coverage_py::parse(trimmed)
        } else if trimmed.starts_with('<') {
            // XML reports, such as Cobertura's, hold only the totals of all tests.
            return Err(Error::file(path, NAMES_NO_TESTS));
        } else if text.lines().any(|line| line.starts_with("SF:")) {
            lcov::parse(&text)
        } else {
            return Ok(None);
        };
        let coverage = parsed.map_err(|cause| Error::file(path, cause))?;
        if coverage.tests.is_empty() {
            return Err(Error::file(path, NAMES_NO_TESTS));
        }
        Ok(Some(coverage))
    }
}

fn is_sqlite_database(path: &Path) -> bool {
    let mut header = [0; SQLITE_HEADER.len()];
    let read = File::open(path).and_then(|mut file| file.read_exact(&mut header));
    read.is_ok() && header == SQLITE_HEADER
}
