//! Opens a history, whether it is a folder of records or of tables.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use shortlist_cli::Project;
use shortlist_cli::console::note;
use shortlist_datasets::{Origin, Record, Run, Store, runs_by_suite};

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
    Ok(args.apply(records))
}

impl ReadingArgs {
    fn apply(self, mut records: Vec<Record>) -> Vec<Record> {
        for record in records.iter_mut().filter(|_| self.ignore_distances) {
            record.has_graph = false;
            record.results.iter_mut().for_each(|result| result.distance = None);
        }
        records
    }
}

/// The project's records under their tests' present names, and the folder that they came from.
pub fn read_project(
    project: &Project,
    chosen: Option<&Path>,
    args: ReadingArgs,
) -> Result<(PathBuf, Vec<Record>)> {
    let (mut folder, local) = (project.history(chosen), project.local_history(chosen));
    if !tables::are_in(&folder) && Store::new(&folder).list()?.is_empty() && local.exists() {
        note(format!(
            "shortlist-trainer: CI has recorded nothing here, so this machine's own runs in {} are used",
            project.display(&local)
        ));
        folder = local;
    }
    let forks = Origin::all_in(&folder)?
        .into_iter()
        .filter(|origin| *origin != Origin::Team && project.suites.sharing.trust_forks);
    let mut records = read(&folder, args)?;
    for fork in forks {
        let mut own = fork.store(&folder).read_all()?;
        own.iter_mut().for_each(|record| fork.vouch(record));
        records.extend(args.apply(own));
    }
    records
        .iter_mut()
        .for_each(|record| record.rename_tests(&project.suites.config(&record.key.suite).renamed));
    Ok((folder, records))
}

/// The name and the runs of the suite that is named, or of the only one.
pub fn read_suite(
    project: &Project,
    chosen: Option<&Path>,
    args: ReadingArgs,
    suite: Option<&str>,
) -> Result<(String, Vec<Run>)> {
    let (folder, records) = read_project(project, chosen, args)?;
    let mut suites: BTreeMap<String, Vec<Run>> = runs_by_suite(records);
    let names: Vec<String> = suites.keys().cloned().collect();
    let only = names.first().map(String::as_str).filter(|_| names.len() == 1);
    match suite.or(only).and_then(|suite| suites.remove_entry(suite)) {
        Some(found) => Ok(found),
        None => bail!("{}: pass --suite with one of: {}", folder.display(), names.join(", ")),
    }
}
