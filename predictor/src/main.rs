use std::process::ExitCode;

use clap::Parser;
use shortlist_cli::{Environment, Project, console, record, run, select};

/// Picks the tests that a change is likely to break.
#[derive(Parser)]
#[command(name = "shortlist", version)]
enum Command {
    /// Select, run and record: put `shortlist run --` before your test command
    Run(run::Args),
    /// Say which tests to run for a change
    Select(select::Args),
    /// Add a run's reports and its change to the history
    Record(record::Args),
}

fn main() -> ExitCode {
    let command = Command::parse();
    console::finish("shortlist", || {
        let (project, environment) = (Project::here()?, Environment::of_process());
        match command {
            Command::Run(args) => run::run(&args, project, environment),
            Command::Select(args) => select::run(&args, project, &environment).map(|()| ExitCode::SUCCESS),
            Command::Record(args) => record::run(&args, project, &environment).map(|()| ExitCode::SUCCESS),
        }
    })
}
