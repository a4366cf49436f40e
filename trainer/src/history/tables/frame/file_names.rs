//! Tells a table's format from the name of its file.

use std::path::{Path, PathBuf};

/// Whether the name ends in `.parquet`, in either letter case. Any other table is delimited text.
pub fn is_parquet(path: &Path) -> bool {
    has_extension(path, "parquet")
}

/// Checks that a table can be written under this name, before the work of filling it.
pub fn writable(name: &str) -> Result<PathBuf, String> {
    let path = PathBuf::from(name);
    if is_parquet(&path) || has_extension(&path, "csv") {
        Ok(path)
    } else {
        Err("expected a name that ends in .parquet or .csv".to_owned())
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}
