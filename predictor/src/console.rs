//! Results go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{ErrorKind, Write, stderr, stdout};
use std::process::{ExitCode, Termination};

use anyhow::{Context, Result};
use serde::Serialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

/// A reader that has seen enough, such as `head`, is no error.
pub fn print(text: &str) -> Result<()> {
    let mut out = stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

pub fn print_lines(lines: &[impl AsRef<str>]) -> Result<()> {
    print(&String::from_iter(lines.iter().flat_map(|line| [line.as_ref(), "\n"])))
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(&(serde_json::to_string_pretty(value)? + "\n"))
}

pub fn note(message: impl Display) {
    let _ = writeln!(stderr(), "{}", printable(&message.to_string()));
}

/// Names come from reports and diffs, so their control characters are shown rather than obeyed.
pub fn printable(text: &str) -> String {
    let shown =
        |c: char| if c.is_control() && c != '\n' { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(shown).collect()
}

/// The script that completes a program's commands and options.
pub fn print_completions(shell: clap_complete::Shell, mut command: clap::Command) -> Result<()> {
    let (name, mut script) = (command.get_name().to_owned(), Vec::new());
    clap_complete::generate(shell, &mut command, name, &mut script);
    print(&String::from_utf8_lossy(&script))
}

pub fn finish<T: Termination>(program: &str, work: impl FnOnce() -> Result<T>) -> ExitCode {
    match work() {
        Ok(status) => status.report(),
        Err(error) => {
            note(format!("{program}: error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

/// `1 test`, `2 tests`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few names, and how many more there are.
pub fn some_of<T: AsRef<str>>(names: &[T]) -> String {
    const SHOWN: usize = 3;
    let first: Vec<&str> = names.iter().take(SHOWN).map(AsRef::as_ref).collect();
    match names.len().saturating_sub(SHOWN) {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

/// A duration in its largest unit that shows at least 2.
pub fn span(seconds: f64) -> String {
    let units = [(86_400.0, "day"), (3_600.0, "hour"), (60.0, "minute")];
    let (size, unit) = units.into_iter().find(|(size, _)| seconds >= 2.0 * size).unwrap_or((1.0, "second"));
    count((seconds / size).round() as usize, unit)
}

/// With three significant digits, or all before the point.
pub fn significant(number: f64) -> String {
    let decimals = if number == 0.0 { 0.0 } else { 2.0 - number.abs().log10().floor() };
    format!("{number:.*}", decimals.clamp(0.0, 12.0) as usize)
}

/// The first column to the left, and the others to the right.
pub fn table(lines: &[Vec<String>]) -> String {
    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
    let aligned = |line: &Vec<String>| {
        let figures = (1..line.len()).map(|column| format!("  {:>1$}", line[column], width(column)));
        format!("{:<2$}{}\n", line[0], figures.collect::<String>(), width(0))
    };
    lines.iter().map(aligned).collect()
}

pub fn short_commit(commit: &str) -> &str {
    commit.get(..10).unwrap_or(commit)
}
