//! `shortlist misses`: the full run is red, so which change broke it?

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use serde::Serialize;
use shortlist_console::output::Format;
use shortlist_console::{note, output};
use shortlist_core::wording::{count, printable, short_commit, significant, some_of};
use shortlist_core::{Names, Record, runs_by_suite};
use shortlist_datasets::tables::times;
use shortlist_datasets::{Origin, RecordFolder};
use shortlist_project::Project;
use shortlist_project::model::files::read_model;
use shortlist_selection::escapes;
use shortlist_selection::escapes::{Escape, Sighting, Suspect};

/// The text shows this many of an escape's suspects, and JSON all.
const SUSPECTS_SHOWN: usize = 10;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "misses")]
pub struct Args {
    /// Only the tests whose names hold this
    #[arg(value_name = "TEST")]
    test: Option<String>,
    /// Only the escapes that were found from this date or time on
    #[arg(long, value_name = "TIME", value_parser = times::parse)]
    since: Option<Timestamp>,
    /// Only this suite's
    #[arg(long, value_name = "NAME")]
    suite: Option<String>,
    /// The folder that holds the history [default: .shortlist]
    #[arg(long, value_name = "DIR")]
    history: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct InSuite<'a> {
    suite: &'a str,
    #[serde(flatten)]
    escape: Escape,
}

pub fn run(args: &Args, project: &Project) -> Result<()> {
    let history = project.history(args.history.as_deref());
    let records = read(&history, project)?;
    let archived = RecordFolder::new(&history).archived_since(Timestamp::UNIX_EPOCH)?;
    let remedy = "`shortlist pull --all` takes them from the store";
    ensure!(
        !archived.is_empty() || !records.is_empty(),
        "{}: holds no records; {remedy}",
        project.display(&history)
    );
    let absent = count_absent(&history, records.iter().map(|record| &record.id).chain(archived.keys()));
    if absent > 0 {
        note!("the model knows {} that this history lacks; {remedy}", count(absent, "record"));
    }
    let mut suites = runs_by_suite(records);
    if let Some(wanted) = &args.suite {
        let Some(runs) = suites.remove(wanted) else {
            bail!("{}: has no recent runs of a suite `{wanted}`", project.display(&history))
        };
        suites = BTreeMap::from([(wanted.clone(), runs)]);
    }
    let mut escapes: Vec<InSuite<'_>> = Vec::new();
    for (suite, runs) in &suites {
        escapes
            .extend(escapes::find(runs, project.repo()).into_iter().map(|escape| InSuite { suite, escape }));
    }
    escapes.retain(|InSuite { escape, .. }| {
        args.test.as_ref().is_none_or(|part| escape.test.contains(part))
            && Some(escape.found.time) >= args.since
    });
    escapes.sort_by_key(|found| std::cmp::Reverse(found.escape.found.time));
    if let Some(newest) = archived.values().max() {
        note!("runs up to {newest:.0} are compacted; `shortlist-trainer report` has their escapes");
    }
    let runs = || suites.values().flatten();
    if let Some(part) = &args.test {
        let is_known = runs().flat_map(|run| &run.results).any(|result| result.test.contains(part));
        ensure!(is_known, "no test in these records has `{part}` in its name");
    }
    let selective = runs().filter(|run| run.selective && Some(run.time) >= args.since).count();
    if args.format == Format::Json {
        return output::print_json(&serde_json::json!({ "selective_runs": selective, "escapes": escapes }));
    }
    let text: String = escapes.iter().map(|found| describe(found, suites.len() > 1)).collect();
    let runs = count(selective, "run");
    output::print(&printable(&format!(
        "{text}{}; selection skipped tests in {runs}\n",
        count(escapes.len(), "escape")
    )))
}

/// A fork's change is merged like any other, so its plans count here.
fn read(history: &Path, project: &Project) -> Result<Vec<Record>> {
    let (mut records, mut names) = (Vec::new(), Names::default());
    for origin in Origin::all_in(history)? {
        for stored in origin.store(history).list()? {
            let read = stored.read().inspect_err(|cause| note!("left out {cause}"));
            let Ok(mut record) = read else { continue };
            origin.apply_trust(&mut record);
            record.rename_tests(&project.suites.config(&record.key.suite).renamed);
            record.share_names(&mut names);
            records.push(record);
        }
    }
    Ok(records)
}

/// A job's `pull` takes only the records that came after the model.
fn count_absent<'a>(history: &Path, present: impl Iterator<Item = &'a String>) -> usize {
    let folded = read_model(&history.join("model.bin"), "", |_| false).unwrap_or_default().ingested;
    let present: HashSet<&str> = present.map(String::as_str).collect();
    folded.ids().filter(|id| !present.contains(id)).count()
}

fn describe(InSuite { suite, escape }: &InSuite<'_>, names_suite: bool) -> String {
    let Escape { test, found, last_pass, still_failing, suspects } = escape;
    let suite = if names_suite { format!(" in {suite}") } else { String::new() };
    let state = if *still_failing { "is still failing" } else { "passes again" };
    let mut lines = vec![
        format!("{test}{suite} {state}"),
        format!("  failed     {}", place(found)),
        format!("  last pass  {}", last_pass.as_ref().map_or("in none of these records".to_owned(), place)),
        format!("  skipped by {}, likeliest first:", count(suspects.len(), "change")),
    ];
    for (rank, Suspect { run, score, merged, files }) in (1..).zip(suspects).take(SUSPECTS_SHOWN) {
        let doubt =
            if *merged == Some(false) { "; not in the code that failed, going by its files" } else { "" };
        lines.push(format!("  {rank:>3}. {}", place(run)));
        lines.push(format!("       scored {}, changing {}{doubt}", significant(*score), some_of(files)));
    }
    if suspects.len() > SUSPECTS_SHOWN {
        lines.push(format!("       and {} more, which --format json lists", suspects.len() - SUSPECTS_SHOWN));
    }
    lines.join("\n") + "\n\n"
}

fn place(Sighting { run, branch, commit, time }: &Sighting) -> String {
    let commit = commit.as_deref().map(|commit| format!(" at {}", short_commit(commit))).unwrap_or_default();
    format!("{branch}{commit}, run {run}, {}", time.strftime("%Y-%m-%d %H:%M UTC"))
}
