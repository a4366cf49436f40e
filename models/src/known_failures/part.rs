//! What one variant of a run says about single tests: which failed, and which known failures it clears.

use shortlist_core::{JobResults, Name, Outcome, Run, TestResult};
use shortlist_features::Edits;

/// One test's failure in one job.
#[derive(Clone, Debug)]
pub(crate) struct FailedTest {
    /// The test's name.
    pub test: Name,
    /// CI's name for the job, unless it was a shard.
    pub job: Option<String>,
    /// How many of the test's cases ran.
    pub cases: Option<u32>,
}

/// One variant's part of a run, or the whole run.
pub(super) struct Part<'a> {
    /// The variant, or `None` for the whole run.
    pub variant: Option<&'a str>,
    /// CI's names for its jobs.
    pub jobs: Vec<&'a str>,
    /// Whether its jobs ran every test.
    pub full: bool,
    /// Whether something failed that no test's outcome shows.
    pub hidden_failure: bool,
    results: &'a [TestResult],
    job_results: Vec<&'a JobResults>,
}

impl<'a> Part<'a> {
    /// The whole run, and then each variant.
    pub fn all_of(run: &'a Run) -> Vec<Self> {
        let part = |variant: Option<&'a str>, results, full, hidden_failure| {
            let jobs = run.jobs.iter().filter(|(_, own)| variant.is_none() || own.as_deref() == variant);
            let jobs = jobs.filter_map(|(name, _)| name.as_deref()).collect();
            let job_results =
                run.job_results.iter().filter(|job| job.variant.as_deref() == variant).collect();
            Self { variant, jobs, full, hidden_failure, results, job_results }
        };
        let mut parts = vec![part(None, &run.results, run.is_full(), run.hidden_failure)];
        for own in &run.variant_runs {
            parts.push(part(Some(&own.variant), &own.results, own.full, own.hidden_failure));
        }
        parts
    }

    /// Each test that failed, once for each job that failed it.
    pub fn failed_tests(&self) -> Vec<FailedTest> {
        let mut by_job: Vec<(Option<&str>, &[TestResult])> =
            self.job_results.iter().map(|own| (own.job.as_deref(), &*own.results)).collect();
        if by_job.is_empty() {
            let only_job = if let [job] = self.jobs[..] { Some(job) } else { None };
            by_job.push((only_job, self.results));
        }
        let mut failed = Vec::new();
        for (job, results) in by_job {
            for result in results.iter().filter(|result| result.failed()) {
                failed.push(FailedTest {
                    test: result.test.clone(),
                    job: job.map(str::to_owned),
                    cases: result.cases,
                });
            }
        }
        failed
    }

    /// Whether the job that failed the test has passed all of it here, or the test is gone.
    pub fn clears(&self, failed: &FailedTest, edits: &Edits<'_>) -> bool {
        let own = self.job_results.iter().find(|own| own.job == failed.job);
        let results = own.map_or(self.results, |own| &own.results);
        let Ok(place) = results.binary_search_by(|result| result.test.cmp(&failed.test)) else {
            // If the test has a new name, a full run has given a result under that.
            return self.full;
        };
        let result = &results[place];
        // The case that failed may be one of those that did not run, unless the change took it out.
        let is_narrower = result.cases.zip(failed.cases).is_some_and(|(passed, failed)| passed < failed);
        matches!(result.outcome, Outcome::Passed | Outcome::Flaky)
            && (!is_narrower || edits.include(result.identity()))
    }
}
