//! `shortlist-trainer export`: the replay's features, scores and curves as tables. `docs/report.md` has the columns.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use shortlist_cli::Project;
use shortlist_cli::console::{self, count};
use shortlist_models::Strategy;

use crate::analysis::curve::{self, Survey};
use crate::analysis::{Subject, SubjectArgs};
use crate::export::{Folder, Kind, Parts, summaries};

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write the tables into
    #[arg(long, value_name = "DIR", default_value = "shortlist-export")]
    out: PathBuf,
    #[command(flatten)]
    subject: SubjectArgs,
    #[arg(long, value_enum, default_value_t)]
    format: Kind,
}

pub fn run(args: &Args, project: &Project) -> Result<()> {
    ensure!(!args.out.is_file(), "{}: is a file; give --out a folder", args.out.display());
    let subject = Subject::open(&args.subject, project)?.whole()?;
    let folder = Folder::new(&args.out, args.format)?;
    let (mut parts, mut written) = (Parts::new(&subject, &folder), Ok(()));
    let Survey { curve, study, .. } = curve::survey(&subject, &[Strategy::Model], |step| {
        if written.is_ok() {
            written = parts.add(step);
        }
    })?;
    written?;
    let rows = parts.finish()?;
    summaries::write(&folder, &curve, &study)?;
    folder.publish()?;
    console::print(&format!(
        "wrote features and scores of {}, with curves, misses and importance, into {}\n",
        count(rows, "result"),
        args.out.display()
    ))
}
