//! Reads which elements each test covers from one file.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Error, Result, anyhow, ensure};
use indexmap::IndexSet;
use shortlist_console::note;
use shortlist_core::wording::{count, some_of};
use shortlist_datasets::tables::{columns, totals};
use shortlist_graph::coverage::{PerTestCoverage, SHARED};

use super::mutants::MutationReport;
use super::problem::SetCoverProblem;
use crate::history::tables::frame;
use crate::history::tables::frame::{Row, Table};

/// Which elements each test covers, with the names of both.
#[derive(Clone, Debug, Default)]
pub struct CoverageMatrix {
    /// The tests' names. A test is known by its index here.
    pub tests: IndexSet<String>,
    /// The elements' names. An element is known by its index here.
    pub elements: IndexSet<String>,
    /// For each test, the elements that it covers, in rising order.
    pub covers: Vec<Vec<u32>>,
    /// The tests' durations by name, where a table gives them.
    pub seconds: HashMap<String, f32>,
}

impl CoverageMatrix {
    /// Reads LCOV, coverage.py's JSON, or a table with the columns `test` and `element`.
    pub fn read_coverage(path: &Path) -> Result<Self> {
        let report = if frame::is_parquet(path) { None } else { PerTestCoverage::read(path)? };
        let Some(PerTestCoverage { tests, files, .. }) = report else {
            return Self::read_table(path, "element");
        };
        let mut matrix = Self { covers: vec![Vec::new(); tests.len()], tests, ..Self::default() };
        for (file, lines) in &files {
            for (line, tests) in lines {
                let element = format!("{file}:{line}");
                for test in tests.iter().filter(|test| **test != SHARED) {
                    matrix.add_element(*test as usize, &element);
                }
            }
        }
        matrix.finish(path)
    }

    /// Reads Stryker's or PIT's report, or a table with the columns `test` and `mutant`.
    ///
    /// A test covers the mutants that it kills.
    pub(super) fn read_mutants(path: &Path) -> Result<Self> {
        let report = if frame::is_parquet(path) { None } else { MutationReport::read(path)? };
        let Some(MutationReport { tests, mutants, unattributed }) = report else {
            return Self::read_table(path, "mutant");
        };
        if unattributed > 0 {
            let mutants = count(unattributed, "detected mutant");
            note!("{} names no test for {mutants}, so no set of tests is sure to keep those", path.display());
        }
        let mut matrix = Self::default();
        for test in &tests {
            matrix.add_test(test);
        }
        for mutant in &mutants {
            for killer in &mutant.killed_by {
                let test = matrix.add_test(killer);
                matrix.add_element(test, &mutant.name);
            }
        }
        matrix.finish(path)
    }

    /// Reads a table with the columns `test` and `element_column`, and perhaps `seconds`.
    pub(super) fn read_table(path: &Path, element_column: &str) -> Result<Self> {
        let mut matrix = Self::default();
        let table = Table::read(path, &["test", element_column], &["seconds"])?;
        let rows: Vec<Row<'_>> = table.rows().collect();
        for (index, &row) in rows.iter().enumerate() {
            if is_summary(&rows, index, element_column) {
                note!("{}", row.error("left out, since it sums up other rows and is no test"));
                continue;
            }
            let name = columns::text(row.cell("test")).ok_or_else(|| row.error("the test has no name"))?;
            let test = matrix.add_test(name);
            if let Some(element) = columns::text(row.cell(element_column)) {
                matrix.add_element(test, element);
            }
            if let Some(seconds) = columns::seconds(row.cell("seconds")).map_err(|cause| row.error(cause))? {
                matrix.seconds.insert(name.to_owned(), seconds);
            }
        }
        matrix.finish(path)
    }

    /// Returns the index of the test with this name, which is added if it is new.
    pub(super) fn add_test(&mut self, name: &str) -> usize {
        let test = index_or_insert(&mut self.tests, name);
        self.covers.resize(self.tests.len(), Vec::new());
        test
    }

    /// Notes that a test covers the element with this name. Call [`Self::finish`] after the last.
    pub(super) fn add_element(&mut self, test: usize, name: &str) {
        self.covers[test].push(index_or_insert(&mut self.elements, name) as u32);
    }

    /// Sorts each test's elements. It is an error, which names `path`, if there are none at all.
    pub(super) fn finish(mut self, path: &Path) -> Result<Self> {
        ensure!(!self.elements.is_empty(), "{}: links no test to anything", path.display());
        for elements in &mut self.covers {
            elements.sort_unstable();
            elements.dedup();
        }
        Ok(self)
    }

    /// The problem in which the tests have these costs, and every element weighs 1.
    pub fn to_problem(&self, costs: Vec<f64>) -> SetCoverProblem {
        SetCoverProblem { covers: self.covers.clone(), costs, weights: vec![1.0; self.elements.len()] }
    }

    /// The index of the test with this name, or else of the class or file that holds it.
    pub(super) fn test_or_container(&self, name: &str) -> Option<usize> {
        let mut containers = name.rmatch_indices(['.', ':', '[', '/']).map(|(end, _)| &name[..end]);
        self.tests
            .get_index_of(name)
            .or_else(|| containers.find_map(|container| self.tests.get_index_of(container)))
    }
}

/// Whether a row is a spreadsheet's total. It takes two of three signs: a label such as `Total`, no element, and
/// the sum of the seconds in the last row.
fn is_summary(rows: &[Row<'_>], index: usize, element_column: &str) -> bool {
    let row = rows[index];
    let is_number = |row: Row<'_>| totals::number(row.cell(element_column)).is_some();
    let is_blank = columns::known(row.cell(element_column)).is_none();
    let is_last = index + 1 == rows.len();
    if !is_blank && !is_last {
        return false;
    }
    let has_label = columns::text(row.cell("test")).is_some_and(totals::is_label);
    // A total may count the elements.
    let has_no_element = is_blank || is_number(row) && !is_number(rows[0]);
    let has_sum = is_last && has_sum_of_seconds(row, &rows[..index]);
    usize::from(has_label) + usize::from(has_no_element) + usize::from(has_sum) >= 2
}

/// A test has its seconds in each of its rows, so a sum may count it once or for every row.
fn has_sum_of_seconds(row: Row<'_>, others: &[Row<'_>]) -> bool {
    let Some(total) = totals::number(row.cell("seconds")) else { return false };
    let by_row =
        others.iter().filter_map(|row| Some((row.cell("test"), totals::number(row.cell("seconds"))?)));
    let by_test: HashMap<_, _> = by_row.clone().collect();
    totals::is_sum(total, by_row.map(|(_, seconds)| seconds)) || totals::is_sum(total, by_test.into_values())
}

/// Looks first, so that a name that is already there is not copied.
fn index_or_insert(names: &mut IndexSet<String>, name: &str) -> usize {
    names.get_index_of(name).unwrap_or_else(|| names.insert_full(name.to_owned()).0)
}

/// The error for a file in which none of the tests' `names` is among the `known` ones.
pub(super) fn no_test_matches<'a>(
    path: &Path,
    names: impl IntoIterator<Item = &'a String>,
    known: &IndexSet<String>,
) -> Error {
    let names = some_of(&Vec::from_iter(names));
    let known = some_of(&Vec::from_iter(known));
    anyhow!("{}: names none of the tests: it has {names}, and they are {known}", path.display())
}
