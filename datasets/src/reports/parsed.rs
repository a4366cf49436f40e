//! Finds and reads one job's reports, and names each that it cannot use.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use shortlist_console::note;
use shortlist_core::TestResult;

use super::{CaseCounts, ReportKind, Reports};

#[derive(Default)]
pub struct ParsedReports {
    pub counts: CaseCounts,
    pub results: Vec<TestResult>,
    /// Failures that belong to no test.
    pub non_test_failures: Vec<String>,
    pub started: Option<jiff::Timestamp>,
    pub usable: usize,
    pub unreadable: usize,
    /// Of the reports' bytes.
    pub digest: String,
}

impl ParsedReports {
    pub fn new(paths: impl IntoIterator<Item = PathBuf>, mut reports: Reports<'_>) -> Result<Self> {
        let mut digest = blake3::Hasher::new();
        let (mut usable, mut unreadable) = (0, 0);
        for path in paths {
            match reports.read(&path) {
                Ok(ReportKind::Tests) => {
                    usable += 1;
                    File::open(&path)
                        .and_then(|file| digest.update_reader(file).map(drop))
                        .with_context(|| path.display().to_string())?;
                }
                Ok(ReportKind::Foreign(root)) => {
                    note!("{}: ignored: it is not JUnit XML or TRX, as its root is <{root}>", path.display());
                }
                Err(problem) => {
                    unreadable += 1;
                    note!("{problem}");
                }
            }
        }
        let non_test_failures = reports.non_test_failures().to_vec();
        Ok(Self {
            counts: reports.counts(),
            results: reports.results(),
            non_test_failures,
            started: reports.started,
            usable,
            unreadable,
            digest: digest.finalize().to_hex().to_string(),
        })
    }

    pub fn has_failed_test(&self) -> bool {
        self.results.iter().any(TestResult::failed)
    }
}

pub fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

/// A path or a pattern, taken from `folder`, whose own name is no pattern.
pub fn within(folder: &Path, pattern: &str) -> PathBuf {
    let escaped = || Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern);
    Some(folder.join(pattern)).filter(|path| path.exists()).unwrap_or_else(escaped)
}

/// An argument that finds nothing stays as it is, to be reported as missing.
pub fn expand(arguments: &[PathBuf]) -> Result<BTreeSet<PathBuf>> {
    let mut files = BTreeSet::new();
    for argument in arguments {
        let text = argument.to_string_lossy();
        let pattern = if argument.is_dir() {
            format!("{}/**/*", glob::Pattern::escape(&text))
        } else {
            text.into_owned()
        };
        let matches = glob::glob(&pattern).ok().filter(|_| argument.is_dir() || !argument.exists());
        let mut found = matches.into_iter().flatten().collect::<Result<Vec<_>, _>>()?;
        found.retain(|path| !path.is_dir() && (!argument.is_dir() || is_named_like_a_report(path)));
        if found.is_empty() {
            found.push(if argument.is_dir() { argument.join("**/*.xml") } else { argument.clone() });
        }
        files.extend(found);
    }
    Ok(files)
}

fn is_named_like_a_report(path: &Path) -> bool {
    path.extension()
        .is_some_and(|ending| ["xml", "trx", "jsonl"].iter().any(|known| ending.eq_ignore_ascii_case(known)))
}
