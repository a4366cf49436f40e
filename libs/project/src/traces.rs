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

fn short_hash(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..10].to_owned()
}

/// A trace's job, and its time in microseconds.
fn job_and_time(path: &str) -> Option<(&str, i64)> {
    let (job, time) =
        path.strip_prefix(COVERAGE)?.strip_prefix('/')?.strip_suffix(".bin")?.split_once('_')?;
    job.chars().all(|c| c.is_ascii_hexdigit() || c == '-').then_some((job, time.parse().ok()?))
}

/// Of some paths in a history or a store, the traces that count, newest first. Other traces are spent.
pub fn current<'a>(paths: impl Iterator<Item = &'a String>) -> Vec<&'a String> {
    let mut newest: BTreeMap<&str, (i64, &String)> = BTreeMap::new();
    for (path, (job, time)) in paths.filter_map(|path| Some((path, job_and_time(path)?))) {
        newest.entry(job).and_modify(|kept| *kept = (*kept).max((time, path))).or_insert((time, path));
    }
    let mut traces: Vec<(i64, &String)> = newest.into_values().collect();
    traces.sort_by(|a, b| b.cmp(a));
    let since =
        traces.first().map_or(0, |(time, _)| time.saturating_sub(SHORTEST_HISTORY.as_micros() as i64));
    traces.into_iter().filter(|(time, _)| *time >= since).map(|(_, path)| path).collect()
}

pub fn spent(paths: &[String]) -> impl Iterator<Item = &String> {
    let current = current(paths.iter());
    paths.iter().filter(move |path| job_and_time(path).is_some() && !current.contains(path))
}

pub fn paths_in(history: &Path) -> Vec<String> {
    let files = files_below(&history.join(COVERAGE)).unwrap_or_default();
    files.iter().filter_map(|file| Some(format!("{COVERAGE}/{}", file.file_name()?.to_str()?))).collect()
}

pub fn remove_spent(history: &Path) -> Result<()> {
    Ok(spent(&paths_in(history)).try_for_each(|path| remove_file(&history.join(path)))?)
}

/// Where one job finds and keeps traces.
#[derive(Clone, Copy)]
pub struct TraceFiles<'a> {
    pub project: &'a Project,
    pub job: &'a JobContext,
}

impl TraceFiles<'_> {
    /// The suite's that are within `max_model_age`, newest first.
    fn files(self) -> Vec<PathBuf> {
        let own = Some(self.job.own_history(self.project)).filter(|own| *own != self.project.history());
        let oldest = self.job.now.checked_sub(self.project.config.max_model_age).unwrap_or(Timestamp::MIN);
        let latest = self.job.now.checked_add(RunLog::CLOCK_SKEW).unwrap_or(Timestamp::MAX);
        let (suite, mut files) = (short_hash(&self.project.suite), Vec::new());
        for history in own.into_iter().chain([self.project.history().to_owned()]) {
            for path in current(paths_in(&history).iter()) {
                let time =
                    job_and_time(path).filter(|(job, _)| job.starts_with(&suite)).map(|(_, time)| time);
                files.extend(
                    time.filter(|time| (oldest.as_microsecond()..=latest.as_microsecond()).contains(time))
                        .map(|time| (time, history.join(path))),
                );
            }
        }
        files.sort_by(|a, b| b.cmp(a));
        files.into_iter().map(|(_, file)| file).collect()
    }

    /// A variant runs code of its own, so it takes only its own traces. A plan for all variants needs one of each.
    pub fn load(self, state: &State) -> Vec<CoverageTrace> {
        let read = |file: PathBuf| {
            let trace = std::fs::read(&file)
                .map_err(anyhow::Error::from)
                .and_then(|bytes| Ok(CoverageTrace::from_bytes(&bytes)?));
            trace.inspect_err(|cause| note!("left out {}: {cause}", self.project.display(&file))).ok()
        };
        let mut traces: Vec<CoverageTrace> = self.files().into_iter().filter_map(read).collect();
        let JobContext { variant, is_local, .. } = self.job;
        let has = |name: Option<&str>| traces.iter().any(|trace| trace.variant.as_deref() == name);
        let mut in_ci = state.variants_in_use(self.job.now).filter(|name| !name.starts_with(LOCAL_VARIANT));
        if variant.is_some() && (!is_local || has(variant.as_deref())) {
            traces.retain(|trace| trace.variant == *variant);
        } else if !is_local && !in_ci.all(|name| has(Some(name))) {
            traces.clear();
        }
        traces
    }

    /// `measured` is of the working tree as it is now, with git's paths.
    pub fn keep(self, measured: PerTestCoverage, shard: Option<Shard>) -> Result<PathBuf> {
        let read = |path: &str| std::fs::read(self.project.repo_root().join(path)).ok();
        let mut trace = CoverageTrace::new(measured, read)
            .map_err(|cause| anyhow!("the coverage is not of this code: {cause}"))?;
        (trace.commit, trace.variant) = (self.job.commit.clone(), self.job.variant.clone());
        let job = short_hash(&serde_json::to_string(&(&trace.variant, shard))?);
        let name = format!("{}-{job}_{}.bin", short_hash(&self.project.suite), self.job.now.as_microsecond());
        let path = self.job.own_history(self.project).join(COVERAGE).join(name);
        self.project.ensure_data_dir(&path)?;
        write_atomically(&path, &trace.to_bytes()?)?;
        remove_spent(&self.job.own_history(self.project)).map(|()| path)
    }
}
