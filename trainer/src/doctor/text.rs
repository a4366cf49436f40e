//! Writes the findings of `doctor` for a terminal.

use shortlist_core::wording::count;

use super::{Finding, Status};

/// The width of the columns before a finding's text, by which its further lines are indented.
const INDENT: usize = 23;

/// Lists the findings under their suites, and counts the problems and warnings.
pub fn describe(findings: &[Finding]) -> String {
    let indent = " ".repeat(INDENT);
    let mut lines = Vec::new();
    for of_suite in findings.chunk_by(|a, b| a.suite == b.suite) {
        if let Some(suite) = &of_suite[0].suite {
            lines.push(format!("suite {suite}"));
        }
        for Finding { check, status, found, advice, .. } in of_suite {
            let status = match status {
                Status::Ok => "ok",
                Status::Warning => "warning",
                Status::Problem => "PROBLEM",
            };
            lines.push(format!("  {status:7}  {check:11} {}", found.replace("; ", &format!(";\n{indent}"))));
            if let Some(advice) = advice {
                lines.push(format!("{indent}-> {advice}"));
            }
        }
    }
    let with = |status: Status| findings.iter().filter(|finding| finding.status == status).count();
    let problems = count(with(Status::Problem), "problem");
    let warnings = count(with(Status::Warning), "warning");
    lines.push(format!("{problems}, {warnings}\n"));
    lines.join("\n")
}
