//! Reads all of one job's reports, and names each that it cannot use.

use std::collections::HashMap;
use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result};
use shortlist_core::{Name, TestResult};

pub use super::find::{expand, modified, within};
use super::results::{CaseCounts, ReportKind, ReportSettings, ReportedCase, Reports};
use super::source_tree::SourceTree;

/// All that one job's reports say.
#[derive(Default)]
pub struct ParsedReports {
    /// How the cases ended.
    pub counts: CaseCounts,
    /// One result for each test.
    pub results: Vec<TestResult>,
    /// For each failed test that is a pytest file, the full names of the functions that failed. Only `run` knows them.
    pub failed_functions: HashMap<Name, Vec<String>>,
    /// A sentence for each failure that belongs to no test.
    pub non_test_failures: Vec<String>,
    /// The earliest time that a report gives.
    pub started: Option<jiff::Timestamp>,
    /// How many files were test reports.
    pub usable: usize,
    /// How many files were missing or damaged. Any of them may hide a failure.
    pub unreadable: usize,
    /// A hash of the usable reports' bytes.
    pub digest: String,
    /// A sentence for each file that was not used, for the caller to show.
    pub warnings: Vec<String>,
}

impl ParsedReports {
    /// Reads the files in turn. One that cannot be used gives a warning, and not an error.
    pub fn read(
        paths: impl IntoIterator<Item = PathBuf>,
        tree: &SourceTree,
        settings: ReportSettings,
    ) -> Result<Self> {
        Self::read_with_cases(paths, tree, settings, |_| {})
    }

    /// As [`Self::read`], and shows each case to `see_case`.
    pub fn read_with_cases(
        paths: impl IntoIterator<Item = PathBuf>,
        tree: &SourceTree,
        settings: ReportSettings,
        see_case: impl FnMut(ReportedCase<'_>),
    ) -> Result<Self> {
        let mut reports = Reports::with_settings(tree, settings);
        let mut parsed = Self::default();
        let mut digest = blake3::Hasher::new();
        for path in paths {
            let place = || path.display().to_string();
            match reports.read(&path) {
                Ok(ReportKind::Tests) => {
                    parsed.usable += 1;
                    digest.update_reader(File::open(&path).with_context(place)?).with_context(place)?;
                }
                Ok(ReportKind::Foreign(root)) => {
                    let why = format!("it is not JUnit XML or TRX, as its root is <{root}>");
                    parsed.warnings.push(format!("{}: ignored: {why}", place()));
                }
                Err(problem) => {
                    parsed.unreadable += 1;
                    parsed.warnings.push(problem.to_string());
                }
            }
        }
        reports.cases().for_each(see_case);
        Ok(Self {
            counts: reports.counts(),
            results: reports.results(),
            non_test_failures: reports.non_test_failures().to_vec(),
            started: reports.started(),
            digest: digest.finalize().to_hex().to_string(),
            ..parsed
        })
    }

    /// Whether any test failed.
    pub fn has_failed_test(&self) -> bool {
        self.results.iter().any(TestResult::failed)
    }
}
