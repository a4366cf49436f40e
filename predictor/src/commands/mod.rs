//! One module for each subcommand. Only these know the command line, and they hand plain values on.

mod affected;
mod args;
mod backfill;
mod coverage;
mod explain;
mod init;
mod misses;
mod pull;
mod push;
mod record;
mod refresh;
mod run;
mod select;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use shortlist_console::output;
use shortlist_project::ci::Environment;
use shortlist_project::{DataPaths, Project};

/// Picks the tests that a change is likely to break.
#[derive(Parser)]
#[command(name = "shortlist", version)]
enum Command {
    /// Write a first shortlist.toml, and say how to roll selection out
    Init(init::Args),
    /// Select, run and record: put `shortlist run --` before your test command
    Run(run::Args),
    /// Say which tests to run for a change
    Select(select::Args),
    /// Say why a test runs or is skipped
    Explain(explain::Args),
    /// List the failures that selection skipped, and the changes behind each
    Misses(misses::Args),
    /// Add a run's reports and its change to the history
    Record(record::Args),
    /// Keep a full run's per-test coverage, measured on the working tree as it is now
    Coverage(coverage::Args),
    /// Say which products a change touches
    Affected(affected::Args),
    /// Add old builds' reports to the history
    Backfill(backfill::Args),
    /// Take the model and the newer records from the store
    Pull(pull::Args),
    /// Send new records, and perhaps the model, to the store
    Push(push::Args),
    /// Add the latest runs to the model between trainings, so that jobs need not
    Refresh(refresh::Args),
    /// Print the script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
}

/// Parses the command line, and runs its subcommand.
pub fn run() -> Result<ExitCode> {
    let environment = Environment::of_process();
    match Command::parse() {
        Command::Run(args) => return run::run(args, environment),
        Command::Init(args) => init::run(&args, &Project::here(DataPaths::default())?)?,
        Command::Select(args) => select::run(&args, environment)?,
        Command::Explain(args) => explain::run(&args, environment)?,
        Command::Misses(args) => misses::run(&args)?,
        Command::Record(args) => record::run(&args, &environment)?,
        Command::Coverage(args) => coverage::run(&args, &environment)?,
        Command::Affected(args) => affected::run(&args, &environment)?,
        Command::Backfill(args) => backfill::run(&args)?,
        Command::Pull(args) => pull::run(&args, &environment)?,
        Command::Push(args) => push::run(&args, &environment)?,
        Command::Refresh(args) => refresh::run(&args, &environment)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "shortlist", &mut script);
            output::print(&String::from_utf8_lossy(&script))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
