//! Which test covers which element: a line, a branch, a mutant or anything else.

pub mod greedy;

use std::path::Path;

use anyhow::{Result, ensure};
use indexmap::IndexSet;
use shortlist_datasets::columns;

use crate::tables::frame::Table;

#[derive(Clone, Debug, Default)]
pub struct Matrix {
    pub tests: IndexSet<String>,
    pub elements: IndexSet<String>,
    /// For each test, its elements in rising order.
    pub covers: Vec<Vec<u32>>,
}

impl Matrix {
    /// From a table with the columns `test` and `element`.
    pub fn read(path: &Path) -> Result<Self> {
        let mut matrix = Self::default();
        for row in Table::read(path, &["test", "element"], &[])?.rows() {
            let test = columns::text(row.cell("test")).ok_or_else(|| row.error("the test has no name"))?;
            let test = place(&mut matrix.tests, test);
            matrix.covers.resize(matrix.tests.len(), Vec::new());
            let element =
                columns::text(row.cell("element")).map(|element| place(&mut matrix.elements, element));
            matrix.covers[test].extend(element.map(|element| element as u32));
        }
        ensure!(!matrix.elements.is_empty(), "{}: no test covers anything", path.display());
        for elements in &mut matrix.covers {
            elements.sort_unstable();
            elements.dedup();
        }
        Ok(matrix)
    }

    /// How many elements some tests cover together.
    pub fn covered_by(&self, tests: impl Iterator<Item = usize>) -> usize {
        let mut is_covered = vec![false; self.elements.len()];
        tests.flat_map(|test| &self.covers[test]).for_each(|element| is_covered[*element as usize] = true);
        is_covered.into_iter().filter(|is_covered| *is_covered).count()
    }
}

fn place(names: &mut IndexSet<String>, name: &str) -> usize {
    names.get_index_of(name).unwrap_or_else(|| names.insert_full(name.to_owned()).0)
}
