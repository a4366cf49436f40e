//! Opens a history, whether it is a folder of records and archives or of tables.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use shortlist_cli::Project;
use shortlist_cli::console::note;
use shortlist_datasets::{Archive, Error, Index, Name, Origin, OwnGraphs, Record, Run, Store, runs_by_suite};

use crate::tables;

#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct ReadingArgs {
    /// Leave out the history's dependency distances and coverage, so that `select` needs none
    #[arg(long)]
    pub ignore_distances: bool,
}

#[derive(Default)]
pub struct History {
    pub folder: PathBuf,
    pub records: Vec<Record>,
    /// Each was read whole, and has its true index beside it here.
    pub archives: Vec<(Archive, Index)>,
    /// The files that were named and left out.
    pub damaged: Vec<PathBuf>,
    names: HashSet<Name>,
}

impl History {
    /// The team's records, as they were written.
    pub fn read(folder: &Path) -> Result<Self> {
        let mut history = Self { folder: folder.to_owned(), ..Self::default() };
        // Before the archives, so that a record which is compacted meanwhile is found in one.
        history.read_files(Origin::Team)?;
        for archive in Store::new(folder).archives()? {
            let Some(parquet) = history.unless_damaged(archive.read())? else { continue };
            let records = tables::archive::unpack(parquet, &archive.path, &mut history.names)
                .with_context(|| archive.path.display().to_string())?;
            history.archives.push((archive, Archive::index_of(&records)));
            history.records.extend(records);
        }
        if tables::are_in(folder) {
            history.records.extend(tables::read(folder)?);
        }
        ensure!(
            !history.records.is_empty(),
            "{}: holds no records and no tables of runs; pass --history, take them with `shortlist pull --all`, or add runs with `shortlist record`",
            folder.display()
        );
        Ok(history)
    }

    /// The records that the project trusts, under their tests' present names.
    pub fn of_project(project: &Project, chosen: Option<&Path>, args: ReadingArgs) -> Result<Self> {
        let (mut folder, local) = (project.history(chosen), project.local_history(chosen));
        if !tables::are_in(&folder) && Store::new(&folder).is_empty()? && local.exists() {
            note(format!(
                "shortlist-trainer: CI has recorded nothing here, so this machine's own runs in {} are used",
                project.display(&local)
            ));
            folder = local;
        }
        let mut history = Self::read(&folder)?;
        for fork in
            Origin::all_in(&folder)?.into_iter().skip(1).filter(|fork| project.suites.sharing.trusts(*fork))
        {
            history.read_files(fork)?;
        }
        for record in &mut history.records {
            record.rename_tests(&project.suites.config(&record.key.suite).renamed);
            if args.ignore_distances {
                (record.has_graph, record.own_graphs) = (false, OwnGraphs::default());
                record.results.iter_mut().for_each(|result| (result.distance, result.link) = (None, None));
            }
        }
        Ok(history)
    }

    /// The name and the runs of the suite that is named, or of the only one.
    pub fn into_suite(self, suite: Option<&str>) -> Result<(String, Vec<Run>)> {
        let mut suites: BTreeMap<String, Vec<Run>> = runs_by_suite(self.records);
        let names: Vec<String> = suites.keys().cloned().collect();
        let only = names.first().map(String::as_str).filter(|_| names.len() == 1);
        match suite.or(only).and_then(|suite| suites.remove_entry(suite)) {
            Some(found) => Ok(found),
            None => bail!("{}: pass --suite with one of: {}", self.folder.display(), names.join(", ")),
        }
    }

    fn read_files(&mut self, origin: Origin) -> Result<()> {
        for stored in origin.store(&self.folder).list()? {
            let read = stored.read();
            if read.is_err() && stored.path.symlink_metadata().is_err() {
                continue;
            }
            let Some(mut record) = self.unless_damaged(read)? else { continue };
            origin.vouch(&mut record);
            record.share_names(&mut self.names);
            self.records.push(record);
        }
        Ok(())
    }

    fn unless_damaged<T>(&mut self, read: Result<T, Error>) -> Result<Option<T>> {
        match &read {
            Err(cause @ Error::Damaged { path, .. }) => {
                note(format!("shortlist-trainer: left out {cause}"));
                self.damaged.push(path.clone());
                Ok(None)
            }
            _ => Ok(Some(read?)),
        }
    }
}
