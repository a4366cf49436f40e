//! Opens a history, whether it is a folder of records or of tables.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use shortlist_datasets::{Record, Run, Store, runs_by_suite};

use crate::tables;

#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct ReadingArgs {
    /// Leave out the history's dependency distances, so that `select` needs none
    #[arg(long)]
    pub ignore_distances: bool,
}

pub fn read(folder: &Path, args: ReadingArgs) -> Result<Vec<Record>> {
    let mut records = Store::new(folder).read_all()?;
    if tables::are_in(folder) {
        records.extend(tables::read(folder)?);
    }
    ensure!(
        !records.is_empty(),
        "{}: holds no records and no tables of runs; pass --history, or add runs with `shortlist record`",
        folder.display()
    );
    if args.ignore_distances {
        for record in &mut records {
            record.has_graph = false;
            record.results.iter_mut().for_each(|result| result.distance = None);
        }
    }
    Ok(records)
}

/// The runs of the suite that is named, or of the only one.
pub fn read_suite(folder: &Path, args: ReadingArgs, suite: Option<&str>) -> Result<Vec<Run>> {
    let mut suites: BTreeMap<String, Vec<Run>> = runs_by_suite(read(folder, args)?);
    let names: Vec<String> = suites.keys().cloned().collect();
    let only = names.first().map(String::as_str).filter(|_| names.len() == 1);
    match suite.or(only).and_then(|suite| suites.remove(suite)) {
        Some(runs) => Ok(runs),
        None => bail!("{}: pass --suite with one of: {}", folder.display(), names.join(", ")),
    }
}
