//! `shortlist backfill`: from a team's old reports to records.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::NonEmptyStringValueParser;
use serde_json::json;
use shortlist_console::output::Format;
use shortlist_console::{note, output};
use shortlist_core::wording::count;
use shortlist_core::{Record, runs_by_suite};
use shortlist_datasets::RecordFolder;
use shortlist_datasets::tables::manifest::read_manifest;
use shortlist_models::{Recall, SuiteModel};
use shortlist_project::Project;

use crate::backfill::jobs::Reader;
use crate::backfill::{gaps, jobs};

#[derive(Clone, Debug, clap::Args)]
#[group(id = "backfill")]
pub struct Args {
    /// A table with the columns reports, commit, base, branch, time and suite; or a folder with one subfolder a build
    #[arg(value_name = "MANIFEST|FOLDER")]
    source: PathBuf,
    /// The suite of the builds that name none [default: default]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    suite: Option<String>,
    /// The base of the builds that name none [default: the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Say what was found, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// The folder that holds the history [default: .shortlist]
    #[arg(long, value_name = "DIR")]
    history: Option<PathBuf>,
}

pub fn run(args: &Args, project: Project) -> Result<()> {
    let project = project.with_suite(args.suite.as_deref())?;
    let (jobs, folder) = match args.source.is_dir() {
        true => (jobs::in_folder(&args.source)?, args.source.clone()),
        false => (read_manifest(&args.source)?, args.source.with_file_name("")),
    };
    let mut reader = Reader::new(&project, folder, args.base.as_deref());
    let (mut records, mut left_out) = (Vec::new(), 0);
    for job in &jobs {
        match reader.record(job)? {
            Some(record) => records.push(record),
            None => {
                note!("{}: left out: it has no usable report; archives must be unpacked first", job.place);
                left_out += 1;
            }
        }
    }
    reader.note_guesses();
    ensure!(!records.is_empty(), "{}: no build with a usable report was found", args.source.display());
    gaps::mark(&mut records);
    let records: Vec<Record> = records.into_iter().map(Record::seal).collect();

    let history = project.history(args.history.as_deref());
    let mut added = 0;
    if !args.dry_run {
        project.ensure_data_dir(&history)?;
        let store = RecordFolder::new(&history);
        for record in &records {
            added += usize::from(store.add(record)?);
        }
    }
    let outcome = match args.dry_run {
        true => "nothing was written".to_owned(),
        false => format!(
            "added {} to {}; {} were there already",
            count(added, "record"),
            project.display(&history),
            records.len() - added
        ),
    };
    let suites = summarize(records)?;
    if args.format == Format::Json {
        let total = |figure: fn(&Summary) -> usize| suites.iter().map(figure).sum::<usize>();
        let (runs, broken_runs) = (total(|suite| suite.runs), total(|suite| suite.broken_runs));
        return output::print_json(
            &json!({ "runs": runs, "broken_runs": broken_runs, "left_out": left_out, "added": added, "suites": suites }),
        );
    }
    output::print(&(suites.iter().map(Summary::describe).collect::<String>() + &outcome + "\n"))
}

#[derive(serde::Serialize)]
struct Summary {
    suite: String,
    runs: usize,
    full_runs: usize,
    broken_runs: usize,
    /// Only these calibrate a recall.
    full_broken_runs: usize,
    unknown_changes: usize,
}

fn summarize(records: Vec<Record>) -> Result<Vec<Summary>> {
    let mut summaries = Vec::new();
    for (suite, runs) in runs_by_suite(records) {
        let mut model = SuiteModel::default();
        let mut broken = Vec::new();
        for run in &runs {
            let before = model.state.broken_runs();
            model.update(run)?;
            if model.state.broken_runs() > before {
                broken.push(run);
            }
        }
        summaries.push(Summary {
            suite,
            runs: runs.len(),
            full_runs: runs.iter().filter(|run| run.full).count(),
            broken_runs: broken.len(),
            full_broken_runs: broken.iter().filter(|run| run.full).count(),
            unknown_changes: runs.iter().filter(|run| run.change.is_empty()).count(),
        });
    }
    Ok(summaries)
}

impl Summary {
    fn describe(&self) -> String {
        let Self { suite, runs, full_runs, broken_runs, full_broken_runs, unknown_changes } = self;
        let supported = Recall::supported_by(*full_broken_runs)
            .map_or("no recall yet".to_owned(), |recall| format!("a recall of up to {recall}"));
        format!(
            "suite {suite}: {} ({full_runs} full, {unknown_changes} with an unknown change)\n  {} ({full_broken_runs} full), which can support {supported}\n",
            count(*runs, "run"),
            count(*broken_runs, "broken run"),
        )
    }
}
