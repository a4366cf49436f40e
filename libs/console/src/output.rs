//! Results go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{ErrorKind, Write, stderr, stdout};
use std::process::{ExitCode, Termination};
use std::str::FromStr;

use anyhow::{Context, Result};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use serde::Serialize;
use shortlist_core::wording::printable;
use strum::{EnumMessage, VariantArray};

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
