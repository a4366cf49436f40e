//! Writes columns as Parquet or CSV.

use std::borrow::Cow;
use std::path::Path;

use anyhow::Result;
use polars::prelude::*;
use shortlist_datasets::files::write_atomically;

use super::file_names::is_parquet;

/// A spreadsheet takes a cell that starts with one of these for a formula.
const FORMULA_STARTS: [char; 7] = ['=', '+', '-', '@', '\t', '\r', '\n'];

/// The cells of one column. `None` is an empty cell.
pub enum Cells<'a> {
    /// Strings.
    Text(Vec<Option<&'a str>>),
    /// Floating-point numbers of 64 bits.
    Numbers(Vec<Option<f64>>),
    /// Floating-point numbers of 32 bits.
    Floats(Vec<Option<f32>>),
    /// Whole numbers of 0 or more.
    Counts(Vec<Option<u32>>),
    /// Booleans, none of which is empty.
    Flags(Vec<bool>),
}

impl Cells<'_> {
    /// Makes a column of floats in which each NaN is an empty cell.
    pub fn known(values: impl Iterator<Item = f32>) -> Self {
        Self::Floats(values.map(|value| (!value.is_nan()).then_some(value)).collect())
    }
}

/// A table to write: each column's name and cells, in order.
pub type Columns<'a> = Vec<(&'a str, Cells<'a>)>;

/// Writes Parquet if the file's name says so, and otherwise CSV.
pub fn write(path: &Path, columns: Columns<'_>) -> Result<()> {
    let bytes = if is_parquet(path) { to_parquet(columns)? } else { to_csv(columns)? };
    Ok(write_atomically(path, &bytes)?)
}

/// Gives the bytes of a Parquet file with these columns.
pub fn to_parquet(columns: Columns<'_>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    ParquetWriter::new(&mut bytes).finish(&mut to_frame(columns, Cow::Borrowed)?)?;
    Ok(bytes)
}

fn to_csv(columns: Columns<'_>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    CsvWriter::new(&mut bytes).finish(&mut to_frame(columns, escape_formula)?)?;
    Ok(bytes)
}

/// A leading apostrophe makes a spreadsheet show the text, and not run it.
fn escape_formula(text: &str) -> Cow<'_, str> {
    if text.starts_with(FORMULA_STARTS) { Cow::Owned(format!("'{text}")) } else { Cow::Borrowed(text) }
}

/// Passes each cell of text through `escape`.
fn to_frame<'a>(columns: Columns<'a>, escape: impl Fn(&'a str) -> Cow<'a, str>) -> Result<DataFrame> {
    let to_column = |(name, cells): (&str, Cells<'a>)| match cells {
        Cells::Text(cells) => {
            let escaped = cells.into_iter().map(|cell| cell.map(&escape));
            StringChunked::from_iter_options(name.into(), escaped).into_column()
        }
        Cells::Numbers(cells) => Column::new(name.into(), cells),
        Cells::Floats(cells) => Column::new(name.into(), cells),
        Cells::Counts(cells) => Column::new(name.into(), cells),
        Cells::Flags(cells) => Column::new(name.into(), cells),
    };
    Ok(DataFrame::new_infer_height(columns.into_iter().map(to_column).collect())?)
}
