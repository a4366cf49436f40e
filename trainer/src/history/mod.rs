//! Opens a history, whether it is a folder of records and archives or of tables.

pub mod runs;
pub mod spill;
pub mod tables;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use shortlist_console::note;
use shortlist_core::{ComputedSignals, Names, Record, by_suite};
use shortlist_datasets::{Archive, Error, Index, Origin, RecordFolder, StoredRecord};
use shortlist_project::Project;
use spill::{ROWS_IN_MEMORY, SpillFile};

/// Records that are read side by side.
const AT_A_TIME: usize = 8;

/// What to do with the dependency distances and the coverage that a history's records hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Signals {
    /// Learn from them.
    #[default]
    Keep,
    /// Leave them out, so that `select` needs none.
    Ignore,
}

#[derive(Default)]
pub struct History {
    pub folder: PathBuf,
    /// Each once. In a history that is streamed, the shelf has the lists of all but the first.
    pub records: Vec<Record>,
    pub spill: SpillFile,
    /// Each was read whole, and has its true index beside it here.
    pub archives: Vec<(Archive, Index)>,
    /// The ids of the records that have files of their own.
    pub loose: HashSet<String>,
    /// The files that were named and left out.
    pub damaged: Vec<PathBuf>,
}

impl History {
    /// The team's records, as they were written.
    pub fn read(folder: &Path) -> Result<Self> {
        Reader::new(folder, usize::MAX, &|_| {}).read(&[])
    }

    /// The records that the project trusts, under their tests' present names.
    pub fn of_project(project: &Project, signals: Signals) -> Result<Self> {
        Self::within(usize::MAX, project, signals)
    }

    /// As [`Self::of_project`], in little memory. Take its runs from [`Runs`](runs::Runs).
    pub fn streamed(project: &Project, signals: Signals) -> Result<Self> {
        Self::within(ROWS_IN_MEMORY, project, signals)
    }

    fn within(rows: usize, project: &Project, signals: Signals) -> Result<Self> {
        let (mut folder, local) = (project.history().to_owned(), project.local_history());
        if !tables::are_in(&folder) && RecordFolder::new(&folder).is_empty()? && local.exists() {
            note!(
                "CI has recorded nothing here, so this machine's own runs in {} are used",
                project.display(&local)
            );
            folder = local;
        }
        let prepare = |record: &mut Record| {
            record.rename_tests(&project.suites.config(&record.key.suite).renamed);
            if signals == Signals::Ignore {
                (record.has_user_distances, record.signals) = (false, ComputedSignals::default());
                record.results.iter_mut().for_each(|result| (result.distance, result.reach) = (None, None));
            }
        };
        let forks = Origin::all_in(&folder)?
            .into_iter()
            .skip(1)
            .filter(|fork| project.suites.store_config.trusts(*fork));
        Reader::new(&folder, rows, &prepare).read(&Vec::from_iter(forks))
    }

    /// The name and the records of the suite that is named, or of the only one.
    pub fn take_suite(&mut self, suite: Option<&str>) -> Result<(String, Vec<Record>)> {
        let mut suites = by_suite(std::mem::take(&mut self.records));
        let names: Vec<String> = suites.keys().cloned().collect();
        let only = names.first().map(String::as_str).filter(|_| names.len() == 1);
        match suite.or(only).and_then(|suite| suites.remove_entry(suite)) {
            Some(found) => Ok(found),
            None => bail!("{}: pass --suite with one of: {}", self.folder.display(), names.join(", ")),
        }
    }
}

struct Reader<'a> {
    history: History,
    /// How many more rows may stay in memory.
    room: usize,
    prepare: &'a dyn Fn(&mut Record),
    names: Names,
    /// Each record's place in the history, by its id.
    places: HashMap<String, usize>,
}

impl<'a> Reader<'a> {
    fn new(folder: &Path, room: usize, prepare: &'a dyn Fn(&mut Record)) -> Self {
        let history = History { folder: folder.to_owned(), ..History::default() };
        Self { history, room, prepare, names: Names::default(), places: HashMap::new() }
    }

