//! The coverage traces of a history, in `coverage/SUITE-JOB_TIME.bin`. Each job's newest replaces its last.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use jiff::Timestamp;
use shortlist_console::note;
use shortlist_core::Shard;
use shortlist_datasets::files::{files_below, remove_file, write_atomically};
use shortlist_datasets::layout::COVERAGE;
use shortlist_features::State;
use shortlist_graph::coverage::{CoverageTrace, PerTestCoverage};
use shortlist_models::RunLog;

use crate::config::SHORTEST_HISTORY;
use crate::job_context::{JobContext, LOCAL_VARIANT};
use crate::project::Project;

/// A hash in a trace's name has this many hexadecimal digits.
const HASH_DIGITS: usize = 10;
/// What the name of a trace's file ends with.
const ENDING: &str = ".bin";

fn short_hash(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..HASH_DIGITS].to_owned()
}

/// Reads the job, and the time in microseconds, from a trace's path. Any other path gives None.
fn job_and_time(path: &str) -> Option<(&str, i64)> {
    let name = path.strip_prefix(COVERAGE)?.strip_prefix('/')?.strip_suffix(ENDING)?;
    let (job, time) = name.split_once('_')?;
    if !job.chars().all(|c| c.is_ascii_hexdigit() || c == '-') {
        return None;
    }
    Some((job, time.parse().ok()?))
}

/// Picks each job's newest trace from the paths of a history or a store, newest first.
///
/// A job whose trace is much older than the newest of all is taken to be gone, and is left out.
pub fn current<'a>(paths: impl Iterator<Item = &'a String>) -> Vec<&'a String> {
    let mut newest_of_job: BTreeMap<&str, (i64, &String)> = BTreeMap::new();
    for path in paths {
        let Some((job, time)) = job_and_time(path) else { continue };
        let newest = newest_of_job.entry(job).or_insert((time, path));
        *newest = (*newest).max((time, path));
    }
    let mut traces: Vec<(i64, &String)> = newest_of_job.into_values().collect();
    traces.sort_by(|a, b| b.cmp(a));
    let since =
        traces.first().map_or(0, |(time, _)| time.saturating_sub(SHORTEST_HISTORY.as_micros() as i64));
    traces.into_iter().filter(|(time, _)| *time >= since).map(|(_, path)| path).collect()
}

/// Picks the traces that are not [`current`], and so can be deleted.
pub fn outdated(paths: &[String]) -> impl Iterator<Item = &String> {
    let current = current(paths.iter());
    paths.iter().filter(move |path| job_and_time(path).is_some() && !current.contains(path))
}

/// Lists the files of the history's coverage folder, spelled as a store spells them.
pub fn paths_in(history: &Path) -> Vec<String> {
    let files = files_below(&history.join(COVERAGE)).unwrap_or_default();
    files.iter().filter_map(|file| Some(format!("{COVERAGE}/{}", file.file_name()?.to_str()?))).collect()
}

/// Deletes the history's [`outdated`] traces.
pub fn remove_outdated(history: &Path) -> Result<()> {
    for path in outdated(&paths_in(history)) {
        remove_file(&history.join(path))?;
    }
    Ok(())
}

/// Whether the shared history has a trace of the suite that a job may still use at `now`.
pub fn has_current(project: &Project, suite: &str, now: Timestamp) -> bool {
    let oldest = now.checked_sub(project.suites.config(suite).max_model_age).unwrap_or(Timestamp::MIN);
    let paths = paths_in(project.history());
    let mut traces = paths.iter().filter_map(|path| job_and_time(path));
    traces.any(|(job, time)| job.starts_with(&short_hash(suite)) && time >= oldest.as_microsecond())
}

fn read_trace(file: &Path) -> Result<CoverageTrace> {
    Ok(CoverageTrace::from_bytes(&std::fs::read(file)?)?)
}

/// Reads and writes the traces of one job.
#[derive(Clone, Copy)]
pub struct TraceFiles<'a> {
    /// The project, whose chosen suite the traces belong to.
    pub project: &'a Project,
    /// The job, which gives the variant and the time.
    pub job: &'a JobContext,
}

impl TraceFiles<'_> {
    /// Lists the suite's traces that are within `max_model_age`, newest first.
    fn files(self) -> Vec<PathBuf> {
        let mut histories = vec![self.job.own_history(self.project), self.project.history().to_owned()];
        histories.dedup();
        let oldest = self.job.now.checked_sub(self.project.config.max_model_age).unwrap_or(Timestamp::MIN);
        let latest = self.job.now.checked_add(RunLog::CLOCK_SKEW).unwrap_or(Timestamp::MAX);
        let accepted_times = oldest.as_microsecond()..=latest.as_microsecond();
        let suite = short_hash(&self.project.suite);
        let mut files = Vec::new();
        for history in histories {
            for path in current(paths_in(&history).iter()) {
                if let Some((job, time)) = job_and_time(path)
                    && job.starts_with(&suite)
                    && accepted_times.contains(&time)
                {
                    files.push((time, history.join(path)));
                }
            }
        }
        files.sort_by(|a, b| b.cmp(a));
        files.into_iter().map(|(_, file)| file).collect()
    }

    /// Reads the traces that the job may rely on, newest first.
    ///
    /// A variant runs code of its own, so it takes only its own traces. A plan for all variants needs one of each.
    pub fn load(self, state: &State) -> Vec<CoverageTrace> {
        let mut traces = Vec::new();
        for file in self.files() {
            match read_trace(&file) {
                Ok(trace) => traces.push(trace),
                Err(cause) => note!("left out {}: {cause}", self.project.display(&file)),
            }
        }
        let JobContext { variant, is_local, .. } = self.job;
        let has_trace = |name: Option<&str>| traces.iter().any(|trace| trace.variant.as_deref() == name);
        let mut ci_variants =
            state.variants_in_use(self.job.now).filter(|name| !name.starts_with(LOCAL_VARIANT));
        if variant.is_some() && (!is_local || has_trace(variant.as_deref())) {
            traces.retain(|trace| trace.variant == *variant);
        } else if !is_local && !ci_variants.all(|name| has_trace(Some(name))) {
            traces.clear();
        }
        traces
    }

    /// Writes the job's trace in place of its last, and gives the file.
    ///
    /// `measured` must describe the working tree as it is now, with paths from the repository's root.
    pub fn keep(self, measured: PerTestCoverage, shard: Option<Shard>) -> Result<PathBuf> {
        let read = |path: &str| std::fs::read(self.project.repo_root().join(path)).ok();
        let mut trace = CoverageTrace::new(measured, read)
            .map_err(|cause| anyhow!("the coverage is not of this code: {cause}"))?;
        trace.commit.clone_from(&self.job.commit);
        trace.variant.clone_from(&self.job.variant);
        let suite = short_hash(&self.project.suite);
        let job = short_hash(&serde_json::to_string(&(&trace.variant, shard))?);
        let history = self.job.own_history(self.project);
        let path =
            history.join(COVERAGE).join(format!("{suite}-{job}_{}{ENDING}", self.job.now.as_microsecond()));
        self.project.ensure_data_dir(&path)?;
        write_atomically(&path, &trace.to_bytes()?)?;
        remove_outdated(&history)?;
        Ok(path)
    }
}
