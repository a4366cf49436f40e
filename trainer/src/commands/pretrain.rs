//! `shortlist-trainer pretrain`: from many histories to a prior.

use std::path::PathBuf;

use anyhow::{Context, Result};
use indicatif::ProgressIterator;
use rayon::prelude::*;
use shortlist_console::output;
use shortlist_core::wording::count;
use shortlist_core::{DEFAULT_SUITE, runs_by_suite};
use shortlist_datasets::files::write_atomically;
use shortlist_models::{Contribution, Prior};

use crate::history::History;
use crate::progress;

#[derive(clap::Args)]
pub struct Args {
    /// Folders of records or of tables, one for each project
    #[arg(required = true, value_name = "HISTORY")]
    histories: Vec<PathBuf>,
    /// Where to write the prior
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    let mut folders = Vec::new();
    for folder in &args.histories {
        folders.push(folder.canonicalize().with_context(|| folder.display().to_string())?);
    }
    // Neither their order nor a repeat may change the prior.
    folders.sort_by(|a, b| (a.file_name(), a).cmp(&(b.file_name(), b)));
    folders.dedup();

    let mut contributions = Vec::new();
    let at_once = rayon::current_num_threads();
    for batch in
        folders.chunks(at_once).progress_with(progress::bar("reading", folders.len().div_ceil(at_once)))
    {
        let mut suites = Vec::new();
        for folder in batch {
            let project =
                folder.iter().rfind(|part| *part != ".shortlist").unwrap_or_default().to_string_lossy();
            let name = |suite: &str| {
                if suite == DEFAULT_SUITE { project.to_string() } else { format!("{project}/{suite}") }
            };
            let records = History::read(folder)?.records;
            suites.extend(runs_by_suite(records).into_iter().map(|(suite, runs)| (name(&suite), runs)));
        }
        let batch: Vec<_> = suites
            .into_par_iter()
            .map(|(name, runs)| Contribution::new(name, &runs))
            .collect::<Result<_, _>>()?;
        contributions.extend(batch);
    }
    let prior = Prior::fit(contributions)?;
    let bytes = prior.to_bytes()?;
    write_atomically(&args.out, &bytes)?;
    let sources: String = prior
        .sources
        .iter()
        .map(|source| format!("  {}: {}\n", source.name, count(source.runs, "run")))
        .collect();
    output::print(&format!(
        "wrote {} ({} kB), trained on\n{sources}",
        args.out.display(),
        bytes.len().div_ceil(1_000)
    ))
}
