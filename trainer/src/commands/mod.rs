//! One module for each subcommand. Only these know the command line, and they hand plain values on.

mod args;
mod demo;
mod doctor;
mod evaluate;
mod export;
mod import;
mod minimize;
mod pretrain;
mod prioritize;
mod report;
mod train;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use shortlist_console::output;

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

/// Parses the command line, and runs its subcommand.
pub fn run() -> Result<ExitCode> {
    match Command::parse() {
        Command::Doctor(args) => return doctor::run(&args),
        Command::Demo(args) => demo::run(&args)?,
        Command::Import(args) => import::run(&args)?,
        Command::Train(args) => train::run(&args)?,
        Command::Evaluate(args) => evaluate::run(&args)?,
        Command::Report(args) => report::run(&args)?,
        Command::Export(args) => export::run(&args)?,
        Command::Minimize(args) => minimize::run(&args)?,
        Command::Prioritize(args) => prioritize::run(&args)?,
        Command::Pretrain(args) => pretrain::run(&args)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "shortlist-trainer", &mut script);
            output::print(&String::from_utf8_lossy(&script))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
