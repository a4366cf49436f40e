//! What a job on GitHub Actions shows on its page, and hands to later jobs.

use std::fs::OpenOptions;
use std::io::Write;

use shortlist_console::note;
use shortlist_console::output::eprint;
use shortlist_core::wording::printable;

use super::Environment;

/// On GitHub it is also an annotation, which shows beside a green job.
pub fn warn(environment: &Environment, message: &str) {
    match environment.get("GITHUB_ACTIONS") {
        Some(_) => {
            eprint(format!("::warning title=Shortlist::{}", message.replace('%', "%25").replace('\n', "%0A")))
        }
        None => note!("warning: {message}"),
    }
}

/// As an indented block, in which no test's name can be markup.
pub fn summarize(environment: &Environment, text: &str) {
    let block: String = printable(text).lines().flat_map(|line| ["    ", line, "\n"]).collect();
    append(environment, "GITHUB_STEP_SUMMARY", &format!("\n<!-- shortlist -->\n\n{block}\n"));
}

pub fn append(environment: &Environment, variable: &str, text: &str) {
    let Some(path) = environment.get(variable) else { return };
    let written = OpenOptions::new()
        .append(true)
        .create(true)
        .open(path)
        .and_then(|mut file| file.write_all(text.as_bytes()));
    written.unwrap_or_else(|cause| note!("cannot write {variable}: {path}: {cause}"));
}
