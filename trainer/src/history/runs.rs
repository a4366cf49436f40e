//! One suite's runs, each of which is in memory only while it is used.

use anyhow::{Context, Result};
use rayon::prelude::*;
use shortlist_core::{Record, Run, group_by_run, merge};

use super::spill::SpillFile;

/// A suite's runs, whose results are loaded one run at a time.
pub struct Runs<'a> {
    /// Each run's [`Run::outline`], oldest first.
    pub outlines: Vec<Run>,
    /// The records of each run, in the same order.
    jobs: Vec<Vec<Record>>,
    spill: &'a SpillFile,
}

impl<'a> Runs<'a> {
    /// Groups records into runs. `spill` holds the lists that were taken out of them, under their ids.
    pub fn new(records: Vec<Record>, spill: &'a SpillFile) -> Result<Self> {
        let mut runs = Self { outlines: Vec::new(), jobs: group_by_run(records), spill };
        let outlines = (0..runs.jobs.len()).into_par_iter().map(|index| Ok(runs.load(index)?.outline()));
        runs.outlines = outlines.collect::<Result<_>>()?;
        Ok(runs)
    }

    /// The run at this index of `outlines`, with all its results.
    pub fn load(&self, index: usize) -> Result<Run> {
        let mut jobs = self.jobs[index].clone();
        for job in &mut jobs {
            self.spill.restore(&job.id.clone(), job)?;
        }
        merge(jobs).context("a run has no record")
    }

    /// Removes the oldest runs for as long as `is_dropped` holds, and returns their outlines.
    pub fn drop_while(&mut self, is_dropped: impl Fn(&Run) -> bool) -> Vec<Run> {
        let dropped = self.outlines.iter().take_while(|run| is_dropped(run)).count();
        self.jobs.drain(..dropped);
        self.outlines.drain(..dropped).collect()
    }
}
