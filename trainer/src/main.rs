use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use shortlist_console::output;
use shortlist_project::Project;
use shortlist_trainer::commands::{
    demo, doctor, evaluate, export, import, minimize, pretrain, prioritize, report, train,
};

// Much of the time goes into small allocations and fresh pages.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Learns from a project's CI history which tests a change is likely to break.
#[derive(Parser)]
#[command(name = "shortlist-trainer", version)]
enum Command {
    /// Simulate a project, then train, replay and select on it
    Demo(demo::Args),
    /// Add a folder of runs, changes and results tables (Parquet or CSV) to the history
    Import(import::Args),
    /// Write the model that `shortlist select` reads
    Train(train::Args),
    /// Replay the history, and say what selection would have cost and caught
    Evaluate(evaluate::Args),
    /// Write a page on which to tune the recall, and to see what selection did
    Report(report::Args),
    /// Write the replay's features, scores and curves as tables
    Export(export::Args),
    /// Check the set-up and the history, and say what to do
    Doctor(doctor::Args),
    /// Find the cheapest tests that keep the coverage or the killed mutants
    Minimize(minimize::Args),
    /// Order a whole suite by its coverage
    Prioritize(prioritize::Args),
    /// Learn a prior from several projects' histories
    Pretrain(pretrain::Args),
    /// Print the script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    let command = Command::parse();
    output::run_program("shortlist-trainer", || {
        match command {
            Command::Doctor(args) => return doctor::run(&args, &Project::here()?),
            Command::Demo(args) => demo::run(&args),
            Command::Import(args) => import::run(&args, &Project::here()?),
            Command::Train(args) => train::run(&args, &Project::here()?),
            Command::Evaluate(args) => evaluate::run(&args, &Project::here()?),
            Command::Report(args) => report::run(&args, &Project::here()?),
            Command::Export(args) => export::run(&args, &Project::here()?),
            Command::Minimize(args) => minimize::run(&args),
            Command::Prioritize(args) => prioritize::run(&args),
            Command::Pretrain(args) => pretrain::run(&args),
            Command::Completions { shell } => output::print_completions(shell, Command::command()),
        }
        .map(|()| ExitCode::SUCCESS)
    })
}
