//! Reads what each test covers, kills and costs.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use indexmap::{IndexMap, IndexSet};
use shortlist_console::note;
use shortlist_core::wording::{count, some_of};
use shortlist_datasets::tables::columns;
use shortlist_graph::coverage::{PerTestCoverage, SHARED};
use shortlist_models::cut;

use super::SetCoverProblem;
use super::mutants::MutationReport;
use crate::history::tables::frame;
use crate::history::tables::frame::Table;

#[derive(Clone, Debug, Default)]
pub struct CoverageMatrix {
    pub tests: IndexSet<String>,
    pub elements: IndexSet<String>,
    /// For each test, its elements in rising order.
    pub covers: Vec<Vec<u32>>,
    /// Where a table gives them.
    seconds: HashMap<String, f32>,
}

impl CoverageMatrix {
    /// From LCOV, coverage.py's JSON, or a table with the columns `test` and `element`.
    pub fn of_coverage(path: &Path) -> Result<Self> {
        let measured = if frame::is_parquet(path) { None } else { PerTestCoverage::read(path)? };
        let Some(PerTestCoverage { tests, files, .. }) = measured else {
            return Self::of_table(path, "element");
        };
        let mut matrix = Self { covers: vec![Vec::new(); tests.len()], tests, ..Self::default() };
        for (file, (line, tests)) in
            files.iter().flat_map(|(file, lines)| lines.iter().map(move |line| (file, line)))
        {
            for test in tests.iter().filter(|test| **test != SHARED) {
                matrix.covers[*test as usize]
                    .push(place(&mut matrix.elements, &format!("{file}:{line}")) as u32);
            }
        }
        matrix.finish(path)
    }

    /// From Stryker's or PIT's report, or a table with the columns `test` and `mutant`.
    fn of_mutants(path: &Path) -> Result<Self> {
        let mutants = if frame::is_parquet(path) { None } else { MutationReport::read(path)? };
        let Some(MutationReport { tests, killers, unattributed }) = mutants else {
            return Self::of_table(path, "mutant");
        };
        if unattributed > 0 {
            let mutants = count(unattributed, "detected mutant");
            note!("{} names no test for {mutants}, so no set of tests is sure to keep those", path.display());
        }
        let mut matrix = Self::default();
        tests.iter().for_each(|test| matrix.add(test, None));
        killers
            .iter()
            .for_each(|(mutant, tests)| tests.iter().for_each(|test| matrix.add(test, Some(mutant))));
        matrix.finish(path)
    }

    pub fn of_table(path: &Path, column: &str) -> Result<Self> {
        let mut matrix = Self::default();
        for row in Table::read(path, &["test", column], &["seconds"])?.rows() {
            let test = columns::text(row.cell("test")).ok_or_else(|| row.error("the test has no name"))?;
            matrix.add(test, columns::text(row.cell(column)));
            let seconds = columns::seconds(row.cell("seconds")).map_err(|cause| row.error(cause))?;
            matrix.seconds.extend(seconds.map(|seconds| (test.to_owned(), seconds)));
        }
        matrix.finish(path)
    }

    fn add(&mut self, test: &str, element: Option<&str>) {
        let test = place(&mut self.tests, test);
        self.covers.resize(self.tests.len(), Vec::new());
        self.covers[test].extend(element.map(|element| place(&mut self.elements, element) as u32));
    }

    fn finish(mut self, path: &Path) -> Result<Self> {
        ensure!(!self.elements.is_empty(), "{}: links no test to anything", path.display());
        for elements in &mut self.covers {
            elements.sort_unstable();
            elements.dedup();
        }
        Ok(self)
    }

    /// With every element of one weight.
    pub fn problem(&self, costs: Vec<f64>) -> SetCoverProblem {
        SetCoverProblem { covers: self.covers.clone(), costs, weights: vec![1.0; self.elements.len()] }
    }

    /// The test of this name, or the class or file that holds it.
    fn holder_of(&self, test: &str) -> Option<usize> {
        let ends = test.rmatch_indices(['.', ':', '[', '/']).map(|(end, _)| end);
        [test.len()].into_iter().chain(ends).find_map(|end| self.tests.get_index_of(&test[..end]))
    }
}

fn place(names: &mut IndexSet<String>, name: &str) -> usize {
    names.get_index_of(name).unwrap_or_else(|| names.insert_full(name.to_owned()).0)
}

#[derive(clap::Args)]
pub struct Inputs {
    /// Per-test LCOV, coverage.py's JSON with contexts, or a table with the columns `test` and `element`
    #[arg(long, value_name = "FILE", required_unless_present = "mutants")]
    coverage: Option<PathBuf>,
    /// Stryker's JSON, PIT's XML, or a table with the columns `test` and `mutant`
    #[arg(long, value_name = "FILE")]
    mutants: Option<PathBuf>,
    /// A table with the columns `test` and `seconds` [default: the coverage table's, else every test costs the same]
    #[arg(long, value_name = "FILE")]
    durations: Option<PathBuf>,
}

