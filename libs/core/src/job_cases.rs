//! How many cases of each test one job ran, which a run's merged results add up.

use std::collections::BTreeMap;

use crate::names::Name;
use crate::plan_record::Verdict;
use crate::record::Record;
use crate::test_result::{Outcome, TestResult};

/// What one of a run's jobs ran, where selection skipped nothing. Of jobs with one name, the highest counts are kept.
#[derive(Clone, Debug, PartialEq)]
pub struct JobCases {
    /// The variant, if the job names one.
    pub variant: Option<String>,
    /// CI's name for the job. Shards go under `None`, since a test may move from one to another.
    pub job: Option<String>,
    /// Whether a test failed in the job.
    pub failed: bool,
    /// How many cases of each test ran. Tests that ran one case are left out.
    pub cases: Vec<(Name, u32)>,
}

impl JobCases {
    /// Gives one for each variant and job name among a run's records.
    pub(crate) fn of(records: &[Record]) -> Vec<Self> {
        let mut by_job: BTreeMap<_, Vec<&Record>> = BTreeMap::new();
        for record in records {
            let job = if record.key.shard.is_some() { None } else { record.key.job.clone() };
            by_job.entry((record.key.variant.clone(), job)).or_default().push(record);
        }
        by_job
            .retain(|_, jobs| jobs.iter().flat_map(|job| &job.plan).all(|plan| plan.verdict == Verdict::All));
        // Imported results may lack counts, and then say nothing of what is usual.
        by_job
            .retain(|_, jobs| jobs.iter().flat_map(|job| &job.results).any(|result| result.cases.is_some()));
        let of_job = |((variant, job), records): (_, Vec<&Record>)| Self {
            variant,
            job,
            failed: records.iter().flat_map(|record| &record.results).any(TestResult::failed),
            cases: count_cases(&records),
        };
        by_job.into_iter().map(of_job).collect()
    }
}

fn count_cases(records: &[&Record]) -> Vec<(Name, u32)> {
    let cases_of =
        |result: &TestResult| result.cases.unwrap_or(u32::from(result.outcome != Outcome::Skipped));
    // Where each case is a test, this spares the sort.
    if records.iter().flat_map(|record| &record.results).all(|result| cases_of(result) == 1) {
        return Vec::new();
    }
    let mut counts = Vec::new();
    for record in records {
        // A plan gives a test to one shard, but a runner's own shards may each take some of its cases.
        let shard = if record.plan.is_some() { None } else { record.key.shard.map(|shard| shard.index) };
        counts.extend(record.results.iter().map(|result| (&result.test, shard, cases_of(result))));
    }
    counts.sort();
    let total = |of_test: &[(&Name, Option<u32>, u32)]| {
        let highest = of_test.chunk_by(|a, b| a.1 == b.1).filter_map(<[_]>::last);
        let cases = highest.map(|(_, _, cases)| *cases).fold(0, u32::saturating_add);
        if cases == 1 { None } else { Some((of_test.first()?.0.clone(), cases)) }
    };
    counts.chunk_by(|a, b| a.0 == b.0).filter_map(total).collect()
}
