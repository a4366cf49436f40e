//! Trains a prior on many histories, and keeps it away from those histories afterwards.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use indicatif::ProgressIterator;
use rayon::prelude::*;
use shortlist_console::note;
use shortlist_core::{DEFAULT_SUITE, Run, runs_by_suite};
use shortlist_datasets::layout;
use shortlist_models::{Contribution, Prior};

use crate::history::History;
use crate::progress;

/// Trains a prior on every suite of the histories in these folders.
pub fn pretrain(histories: &[PathBuf]) -> Result<Prior> {
    let mut folders = Vec::new();
    for folder in histories {
        folders.push(folder.canonicalize().with_context(|| folder.display().to_string())?);
    }
    // Neither their order nor a repeat may change the prior.
    folders.sort_by(|a, b| (a.file_name(), a).cmp(&(b.file_name(), b)));
    folders.dedup();

    // Only one history for each thread is in memory at a time.
    let batches = folders.chunks(rayon::current_num_threads());
    let bar = progress::bar("reading", batches.len());
    let mut contributions = Vec::new();
    for batch in batches.progress_with(bar) {
        let mut suites = Vec::new();
        for folder in batch {
            for (suite, runs) in runs_by_suite(History::read(folder)?.records) {
                suites.push((source_name(folder, &suite), runs));
            }
        }
        let batch: Vec<_> = suites
            .into_par_iter()
            .map(|(name, runs)| Contribution::new(name, &runs))
            .collect::<Result<_, _>>()?;
        contributions.extend(batch);
    }
    Ok(Prior::fit(contributions)?)
}

/// The name under which a prior lists a suite: its project's folder, and the suite unless it is the default.
fn source_name(folder: &Path, suite: &str) -> String {
    let project =
        folder.iter().rfind(|part| *part != layout::DATA_FOLDER).unwrap_or_default().to_string_lossy();
    if suite == DEFAULT_SUITE { project.into_owned() } else { format!("{project}/{suite}") }
}

/// The prior, unless it was trained on these runs.
///
/// A prior that saw these runs would flatter their scores, and so break the calibration.
pub fn unless_trained_on<'a>(prior: Option<&'a Prior>, runs: &[Run]) -> Option<&'a Prior> {
    let Some(source) = prior?.source_of(runs) else { return prior };
    note!("the prior was trained on this history, as `{}`, so no prior is used", source.name);
    None
}