pub struct SuiteCoverage {
    pub tests: IndexSet<String>,
    /// The covered ones, and then the killed mutants.
    pub elements: Vec<String>,
    pub covered_elements: usize,
    /// The elements of each kind weigh 1 together.
    pub problem: SetCoverProblem,
    pub has_durations: bool,
}

impl Inputs {
    pub fn read(&self) -> Result<SuiteCoverage> {
        let mut all =
            self.coverage.as_deref().map(CoverageMatrix::of_coverage).transpose()?.unwrap_or_default();
        let covered_elements = all.elements.len();
        if let Some(path) = &self.mutants {
            let killed = CoverageMatrix::of_mutants(path)?;
            let holders: Vec<Option<usize>> = killed.tests.iter().map(|test| all.holder_of(test)).collect();
            ensure!(
                all.tests.is_empty() || holders.iter().any(Option::is_some),
                unmatched(path, &killed.tests, &all.tests)
            );
            for ((test, holder), mutants) in killed.tests.iter().zip(holders).zip(&killed.covers) {
                let test = holder.map_or(test, |holder| &all.tests[holder]).clone();
                all.add(&test, None);
                mutants.iter().for_each(|mutant| {
                    all.add(&test, Some(&format!("mutant: {}", killed.elements[*mutant as usize])))
                });
            }
            all.seconds.extend(killed.seconds);
            all = all.finish(path)?;
        }
        if let Some(path) = &self.durations {
            all.seconds = read_durations(path, &all)?;
        }
        let known: Vec<f32> = all.tests.iter().filter_map(|test| all.seconds.get(test).copied()).collect();
        let mean = (!known.is_empty()).then(|| known.iter().sum::<f32>() / known.len() as f32);
        if mean.is_some() && known.len() < all.tests.len() {
            note!("the mean duration stands in for that of {}", count(all.tests.len() - known.len(), "test"));
        }
        let mut problem = all.problem(
            all.tests.iter().map(|test| cut::cost(all.seconds.get(test).copied().or(mean))).collect(),
        );
        let (lines, mutants) = problem.weights.split_at_mut(covered_elements);
        [lines, mutants].into_iter().for_each(|weights| weights.fill(1.0 / weights.len() as f64));
        let elements = all.elements.into_iter().collect();
        Ok(SuiteCoverage {
            tests: all.tests,
            elements,
            covered_elements,
            problem,
            has_durations: mean.is_some(),
        })
    }
}

/// A test's cases add up, and each takes its latest row.
fn read_durations(path: &Path, matrix: &CoverageMatrix) -> Result<HashMap<String, f32>> {
    let mut of_cases = IndexMap::new();
    for row in Table::read(path, &["test", "seconds"], &[])?.rows() {
        let seconds = columns::seconds(row.cell("seconds")).map_err(|cause| row.error(cause))?;
        of_cases.extend(columns::text(row.cell("test")).map(str::to_owned).zip(seconds));
    }
    ensure!(!of_cases.is_empty(), "{}: has no durations", path.display());
    let mut seconds = HashMap::new();
    for (test, own) in of_cases.iter().filter_map(|(case, seconds)| Some((matrix.holder_of(case)?, seconds)))
    {
        *seconds.entry(matrix.tests[test].clone()).or_default() += own;
    }
    ensure!(!seconds.is_empty(), unmatched(path, of_cases.keys(), &matrix.tests));
    Ok(seconds)
}

pub fn unmatched<'a>(
    path: &Path,
    names: impl IntoIterator<Item = &'a String>,
    known: &IndexSet<String>,
) -> String {
    let (names, known) = (some_of(&Vec::from_iter(names)), some_of(&Vec::from_iter(known)));
    format!("{}: names none of the tests: it has {names}, and they are {known}", path.display())
}

impl SuiteCoverage {
    /// The shares of the covered elements and of the killed mutants that some tests keep, where there are any.
    pub fn shares_of(&self, tests: &[usize]) -> [Option<f64>; 2] {
        let counts = self.problem.counts(tests);
        let (lines, mutants) = counts.split_at(self.covered_elements);
        [lines, mutants].map(|counts| {
            (!counts.is_empty())
                .then(|| counts.iter().filter(|count| **count > 0).count() as f64 / counts.len() as f64)
        })
    }

    pub fn names_of(&self, tests: &[usize]) -> Vec<&str> {
        tests.iter().map(|test| self.tests[*test].as_str()).collect()
    }
}
