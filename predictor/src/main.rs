use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use shortlist_cli::sharing::{pull, push};
use shortlist_cli::{
    Environment, Project, backfill, console, init, misses, reach, record, refresh, run, select,
};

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
    Explain(select::explain::Args),
    /// List the failures that selection skipped, and the changes behind each
    Misses(misses::Args),
    /// Add a run's reports and its change to the history
    Record(record::Args),
    /// Keep a full run's per-test coverage, measured on the working tree as it is now
    Coverage(reach::coverage::Args),
    /// Say which products a change touches
    Affected(reach::products::Args),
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
    console::finish("shortlist", || {
        let environment = Environment::of_process();
        match command {
            Command::Run(args) => return run::run(&args, Project::here()?, environment),
            Command::Init(args) => init::run(&args, &Project::here()?),
            Command::Select(args) => select::run(&args, Project::here()?, &environment),
            Command::Explain(args) => select::explain::run(&args, Project::here()?, &environment),
            Command::Misses(args) => misses::run(&args, &Project::here()?),
            Command::Record(args) => record::run(&args, Project::here()?, &environment),
            Command::Coverage(args) => reach::coverage::run(&args, Project::here()?, &environment),
            Command::Affected(args) => reach::products::run(&args, &Project::here()?, &environment),
            Command::Backfill(args) => backfill::run(&args, Project::here()?),
            Command::Pull(args) => pull::run(&args, &Project::here()?, &environment),
            Command::Push(args) => push::run(&args, &Project::here()?, &environment),
            Command::Refresh(args) => refresh::run(&args, &Project::here()?, &environment),
            Command::Completions { shell } => console::print_completions(shell, Command::command()),
        }
        .map(|()| ExitCode::SUCCESS)
    })
}
