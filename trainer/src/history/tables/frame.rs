//! Parquet and CSV files in and out. The only module that knows polars.

use std::borrow::Cow;
use std::fs::File;
use std::io::Cursor;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use polars::prelude::*;
use shortlist_datasets::files::{read_text, write_atomically};
use shortlist_datasets::tables::columns;
use shortlist_datasets::tables::columns::{column_name, find_header};

const ROWS_AT_A_TIME: usize = 1 << 20;

/// A table with every cell as text.
pub struct Table {
    path: PathBuf,
    columns: Vec<(String, StringChunked)>,
    /// What to call a row in a message, and the number of the first.
    numbering: (&'static str, usize),
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    table: &'a Table,
    index: usize,
}

impl Table {
    /// Keeps the `required` and `optional` columns. The first required one marks a CSV file's header.
    pub fn read(path: &Path, required: &[&str], optional: &[&str]) -> Result<Self> {
        Self::read_part(path, 0..usize::MAX, required, optional)
    }

    /// As [`Self::read`], with a Parquet file's rows a million at a time.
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

    fn read_part(path: &Path, rows: Range<usize>, required: &[&str], optional: &[&str]) -> Result<Self> {
        let in_file = || path.display().to_string();
        let (all, numbering) = if is_parquet(path) {
            (read_parquet(path, &rows).with_context(in_file)?, ("row", 1 + rows.start))
        } else {
            let (all, first_line) = read_csv(&read_text(path)?, required).with_context(in_file)?;
            (all, ("line", first_line))
        };
        let mut columns = Vec::new();
        for wanted in required.iter().chain(optional) {
            let found: Vec<&Column> =
                all.iter().filter(|column| column_name(column.name()) == *wanted).collect();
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
        Ok(Self { path: path.to_owned(), columns, numbering })
    }

    fn height(&self) -> usize {
        self.columns.first().map_or(0, |(_, cells)| cells.len())
    }

    /// Without empty rows.
    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        let is_filled =
            |index: &usize| self.columns.iter().any(|(_, cells)| columns::text(cells.get(*index)).is_some());
        (0..self.height()).filter(is_filled).map(|index| Row { table: self, index })
    }
}

impl<'a> Row<'a> {
    pub fn cell(self, column: &str) -> Option<&'a str> {
        self.table.columns.iter().find(|(name, _)| name == column)?.1.get(self.index)
    }

    pub fn error(self, cause: impl std::fmt::Display) -> anyhow::Error {
        let (unit, first) = self.table.numbering;
        anyhow!("{}: {unit} {}: {cause}", self.table.path.display(), first + self.index)
    }
}

pub fn is_parquet(path: &Path) -> bool {
    has_extension(path, "parquet")
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

fn read_parquet(path: &Path, rows: &Range<usize>) -> Result<Vec<Column>> {
    let file = File::open(path)?;
    // polars panics on some damaged files, where it should return an error.
    let usual_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(|_| {}));
    let frame = std::panic::catch_unwind(|| {
        let mut reader = ParquetReader::new(file);
        let height = reader.num_rows()?;
        let [first, end] = [rows.start, rows.end].map(|row| row.min(height));
        reader.with_slice(Some((first, end - first))).finish()
    });
    std::panic::set_hook(usual_hook);
    let frame = frame.map_err(|_| anyhow!("the Parquet data is damaged"))?;
    let frame = frame.map_err(|cause| anyhow!("not a readable Parquet file: {cause}"))?;
    Ok(frame.columns().to_vec())
}

/// The columns, and the line of their first row.
fn read_csv(text: &str, required: &[&str]) -> Result<(Vec<Column>, usize)> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let header = required.iter().find_map(|column| find_header(&text, column));
    let header =
        header.with_context(|| format!("has no header row with the columns {}", required.join(", ")))?;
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
    Ok((frame.columns().iter().map(named).collect::<Result<_>>()?, header.lines_before + 2))
}

