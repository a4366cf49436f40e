//! `shortlist-trainer import`: tables into records.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::NonEmptyStringValueParser;
use shortlist_console::output;
use shortlist_core::DEFAULT_SUITE;
use shortlist_core::wording::count;
use shortlist_datasets::RecordFolder;
use shortlist_project::{DataPaths, Project};

use crate::history::tables;
use crate::progress;

#[derive(clap::Args)]
pub struct Args {
    /// The folder that holds the runs, changes and results tables
    pub tables: PathBuf,
    /// The folder that holds the history [default: .shortlist]
    #[arg(long, value_name = "DIR")]
    pub history: Option<PathBuf>,
    /// The suite that the runs belong to
    #[arg(long, value_name = "NAME", default_value = DEFAULT_SUITE, value_parser = NonEmptyStringValueParser::new())]
    pub suite: String,
}

pub fn run(args: &Args) -> Result<()> {
    let project = Project::here(DataPaths { history: args.history.clone(), model: None })?;
    ensure!(args.tables.is_dir(), "{}: is not a folder of tables", args.tables.display());
    let history = project.history().to_owned();
    let (store, bar) = (RecordFolder::new(&history), progress::bar("importing", 0));
    let (mut runs, mut results, mut added) = (0, 0, 0);
    tables::read_each(&args.tables, |mut record, all| {
        bar.set_length(all as u64);
        project.ensure_data_dir(&history)?;
        (runs, results) = (runs + 1, results + record.results.len());
        record.key.suite.clone_from(&args.suite);
        added += usize::from(store.add(&record.seal())?);
        bar.inc(1);
        Ok(())
    })?;
    drop(bar);
    ensure!(runs > 0, "{}: the runs table has no rows", args.tables.display());
    output::print(&format!(
        "imported {} with {} into {}; {} were there already\n",
        count(runs, "run"),
        count(results, "result"),
        project.display(&history),
        runs - added,
    ))
}
