//! Parses the output of coverage.py's `coverage json --show-contexts`.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::markers::SHARED;
use super::per_test::{PerTestCoverage, TestsByLine};

#[derive(Deserialize)]
struct Report {
    files: BTreeMap<String, FileReport>,
}

#[derive(Deserialize)]
struct FileReport {
    executed_lines: Vec<u32>,
    /// For each line, the contexts in which it ran. pytest-cov names a context `TEST|PHASE`, and the
    /// context is empty outside any test.
    #[serde(default)]
    contexts: BTreeMap<u32, Vec<String>>,
}

/// Parses a report. An error is worded to follow the file's name.
pub fn parse(json: &str) -> Result<PerTestCoverage, String> {
    let report: Report = serde_json::from_str(json)
        .map_err(|cause| format!("is not the output of `coverage json`: {cause}"))?;
    let mut coverage = PerTestCoverage::default();
    for (path, file) in report.files {
        if file.executed_lines.is_empty() {
            continue;
        }
        let mut lines: TestsByLine = file.executed_lines.iter().map(|line| (*line, vec![SHARED])).collect();
        for (line, contexts) in file.contexts {
            lines.insert(line, tests_of(&contexts, &mut coverage));
        }
        coverage.files.insert(path, lines);
    }
    Ok(coverage)
}

/// Returns the indices of the tests that the contexts name, and adds the new ones to `coverage`.
fn tests_of(contexts: &[String], coverage: &mut PerTestCoverage) -> Vec<u32> {
    let mut tests = Vec::new();
    for context in contexts {
        let (name, phase) = match context.rsplit_once('|') {
            Some((name, phase @ ("setup" | "run" | "teardown"))) => (name, phase),
            _ => (context.as_str(), "run"),
        };
        if !name.is_empty() {
            tests.push(coverage.test(name));
        }
        // A fixture that serves many tests is credited to the first alone, and nothing says which
        // fixtures do.
        if name.is_empty() || phase == "setup" {
            tests.push(SHARED);
        }
    }
    tests
}
