use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use shortlist_cli::commands::{affected, backfill, coverage, explain, init, misses, record, refresh};
use shortlist_cli::run;
use shortlist_console::output;
use shortlist_project::Project;
use shortlist_project::ci::Environment;
use shortlist_selection::select;
use shortlist_store::{pull, push};

// Much of the time goes into small allocations and fresh pages.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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
    /// Fold the latest runs into the model between trainings, so that jobs need not
    Refresh(refresh::Args),
    /// Print the script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    let command = Command::parse();
    output::run_program("shortlist", || {
        let environment = Environment::of_process();
        match command {
            Command::Run(args) => return run::run(&args, Project::here()?, environment),
            Command::Init(args) => init::run(&args, &Project::here()?),
            Command::Select(args) => select::run(&args, Project::here()?, &environment),
            Command::Explain(args) => explain::run(&args, Project::here()?, &environment),
            Command::Misses(args) => misses::run(&args, &Project::here()?),
            Command::Record(args) => record::run(&args, Project::here()?, &environment),
            Command::Coverage(args) => coverage::run(&args, Project::here()?, &environment),
            Command::Affected(args) => affected::run(&args, &Project::here()?, &environment),
            Command::Backfill(args) => backfill::run(&args, Project::here()?),
            Command::Pull(args) => pull::run(&args, &Project::here()?, &environment),
            Command::Push(args) => push::run(&args, &Project::here()?, &environment),
            Command::Refresh(args) => refresh::run(&args, &Project::here()?, &environment),
            Command::Completions { shell } => output::print_completions(shell, Command::command()),
        }
        .map(|()| ExitCode::SUCCESS)
    })
}
