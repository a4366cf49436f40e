//! Keeps Shortlist's data folder out of git.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use shortlist_datasets::layout::DATA_FOLDER;

/// Adds a rule for the data folder to the repository's `.gitignore`, unless it has one.
pub fn ignore_data_folder(repo_root: &Path) -> Result<()> {
    let path = repo_root.join(".gitignore");
    append_rule(&path).with_context(|| path.display().to_string())
}

/// Appending keeps the file's other bytes as they are, whatever their encoding.
fn append_rule(path: &Path) -> io::Result<()> {
    let mut file = OpenOptions::new().append(true).create(true).open(path)?;
    let bytes = fs::read(path)?;
    let rules = String::from_utf8_lossy(&bytes);
    if rules.lines().any(|rule| rule.trim().trim_matches('/') == DATA_FOLDER) {
        return Ok(());
    }
    let line_ending = if rules.contains("\r\n") { "\r\n" } else { "\n" };
    if !rules.is_empty() && !rules.ends_with('\n') {
        write!(file, "{line_ending}")?;
    }
    write!(file, "{DATA_FOLDER}/{line_ending}")
}
