//! One suite's runs, each of which is in memory only while it is used.

use anyhow::{Context, Result};
use rayon::prelude::*;
use shortlist_core::{Record, Run, group_by_run, merge};

use super::spill::SpillFile;

pub struct Runs<'a> {
    /// Oldest first. See [`Run::outline`].
    pub outlines: Vec<Run>,
    jobs: Vec<Vec<Record>>,
    spill: &'a SpillFile,
}

impl<'a> Runs<'a> {
    /// The shelf has what the records lack, under their ids.
    pub fn new(records: Vec<Record>, spill: &'a SpillFile) -> Result<Self> {
        let mut runs = Self { outlines: Vec::new(), jobs: group_by_run(records), spill };
        let outlines = (0..runs.jobs.len()).into_par_iter().map(|step| Ok(runs.load(step)?.outline()));
        runs.outlines = outlines.collect::<Result<_>>()?;
        Ok(runs)
    }

    pub fn load(&self, step: usize) -> Result<Run> {
        let mut jobs = self.jobs[step].clone();
        jobs.iter_mut().try_for_each(|job| self.spill.restore(&job.id.clone(), job))?;
        merge(jobs).context("a run has no record")
    }

    /// Takes out the oldest, and gives their outlines.
    pub fn drop_while(&mut self, is_dropped: impl Fn(&Run) -> bool) -> Vec<Run> {
        let dropped = self.outlines.iter().take_while(|run| is_dropped(run)).count();
        self.jobs.drain(..dropped);
        self.outlines.drain(..dropped).collect()
    }
}
