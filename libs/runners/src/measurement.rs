//! What the pytest plugin measured, as `shortlist_pytest_coverage.py` writes it.

use std::collections::BTreeMap;

use serde::Deserialize;

/// What one start of pytest measured.
pub struct Measurement {
    /// The description of Python and its packages that the tests ran with.
    pub packages: String,
    /// What each process that collected the tests saw. Under xdist there is one for each worker.
    pub processes: Vec<MeasuredProcess>,
}

/// What one process saw. It refers to a test by its index in `functions`, or by the marker `SHARED`.
#[derive(Deserialize)]
pub struct MeasuredProcess {
    /// Every test function that it collected, whether or not that ran.
    pub functions: Vec<MeasuredFunction>,
    /// The test files that may have further functions, as when the command names one test.
    pub partly_collected: Vec<String>,
    /// For each path in the repository, groups of lines or markers, each with the tests that ran them.
    pub files: BTreeMap<String, Vec<LineGroup>>,
    /// Each folder in the repository that was listed, with the tests that listed it.
    pub folders: Vec<(String, Vec<u32>)>,
    /// The tests that failed or started a process, or whose lines were not all seen.
    pub unsure: Vec<u32>,
    /// The environment variables that may have decided on a skip.
    pub variables: Vec<String>,
}

/// Some lines of a file, and tests that ran them all.
#[derive(Deserialize)]
pub struct LineGroup {
    /// The numbers of the lines.
    pub lines: Vec<u32>,
    /// The indices of the tests.
    pub tests: Vec<u32>,
}

/// How much of one test function a process measured.
#[derive(Clone, Deserialize)]
pub struct MeasuredFunction {
    /// Its name, as `unit = "function"` gives it.
    pub name: String,
    /// How many cases it has.
    pub collected: u32,
    /// How many of them the user's command selects.
    pub selected: u32,
    /// How many of them this process measured to their end.
    pub ended: u32,
    /// Whether one of those was skipped.
    pub was_skipped: bool,
}