    fn read(mut self, forks: &[Origin]) -> Result<History> {
        let folder = self.history.folder.clone();
        // Before the archives, so that a record which is compacted meanwhile is found in one.
        self.read_files(Origin::Team)?;
        for archive in RecordFolder::new(&folder).archives()? {
            let Some(parquet) = self.unless_damaged(archive.read())? else { continue };
            let records = tables::archive::unpack(parquet, &archive.path, &mut self.names)
                .with_context(|| archive.path.display().to_string())?;
            self.history.archives.push((archive, Archive::index_of(&records)));
            records.into_iter().try_for_each(|record| self.add(record))?;
        }
        if tables::are_in(&folder) {
            tables::read_each(&folder, |record, _| self.add(record))?;
        }
        ensure!(
            !self.history.records.is_empty(),
            "{}: holds no records and no tables of runs; pass --history, take them with `shortlist pull --all`, or add runs with `shortlist record`",
            folder.display()
        );
        forks.iter().try_for_each(|fork| self.read_files(*fork))?;
        Ok(self.history)
    }

    fn read_files(&mut self, origin: Origin) -> Result<()> {
        for files in origin.store(&self.history.folder).list()?.chunks(AT_A_TIME) {
            for (stored, read) in
                files.iter().zip(files.par_iter().map(StoredRecord::read).collect::<Vec<_>>())
            {
                if read.is_err() && stored.path.symlink_metadata().is_err() {
                    continue;
                }
                let Some(mut record) = self.unless_damaged(read)? else { continue };
                origin.apply_trust(&mut record);
                if record.rows() <= self.room {
                    record.share_names(&mut self.names);
                }
                self.history.loose.insert(record.id.clone());
                self.add(record)?;
            }
        }
        Ok(())
    }

    /// What was recorded twice has one id and two times. The earlier counts, wherever it lies.
    fn add(&mut self, mut record: Record) -> Result<()> {
        let History { records, spill, .. } = &mut self.history;
        if let Some(place) = self.places.get(&record.id) {
            let first = &mut records[*place];
            (first.time, first.sequence) = (first.time, first.sequence).min((record.time, record.sequence));
            return Ok(());
        }
        (self.prepare)(&mut record);
        match self.room.checked_sub(record.rows()) {
            Some(room) => self.room = room,
            None => spill.put(record.id.clone(), &mut record)?,
        }
        self.places.insert(record.id.clone(), records.len());
        records.push(record);
        Ok(())
    }

    fn unless_damaged<T>(&mut self, read: Result<T, Error>) -> Result<Option<T>> {
        match &read {
            Err(cause @ Error::Damaged { path, .. }) => {
                note!("left out {cause}");
                self.history.damaged.push(path.clone());
                Ok(None)
            }
            _ => Ok(Some(read?)),
        }
    }
}

#[cfg(test)]
mod tests {
    use shortlist_core::{PlanRecord, Reach, Verdict, assemble};

    use super::*;
    use crate::history::runs::Runs;
    use crate::simulator::Simulator;

    #[test]
    fn runs_from_the_spill_file_are_those_that_memory_holds() {
        let folder = tempfile::TempDir::new().unwrap();
        for (step, mut record) in
            Simulator::new(1).history(30, jiff::Timestamp::UNIX_EPOCH).into_iter().enumerate()
        {
            let left_out = Vec::from_iter(record.results.drain(..step).map(|result| result.test));
            let (rule, reason) = (shortlist_core::Rule::Recall, String::new());
            let skipped = left_out.iter().map(|test| (test.clone(), step as f64)).collect();
            let plan = PlanRecord {
                verdict: Verdict::Subset,
                rule,
                reason,
                cutoff: None,
                skipped,
                observation: None,
            };
            (record.plan, record.incompleteness.missing) = (Some(plan).filter(|_| step % 3 > 0), left_out);
            let result = &mut record.results[step];
            (result.file, result.distance, result.reach, result.cases) =
                (Some("a".into()), Some(1), Some(Reach::Covers), Some(2));
            record.key.run = (step / 2).to_string();
            RecordFolder::new(folder.path()).add(&record.seal()).unwrap();
        }
        let History { records, spill, .. } = Reader::new(folder.path(), 500, &|_| {}).read(&[]).unwrap();
        assert!(records.iter().filter(|record| record.rows() == 0).count() > 20);
        let runs = Runs::new(records, &spill).unwrap();
        let streamed = Vec::from_iter((0..runs.outlines.len()).map(|step| runs.load(step).unwrap()));
        assert_eq!(streamed, assemble(History::read(folder.path()).unwrap().records));
    }
}
