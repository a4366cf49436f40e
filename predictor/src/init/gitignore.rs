//! Keeps Shortlist's data folder and its report out of git.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use shortlist_datasets::layout::{DATA_FOLDER, REPORT_PAGE};

/// Adds rules for the data folder and the report to the repository's `.gitignore`, unless it has them.
pub fn ignore_own_files(repo_root: &Path) -> Result<()> {
    let path = repo_root.join(".gitignore");
    for rule in [&format!("{DATA_FOLDER}/"), REPORT_PAGE] {
        append_rule(&path, rule).with_context(|| path.display().to_string())?;
    }
    Ok(())
}

/// Appending keeps the file's other bytes as they are, whatever their encoding.
fn append_rule(path: &Path, rule: &str) -> io::Result<()> {
    let mut file = OpenOptions::new().append(true).create(true).open(path)?;
    let bytes = fs::read(path)?;
    let rules = String::from_utf8_lossy(&bytes);
    if rules.lines().any(|line| line.trim().trim_matches('/') == rule.trim_matches('/')) {
        return Ok(());
    }
    let line_ending = if rules.contains("\r\n") { "\r\n" } else { "\n" };
    if !rules.is_empty() && !rules.ends_with('\n') {
        write!(file, "{line_ending}")?;
    }
    write!(file, "{rule}{line_ending}")
}
