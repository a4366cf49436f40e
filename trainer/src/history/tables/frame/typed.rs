//! Reads a Parquet table that Shortlist wrote, whose columns' types are known.

use std::io::Cursor;

use anyhow::Result;
use polars::prelude::*;

/// A table with each column in its own type. Asking for a missing column, or for the wrong type, is an error.
pub struct Typed(DataFrame);

impl Typed {
    /// Reads the bytes of a Parquet file.
    pub fn from_parquet(bytes: Vec<u8>) -> Result<Self> {
        Ok(Self(ParquetReader::new(Cursor::new(bytes)).finish()?))
    }

    /// The cells of a column that was written as `Cells::Text`.
    pub fn text<'a>(&'a self, column: &str) -> Result<impl Iterator<Item = Option<&'a str>> + use<'a>> {
        Ok(self.0.column(column)?.str()?.iter())
    }

    /// The cells of a column that was written as `Cells::Numbers`.
    pub fn numbers(&self, column: &str) -> Result<impl Iterator<Item = Option<f64>>> {
        Ok(self.0.column(column)?.f64()?.iter())
    }

    /// The cells of a column that was written as `Cells::Floats`.
    pub fn floats(&self, column: &str) -> Result<impl Iterator<Item = Option<f32>>> {
        Ok(self.0.column(column)?.f32()?.iter())
    }

    /// The cells of a column that was written as `Cells::Counts`.
    pub fn counts(&self, column: &str) -> Result<impl Iterator<Item = Option<u32>>> {
        Ok(self.0.column(column)?.u32()?.iter())
    }

    /// The cells of a column that was written as `Cells::Flags`.
    pub fn flags(&self, column: &str) -> Result<impl Iterator<Item = Option<bool>>> {
        Ok(self.0.column(column)?.bool()?.iter())
    }
}
