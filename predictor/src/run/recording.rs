//! Keeps what a run saw: in the shared history from CI, and in a local one from a laptop.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde_json::json;
use shortlist_console::note;
use shortlist_core::wording::{count, some_of};
use shortlist_core::{Outcome, Record};
use shortlist_datasets::RecordFolder;
use shortlist_graph::coverage::PerTestCoverage;
use shortlist_selection::impact;
use shortlist_selection::select::Stopwatch;

use super::RunCommand;
use super::attempts::Attempts;
use super::planning::Planned;
use crate::commands::record::{Job, why_partial};

/// Every run on a laptop reads them all.
const LOCAL_RECORDS_KEPT: usize = 200;

impl RunCommand<'_> {
    /// Fails if the runner passed without running the plan, and under `--strict` if the record is lost.
    pub fn record(
        &self,
        Planned { plan, test_list, listed_cases, was_given_tests, .. }: &Planned,
        Attempts { exit_code, parsed, timing, coverage }: &Attempts,
        interruption: Option<i32>,
        stopwatch: Stopwatch,
        selecting: Duration,
    ) -> Result<()> {
        if test_list.is_none() && *exit_code == 0 && parsed.results.is_empty() && parsed.unreadable == 0 {
            ensure!(
                !was_given_tests,
                "the plan selected tests, yet the runner passed with none: {}",
                plan.reason
            );
            note!("no test was reported, so nothing was recorded");
            return Ok(());
        }
        let job = Job {
            project: self.setting.project,
            context: &self.setting.context.for_recording(
                &self.args.select.change,
                self.setting.project,
                self.setting.environment,
            )?,
            model: self.setting.model,
            now: self.setting.now,
            run: self.run_name(plan),
            attempt: self.args.attempt.map(u32::from),
            shard: self.args.select.shard,
            plan: Some(plan),
            test_list: test_list.as_ref(),
            listed_cases: *listed_cases,
            parsed,
            exit_code: Some(interruption.map_or(*exit_code, |signal| 128 + signal)),
            history: self.args.select.history.history.as_deref(),
        };
        let (mut record, ran_its_plan) = job.record();
        let has_finished = record.incompleteness.unfinished.is_none();
        // Measuring slows a run down.
        record.timing = timing.filter(|_| has_finished && coverage.is_none());
        let kept = self.keep(&record);
        self.tell(&self.describe(&record, &kept, stopwatch, selecting));
        if let Some(coverage) = coverage.as_ref().filter(|_| has_finished) {
            self.tell(&match self.keep_coverage(coverage, &record) {
                Ok(path) => format!("  trace   {path}"),
                Err(cause) => format!("  trace   NO coverage was kept: {cause:#}"),
            });
        }
        ensure!(kept.is_ok() || !self.args.select.strict, "the run could not be recorded (--strict)");
        ran_its_plan?;
        ensure!(
            *exit_code != 0 || parsed.unreadable == 0,
            "{} could not be read",
            count(parsed.unreadable, "report")
        );
        Ok(())
    }

    /// Where CI does not name the run, the jobs of a matrix or of shards must still arrive at one name.
    fn run_name(&self, plan: &shortlist_selection::Plan) -> String {
        let args = &self.args.select;
        let is_one_of_several = args.shard.is_some() || args.change.variant.is_some();
        let shared = |identity: serde_json::Value| {
            format!("run-{}", &blake3::hash(identity.to_string().as_bytes()).to_hex()[..16])
        };
        self.args.run.clone().or(self.setting.context.ci.run.clone()).unwrap_or_else(|| match () {
            () if args.from_plan.is_some() && is_one_of_several => {
                shared(json!([plan.commit, plan.branch, plan.time]))
            }
            () if is_one_of_several && !self.setting.context.is_local => {
                // Within the hour, so that last night's run of the same commit is another.
                shared(json!([plan.commit, plan.branch, plan.time.as_second() / 3_600]))
            }
            () => format!("at-{}", Timestamp::now().as_microsecond()),
        })
    }

    /// A test that was cut short has run only a part of its lines.
    fn keep_coverage(
        &self,
        coverage: &Result<Vec<PerTestCoverage>, String>,
        record: &Record,
    ) -> Result<String> {
        let (files, mut all) = (impact::sources::tracked(self.setting.project)?, PerTestCoverage::default());
        let ended: HashSet<&str> = record.results.iter().map(|result| &*result.test).collect();
        for measured in coverage.clone().map_err(anyhow::Error::msg)? {
            all.absorb(
                measured,
                |test| vec![test.to_owned()],
                |path| files.file(path).map(|_| path.to_owned()),
            );
        }
        all.unsure.extend(
            (0..).zip(&all.tests).filter(|(_, test)| !ended.contains(test.as_str())).map(|(place, _)| place),
        );
        Ok(self.setting.project.display(&self.setting.traces().keep(all, self.args.select.shard)?))
    }

    /// Gives the record's path.
    fn keep(&self, record: &Record) -> Result<String> {
        let (chosen, is_local) = (self.args.select.history.history.as_deref(), self.setting.context.is_local);
        let store = RecordFolder::new(&if is_local {
            self.setting.project.local_history(chosen)
        } else {
            self.setting.context.origin().history(&self.setting.project.history(chosen))
        });
        let path = store.path_of(record);
        self.setting.project.ensure_data_dir(&path)?;
        store.add(record)?;
        if is_local {
            store.keep_newest(LOCAL_RECORDS_KEPT)?;
        }
        Ok(self.setting.project.display(&path))
    }

    fn describe(
        &self,
        record: &Record,
        kept: &Result<String>,
        stopwatch: Stopwatch,
        selecting: Duration,
    ) -> String {
        let with = |outcome: Outcome| -> Vec<&str> {
            record
                .results
                .iter()
                .filter(|result| result.outcome == outcome)
                .map(|result| &*result.test)
                .collect()
        };
        let (failed, flaky) = (with(Outcome::Failed), with(Outcome::Flaky));
        let (passed, skipped) = (with(Outcome::Passed).len(), with(Outcome::Skipped).len());
        let mut lines = vec![format!(
            "shortlist: {} passed, {} failed, {} flaky, {skipped} skipped by the runner",
            count(passed, "test"),
            failed.len(),
            flaky.len()
        )];
        for (label, tests) in
            [("failed", failed), ("flaky ", flaky)].iter().filter(|(_, tests)| !tests.is_empty())
        {
            lines.push(format!("  {label}  {}", some_of(tests)));
        }
        let deselected = record.plan.as_ref().map_or(0, |plan| plan.skipped.len());
        let extent = match why_partial(record) {
            None => "full".to_owned(),
            Some(_) if record.incompleteness.unfinished.is_none() && deselected > 0 => {
                format!("partial: selection skipped {}", count(deselected, "test"))
            }
            Some(cause) => format!("partial: {cause}"),
        };
        lines.push(format!("  run     {extent}"));
        lines.push(format!(
            "  time    {:.1} s, with {:.2} s to list the tests and {:.2} s to select",
            stopwatch.started.elapsed().as_secs_f64(),
            stopwatch.listing.as_secs_f64(),
            selecting.as_secs_f64(),
        ));
        lines.push(match kept {
            Ok(path) if self.setting.context.is_local => format!("  record  {path}\n          This is not CI, so it stays out of the shared history; in CI, set CI=true or pass --ci"),
            Ok(path) => format!("  record  {path}"),
            Err(problem) => format!("  record  LOST: {problem:#}"),
        });
        lines.join("\n")
    }
}
