//! `shortlist-trainer demo`: the whole job on a simulated project.

use std::path::PathBuf;

use anyhow::{Context, Result};
use shortlist_console::output::print;
use shortlist_core::wording::count;
use shortlist_models::{Strategy, StrategyChoice};
use shortlist_selection::describe;

use super::args::{DataArgs, HistoryArgs};
use super::{evaluate, train};
use crate::demo::{RUNS, SELECT, closing_words, create_project, select};

#[derive(clap::Args)]
pub struct Args {
    /// Where to leave the simulated project's files
    #[arg(long, value_name = "DIR", default_value = "shortlist-demo")]
    out: PathBuf,
    /// Another seed simulates another project
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

/// Creates the simulated project, and runs `train`, `evaluate` and `select` in its folder.
pub fn run(args: &Args) -> Result<()> {
    let folder = &args.out;
    let simulator = create_project(folder, args.seed)?;
    print(&format!(
        "This project is simulated, so its figures say nothing about yours. It has {} and {RUNS} runs,\n\
         known imports, a few flaky tests, and a drift halfway through.\n",
        count(simulator.tests().len(), "test"),
    ))?;

    std::env::set_current_dir(folder).with_context(|| folder.display().to_string())?;
    let history = Some(PathBuf::from("history"));
    print("\n$ shortlist-trainer train --history history\n")?;
    train::run(&train::Args {
        history: HistoryArgs { history: history.clone(), ..Default::default() },
        ..Default::default()
    })?;
    print("\n$ shortlist-trainer evaluate --history history --strategy model,tree,recent\n")?;
    let strategy = [Strategy::Model, Strategy::Tree, Strategy::Recent].map(StrategyChoice::Rank).into();
    let data = DataArgs { history, ..Default::default() };
    evaluate::run(&evaluate::Args { data, strategy, ..Default::default() })?;
    print(&format!("\n$ shortlist {SELECT}\n"))?;
    let plan = select()?;
    print(&format!("{}\n", describe(&plan)))?;
    print(&closing_words(folder, &simulator, &plan))
}
