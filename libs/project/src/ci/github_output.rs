//! Writes what a job on GitHub Actions shows on its page, and what it hands to later jobs.

use std::fs::OpenOptions;
use std::io::{self, Write};

use shortlist_console::note;
use shortlist_console::output::workflow_command;
use shortlist_core::wording::printable;

use super::environment::Environment;

/// Prints a warning. On GitHub it is an annotation, which shows even beside a job that passes.
pub fn warn(environment: &Environment, message: &str) {
    if environment.has("GITHUB_ACTIONS") {
        workflow_command("warning title=Shortlist", message);
    } else {
        note!("warning: {message}");
    }
}

/// Adds text to the job's summary page. It is indented as a code block, so that no test's name can be markup.
pub fn summarize(environment: &Environment, text: &str) {
    let block: String = printable(text).lines().flat_map(|line| ["    ", line, "\n"]).collect();
    append(environment, "GITHUB_STEP_SUMMARY", &format!("\n<!-- shortlist -->\n\n{block}\n"));
}

/// Appends text to the file that a variable such as `GITHUB_OUTPUT` names, if it is set.
///
/// A failure is reported, and does not fail the job.
pub fn append(environment: &Environment, variable: &str, text: &str) {
    let Some(path) = environment.get(variable) else { return };
    if let Err(cause) = append_to_file(path, text) {
        note!("cannot write {variable}: {path}: {cause}");
    }
}

fn append_to_file(path: &str, text: &str) -> io::Result<()> {
    OpenOptions::new().append(true).create(true).open(path)?.write_all(text.as_bytes())
}