fn as_text(column: &Column) -> Result<StringChunked> {
    let nanoseconds_per_tick: i128 = match column.dtype() {
        DataType::Datetime(TimeUnit::Nanoseconds, _) => 1,
        DataType::Datetime(TimeUnit::Microseconds, _) => 1_000,
        DataType::Datetime(TimeUnit::Milliseconds, _) => 1_000_000,
        DataType::Date => 86_400_000_000_000,
        _ => return Ok(column.cast(&DataType::String)?.str()?.rechunk().into_owned()),
    };
    let ticks = column.to_physical_repr().cast(&DataType::Int64)?;
    let spell = |ticks: i64| {
        jiff::Timestamp::from_nanosecond(i128::from(ticks) * nanoseconds_per_tick)
            .ok()
            .map(|time| time.to_string())
    };
    Ok(ticks.i64()?.iter().map(|ticks| spell(ticks?)).collect())
}

/// A table that Shortlist wrote, with each column's own type.
pub struct Typed(DataFrame);

impl Typed {
    pub fn from_parquet(bytes: Vec<u8>) -> Result<Self> {
        Ok(Self(ParquetReader::new(Cursor::new(bytes)).finish()?))
    }

    pub fn text<'a>(&'a self, column: &str) -> Result<impl Iterator<Item = Option<&'a str>> + use<'a>> {
        Ok(self.0.column(column)?.str()?.iter())
    }

    pub fn numbers(&self, column: &str) -> Result<impl Iterator<Item = Option<f64>>> {
        Ok(self.0.column(column)?.f64()?.iter())
    }

    pub fn floats(&self, column: &str) -> Result<impl Iterator<Item = Option<f32>>> {
        Ok(self.0.column(column)?.f32()?.iter())
    }

    pub fn counts(&self, column: &str) -> Result<impl Iterator<Item = Option<u32>>> {
        Ok(self.0.column(column)?.u32()?.iter())
    }
}

pub enum Cells<'a> {
    Text(Vec<Option<&'a str>>),
    Numbers(Vec<Option<f64>>),
    Floats(Vec<Option<f32>>),
    Counts(Vec<Option<u32>>),
    Flags(Vec<bool>),
}

impl Cells<'_> {
    /// NaN stands for unknown.
    pub fn known(values: impl Iterator<Item = f32>) -> Self {
        Self::Floats(values.map(|value| (!value.is_nan()).then_some(value)).collect())
    }
}

/// Checks a table's name before the work of filling it.
pub fn writable(name: &str) -> Result<PathBuf, String> {
    let path = PathBuf::from(name);
    let known = is_parquet(&path) || has_extension(&path, "csv");
    known.then_some(path).ok_or_else(|| "expected a name that ends in .parquet or .csv".to_owned())
}

pub type Columns<'a> = Vec<(&'a str, Cells<'a>)>;

/// Writes Parquet or CSV, as the name says.
pub fn write(path: &Path, columns: Columns<'_>) -> Result<()> {
    let bytes = if is_parquet(path) { to_parquet(columns) } else { to_csv(columns) };
    Ok(write_atomically(path, &bytes?)?)
}

pub fn to_parquet(columns: Columns<'_>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    ParquetWriter::new(&mut bytes).finish(&mut to_frame(columns, Cow::Borrowed)?)?;
    Ok(bytes)
}

fn to_csv(columns: Columns<'_>) -> Result<Vec<u8>> {
    // A spreadsheet would take such a name for a formula.
    let defuse = |text| match str::starts_with(text, ['=', '+', '-', '@', '\t', '\r']) {
        true => Cow::Owned(format!("'{text}")),
        false => Cow::Borrowed(text),
    };
    let mut bytes = Vec::new();
    CsvWriter::new(&mut bytes).finish(&mut to_frame(columns, defuse)?)?;
    Ok(bytes)
}

fn to_frame<'a>(columns: Columns<'a>, spell: impl Fn(&'a str) -> Cow<'a, str>) -> Result<DataFrame> {
    let column = |(name, cells): (&str, Cells<'a>)| match cells {
        Cells::Text(cells) => {
            let spelled = cells.into_iter().map(|cell| cell.map(&spell));
            StringChunked::from_iter_options(name.into(), spelled).into_column()
        }
        Cells::Numbers(cells) => Column::new(name.into(), cells),
        Cells::Floats(cells) => Column::new(name.into(), cells),
        Cells::Counts(cells) => Column::new(name.into(), cells),
        Cells::Flags(cells) => Column::new(name.into(), cells),
    };
    Ok(DataFrame::new_infer_height(columns.into_iter().map(column).collect())?)
}
