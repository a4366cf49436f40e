//! Reads a table that a user supplies, as Parquet or as delimited text.

use std::fs::File;
use std::io::Cursor;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use jiff::{SignedDuration, Timestamp};
use polars::prelude::*;
use shortlist_datasets::files::read_text;
use shortlist_datasets::tables::columns;
use shortlist_datasets::tables::columns::{column_name, find_header};

use super::file_names::is_parquet;
use super::panics::catch_quietly;

/// A part of a Parquet file has this many rows, which bounds the memory that its text takes.
const ROWS_AT_A_TIME: usize = 1 << 20;

/// A table with every cell as text, so that Parquet and CSV are checked by the same code.
pub struct Table {
    path: PathBuf,
    columns: Vec<(String, StringChunked)>,
    /// What a message calls a row: `row` in Parquet, and `line` in text.
    row_word: &'static str,
    /// The number that a message gives to the first row.
    first_row_number: usize,
}

/// One row of a [`Table`].
#[derive(Clone, Copy)]
pub struct Row<'a> {
    table: &'a Table,
    index: usize,
}

impl Table {
    /// Reads the `required` and `optional` columns, and drops the others.
    ///
    /// In a text file, the header is found by the names of the required columns.
    pub fn read(path: &Path, required: &[&str], optional: &[&str]) -> Result<Self> {
        Self::read_part(path, 0..usize::MAX, required, optional)
    }

    /// Reads as [`Self::read`] does, but hands a Parquet file to `visit` in parts. A text file is one part.
    pub fn read_in_parts(
        path: &Path,
        required: &[&str],
        optional: &[&str],
        mut visit: impl FnMut(&Self) -> Result<()>,
    ) -> Result<()> {
        for first in (0..).step_by(ROWS_AT_A_TIME) {
            let part = Self::read_part(path, first..first + ROWS_AT_A_TIME, required, optional)?;
            visit(&part)?;
            if !is_parquet(path) || part.height() < ROWS_AT_A_TIME {
                break;
            }
        }
        Ok(())
    }

    /// `rows` applies only to Parquet.
    fn read_part(path: &Path, rows: Range<usize>, required: &[&str], optional: &[&str]) -> Result<Self> {
        let in_file = || path.display().to_string();
        let (all_columns, row_word, first_row_number) = if is_parquet(path) {
            (read_parquet(path, &rows).with_context(in_file)?, "row", 1 + rows.start)
        } else {
            let (all_columns, first_line) = read_csv(&read_text(path)?, required).with_context(in_file)?;
            (all_columns, "line", first_line)
        };
        let mut columns = Vec::new();
        for wanted in required.iter().chain(optional) {
            let found: Vec<&Column> =
                all_columns.iter().filter(|column| column_name(column.name()) == *wanted).collect();
            match found[..] {
                [column] => {
                    let text =
                        as_text(column).with_context(|| format!("{}: column `{wanted}`", path.display()))?;
                    columns.push(((*wanted).to_owned(), text));
                }
                [] if optional.contains(wanted) => {}
                [] => bail!("{}: has no `{wanted}` column; it needs {}", path.display(), required.join(", ")),
                _ => bail!("{}: has more than one `{wanted}` column", path.display()),
            }
        }
        Ok(Self { path: path.to_owned(), columns, row_word, first_row_number })
    }

    fn height(&self) -> usize {
        self.columns.first().map_or(0, |(_, cells)| cells.len())
    }

    /// The rows in order, without those whose cells are all blank. Tables that were joined repeat their
    /// header, which is left out too.
    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        let is_filled =
            |index: &usize| self.columns.iter().any(|(_, cells)| columns::text(cells.get(*index)).is_some());
        let is_data = |index: &usize| {
            let names_column = |(name, cells): &(String, StringChunked)| {
                cells
                    .get(*index)
                    .is_some_and(|cell| cell.trim().len() == name.len() && column_name(cell) == *name)
            };
            !self.columns.iter().all(names_column)
        };
        (0..self.height()).filter(is_filled).filter(is_data).map(|index| Row { table: self, index })
    }
}

impl<'a> Row<'a> {
    /// The text of a cell, unless it is empty or the table lacks the column.
    pub fn cell(self, column: &str) -> Option<&'a str> {
        let (_, cells) = self.table.columns.iter().find(|(name, _)| name == column)?;
        cells.get(self.index)
    }

    /// Makes an error that names the file and this row.
    pub fn error(self, cause: impl std::fmt::Display) -> anyhow::Error {
        let Table { path, row_word, first_row_number, .. } = self.table;
        anyhow!("{}: {row_word} {}: {cause}", path.display(), first_row_number + self.index)
    }
}

fn read_parquet(path: &Path, rows: &Range<usize>) -> Result<Vec<Column>> {
    let file = File::open(path)?;
    let frame = catch_quietly(|| {
        let mut reader = ParquetReader::new(file);
        let height = reader.num_rows()?;
        let [first, end] = [rows.start, rows.end].map(|row| row.min(height));
        reader.with_slice(Some((first, end - first))).finish()
    });
    let frame = frame.context("the Parquet data is damaged")?;
    let frame = frame.map_err(|cause| anyhow!("not a readable Parquet file: {cause}"))?;
    Ok(frame.columns().to_vec())
}

/// Returns the columns, and the number of the line that holds their first row.
fn read_csv(text: &str, required: &[&str]) -> Result<(Vec<Column>, usize)> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let header = required.iter().find_map(|column| find_header(&text, column));
    let header =
        header.with_context(|| format!("has no header row with the columns {}", required.join(", ")))?;
    // The header is read as a row, since polars would rename a repeated column and hide the mistake.
    let frame = CsvReadOptions::default()
        .with_has_header(false)
        .with_infer_schema_length(Some(0))
        .map_parse_options(|options| options.with_separator(header.separator))
        .into_reader_with_file_handle(Cursor::new(header.table.as_bytes()))
        .finish()
        .map_err(|cause| {
            let cause = cause.to_string();
            anyhow!(
                "a row has more cells than the header, or an unclosed quote ({})",
                cause.lines().next().unwrap_or_default()
            )
        })?;
    let named = |column: &Column| -> Result<Column> {
        let name = column.str()?.get(0).unwrap_or_default().trim().trim_matches('"');
        Ok(column.slice(1, column.len()).with_name(name.into()))
    };
    let columns = frame.columns().iter().map(named).collect::<Result<_>>()?;
    let header_line = header.lines_before + 1;
    Ok((columns, header_line + 1))
}

/// Converts a column of any type. Dates and times are written in ISO 8601, in UTC.
fn as_text(column: &Column) -> Result<StringChunked> {
    let tick = match column.dtype() {
        DataType::Datetime(TimeUnit::Nanoseconds, _) => SignedDuration::from_nanos(1),
        DataType::Datetime(TimeUnit::Microseconds, _) => SignedDuration::from_micros(1),
        DataType::Datetime(TimeUnit::Milliseconds, _) => SignedDuration::from_millis(1),
        DataType::Date => SignedDuration::from_hours(24),
        _ => return Ok(column.cast(&DataType::String)?.str()?.rechunk().into_owned()),
    };
    let to_text = |ticks: i64| {
        let time = Timestamp::from_nanosecond(i128::from(ticks) * tick.as_nanos()).ok()?;
        Some(time.to_string())
    };
    let ticks = column.to_physical_repr().cast(&DataType::Int64)?;
    Ok(ticks.i64()?.iter().map(|ticks| ticks.and_then(to_text)).collect())
}
