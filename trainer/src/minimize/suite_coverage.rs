//! Joins a suite's coverage, killed mutants and durations into one set cover problem.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, ensure};
use indexmap::{IndexMap, IndexSet};
use shortlist_console::note;
use shortlist_core::wording::count;
use shortlist_datasets::tables::columns;
use shortlist_models::cost;

use super::matrix::{CoverageMatrix, no_test_matches};
use super::problem::SetCoverProblem;
use crate::history::tables::frame::Table;

/// Starts the name of each element that is a mutant, so that it cannot be taken for a line.
pub(super) const MUTANT_PREFIX: &str = "mutant: ";

/// The files that describe a suite. At least one of `coverage` and `mutants` is needed.
#[derive(Clone, Copy)]
pub struct InputFiles<'a> {
    /// Says what each test covers.
    pub coverage: Option<&'a Path>,
    /// Says which mutants each test kills.
    pub mutants: Option<&'a Path>,
    /// Says how long each test takes, in place of any durations in the other two.
    pub durations: Option<&'a Path>,
}

/// A suite as a set cover problem, with the names of its tests and elements.
pub struct SuiteCoverage {
    /// The tests' names, in the order of their indices.
    pub tests: IndexSet<String>,
    /// The elements' names: first those from the coverage, and then the killed mutants.
    pub elements: Vec<String>,
    /// The index in `elements` at which the mutants start.
    pub first_mutant: usize,
    /// The problem. The elements from the coverage weigh 1 together, and so do the mutants.
    pub problem: SetCoverProblem,
    /// Whether costs are seconds. If not, every test costs the same.
    pub has_durations: bool,
}

impl SuiteCoverage {
    /// Reads the files, and matches up their tests by name.
    pub fn read(files: InputFiles<'_>) -> Result<Self> {
        let mut matrix = match files.coverage {
            Some(path) => CoverageMatrix::read_coverage(path)?,
            None => CoverageMatrix::default(),
        };
        let first_mutant = matrix.elements.len();
        if let Some(path) = files.mutants {
            matrix = with_mutants(matrix, path)?;
        }
        if let Some(path) = files.durations {
            matrix.seconds = read_durations(path, &matrix)?;
        }

        let seconds: Vec<Option<f32>> =
            matrix.tests.iter().map(|test| matrix.seconds.get(test).copied()).collect();
        let mean = mean_duration(&seconds);
        let mut problem =
            matrix.to_problem(seconds.iter().map(|seconds| cost::planned(seconds.or(mean))).collect());
        let (coverage_weights, mutant_weights) = problem.weights.split_at_mut(first_mutant);
        for weights in [coverage_weights, mutant_weights] {
            weights.fill(1.0 / weights.len() as f64);
        }
        Ok(Self {
            tests: matrix.tests,
            elements: matrix.elements.into_iter().collect(),
            first_mutant,
            problem,
            has_durations: mean.is_some(),
        })
    }

    /// The names of the tests with these indices.
    pub fn names_of(&self, tests: &[usize]) -> Vec<&str> {
        tests.iter().map(|test| self.tests[*test].as_str()).collect()
    }
}

/// Adds the mutants in a file as further elements. Where `matrix` has only a test's class or file, that gets its kills.
fn with_mutants(mut matrix: CoverageMatrix, path: &Path) -> Result<CoverageMatrix> {
    let kills = CoverageMatrix::read_mutants(path)?;
    let matches: Vec<Option<usize>> = kills.tests.iter().map(|test| matrix.test_or_container(test)).collect();
    if !matrix.tests.is_empty() && matches.iter().all(Option::is_none) {
        return Err(no_test_matches(path, &kills.tests, &matrix.tests));
    }
    for ((name, matched), mutants) in kills.tests.iter().zip(matches).zip(&kills.covers) {
        let test = match matched {
            Some(test) => test,
            None => matrix.add_test(name),
        };
        for mutant in mutants {
            matrix.add_element(test, &format!("{MUTANT_PREFIX}{}", kills.elements[*mutant as usize]));
        }
    }
    matrix.seconds.extend(kills.seconds);
    matrix.finish(path)
}

/// Reads the seconds of the matrix's tests from a table. Each case takes its last row, and a test's cases add up.
fn read_durations(path: &Path, matrix: &CoverageMatrix) -> Result<HashMap<String, f32>> {
    let mut case_seconds = IndexMap::new();
    for row in Table::read(path, &["test", "seconds"], &[])?.rows() {
        if let Some(seconds) = columns::seconds(row.cell("seconds")).map_err(|cause| row.error(cause))?
            && let Some(case) = columns::text(row.cell("test"))
        {
            case_seconds.insert(case.to_owned(), seconds);
        }
    }
    ensure!(!case_seconds.is_empty(), "{}: has no durations", path.display());

    let mut test_seconds = HashMap::new();
    for (case, seconds) in &case_seconds {
        if let Some(test) = matrix.test_or_container(case) {
            *test_seconds.entry(matrix.tests[test].clone()).or_default() += seconds;
        }
    }
    if test_seconds.is_empty() {
        return Err(no_test_matches(path, case_seconds.keys(), &matrix.tests));
    }
    Ok(test_seconds)
}

/// The mean of the known durations, if there are any. Tells the user for how many tests it stands in.
fn mean_duration(seconds: &[Option<f32>]) -> Option<f32> {
    let known: Vec<f32> = seconds.iter().flatten().copied().collect();
    if known.is_empty() {
        return None;
    }
    if known.len() < seconds.len() {
        note!("the mean duration stands in for that of {}", count(seconds.len() - known.len(), "test"));
    }
    Some(known.iter().sum::<f32>() / known.len() as f32)
}
