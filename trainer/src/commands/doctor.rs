//! `shortlist-trainer doctor`: what is wrong with a set-up, and what to do about it.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use shortlist_console::output;
use shortlist_core::wording::{count, printable};
use shortlist_datasets::tables::lists::read_test_list;

use super::args::{Format, HistoryArgs, RecallArgs};
use crate::doctor;
use crate::doctor::{CheckOptions, Finding, Status};

/// Apart from 1 and 2, which mean that nothing could be checked.
const UNWELL: u8 = 3;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub history: HistoryArgs,
    /// Only this suite
    #[arg(long, value_name = "NAME")]
    pub suite: Option<String>,
    #[command(flatten)]
    pub recall_target: RecallArgs,
    /// Check these names against the history's, as `shortlist select --tests` would
    #[arg(long, value_name = "FILE")]
    tests: Option<PathBuf>,
    /// Exit with 3 for a warning too, and not only for a problem
    #[arg(long)]
    strict: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let project = &args.history.project()?;
    let test_list = args.tests.as_deref().map(read_test_list).transpose()?;
    let options = CheckOptions {
        suite: args.suite.clone(),
        recall_target: args.recall_target.target(),
        now: args.history.now(),
    };
    let findings = doctor::examine(&options, project, test_list.as_ref())?;
    let worst = findings.iter().map(|finding| finding.status).max().unwrap_or(Status::Ok);
    match args.format {
        Format::Json => output::print_json(&json!({ "status": worst, "checks": findings }))?,
        Format::Text => output::print(&printable(&describe(&findings)))?,
    }
    let is_unwell = worst == Status::Problem || args.strict && worst == Status::Warning;
    Ok(if is_unwell { UNWELL.into() } else { ExitCode::SUCCESS })
}

fn describe(findings: &[Finding]) -> String {
    let mut lines = Vec::new();
    for of_suite in findings.chunk_by(|a, b| a.suite == b.suite) {
        lines.extend(of_suite[0].suite.as_ref().map(|suite| format!("suite {suite}")));
        for Finding { check, status, found, advice, .. } in of_suite {
            let (status, indent) = (["ok", "warning", "PROBLEM"][*status as usize], " ".repeat(23));
            lines.push(format!("  {status:7}  {check:11} {}", found.replace("; ", &format!(";\n{indent}"))));
            lines.extend(advice.map(|advice| format!("{indent}-> {advice}")));
        }
    }
    let with = |status: Status| findings.iter().filter(|finding| finding.status == status).count();
    lines.push(format!(
        "{}, {}\n",
        count(with(Status::Problem), "problem"),
        count(with(Status::Warning), "warning")
    ));
    lines.join("\n")
}
