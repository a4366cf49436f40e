//! Results go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{ErrorKind, Write, stderr, stdout};
use std::process::{ExitCode, Termination};
use std::str::FromStr;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use serde::Serialize;
use shortlist_core::wording::printable;
use strum::{EnumMessage, VariantArray};

static PROGRAM: OnceLock<&str> = OnceLock::new();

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

/// The script that completes a program's commands and options.
pub fn print_completions(shell: clap_complete::Shell, mut command: clap::Command) -> Result<()> {
    let (name, mut script) = (command.get_name().to_owned(), Vec::new());
    clap_complete::generate(shell, &mut command, name, &mut script);
    print(&String::from_utf8_lossy(&script))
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

/// Parses an enum's variant by its name, and lists the variants in `--help`.
pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: Copy
        + Send
        + Sync
        + VariantArray
        + EnumMessage
        + FromStr<Err = strum::ParseError>
        + Into<&'static str>,
{
    let mut values = Vec::new();
    for variant in T::VARIANTS {
        let name: &str = (*variant).into();
        let aliases = variant.get_serializations().iter().copied().filter(|alias| *alias != name);
        values.push(PossibleValue::new(name).aliases(aliases).help(variant.get_documentation()));
    }
    PossibleValuesParser::new(values).try_map(|name| name.parse::<T>())
}
