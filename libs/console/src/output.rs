//! Results go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{ErrorKind, Write, stderr, stdout};
use std::process::{ExitCode, Termination};
use std::sync::OnceLock;

use anyhow::{Context, Result};
use serde::Serialize;
use shortlist_core::wording::printable;

static PROGRAM: OnceLock<&str> = OnceLock::new();

/// Writes to standard output. A reader that has seen enough, such as `head`, is no error.
pub fn print(text: &str) -> Result<()> {
    let mut out = stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Writes each line to standard output.
pub fn print_lines(lines: &[impl AsRef<str>]) -> Result<()> {
    print(&String::from_iter(lines.iter().flat_map(|line| [line.as_ref(), "\n"])))
}

/// Writes a value to standard output as JSON.
pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(&(serde_json::to_string_pretty(value)? + "\n"))
}

/// Writes a line to standard error as it is. A message of the program's own goes through [`note!`](crate::note).
pub fn eprint(text: impl Display) {
    // There is nowhere left to report a failure to.
    let _ = writeln!(stderr(), "{}", printable(&text.to_string()));
}

/// Writes a message to standard error, after the program's name.
pub fn note(message: impl Display) {
    eprint(format_args!("{}: {message}", PROGRAM.get().unwrap_or(&"shortlist")));
}

/// Formats a message as `format!` does, and writes it to standard error after the program's name.
#[macro_export]
macro_rules! note {
    ($($argument:tt)*) => {
        $crate::output::note(format_args!($($argument)*))
    };
}

/// Runs a program's work, and turns an error into a message and the status 1.
pub fn run_program<T: Termination>(program: &'static str, work: impl FnOnce() -> Result<T>) -> ExitCode {
    PROGRAM.get_or_init(|| program);
    match work() {
        Ok(status) => status.report(),
        Err(error) => {
            note!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
