//! `shortlist-trainer pretrain`: from many histories to a prior.

use std::path::PathBuf;

use anyhow::Result;
use shortlist_console::output;
use shortlist_core::wording::count;
use shortlist_datasets::files::write_atomically;

use crate::priors;

#[derive(clap::Args)]
pub struct Args {
    /// Folders of records or of tables, one for each project
    #[arg(required = true, value_name = "HISTORY")]
    histories: Vec<PathBuf>,
    /// Where to write the prior
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

/// Trains and writes a prior, and lists the suites that it was trained on.
pub fn run(args: &Args) -> Result<()> {
    let prior = priors::pretrain(&args.histories)?;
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
