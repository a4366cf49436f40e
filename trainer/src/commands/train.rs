//! `shortlist-trainer train`: from the history to the model file.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use shortlist_console::{note, output};
use shortlist_core::wording::count;
use shortlist_core::{Record, by_suite};
use shortlist_datasets::RecordFolder;
use shortlist_models::{Model, RunLog};
use shortlist_project::model::files::read_model;
use shortlist_project::model::pending::oldest_accepted_time;
use shortlist_selection::escapes;

use super::args::{Format, HistoryArgs, PriorArgs, SignalArgs};
use crate::history::History;
use crate::history::runs::Runs;
use crate::priors;
use crate::train::compaction::Compaction;
use crate::train::compare::CurrentModel;
use crate::train::imported_trees::TreeFile;
use crate::train::maintenance::ModelOnDisk;
use crate::train::summary::{SuiteSummary, Summary};
use crate::train::{compare, imported_trees, maintenance};

#[derive(Default, clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub history: HistoryArgs,
    #[command(flatten)]
    pub reading: SignalArgs,
    #[command(flatten)]
    pub prior: PriorArgs,
    /// Calibrate these trees from XGBoost, and fit none. Give it once for each suite that has some
    #[arg(long, value_name = "FILE")]
    pub trees: Vec<PathBuf>,
    /// Train though the history lacks many records that the current model was trained on
    #[arg(long)]
    pub allow_shrink: bool,
    /// Take the new trees even if they are clearly worse than the current ones
    #[arg(long)]
    pub replace: bool,
    /// Leave each record in a file of its own
    #[arg(long)]
    pub no_compact: bool,
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

pub fn run(args: &Args) -> Result<()> {
    let project = &args.history.project()?;
    let prior = args.prior.load()?;
    let tree_files = args.trees.iter().map(|path| TreeFile::read(path)).collect::<Result<_>>()?;
    let path = project.model_path();
    let folder = project.history().to_owned();
    let tends_records = maintenance::lies_in(&path, &folder) && !RecordFolder::new(&folder).is_empty()?;
    let _lock = tends_records.then(|| maintenance::lock(&folder)).transpose()?;
    let mut history = History::streamed(project, args.reading.signals())?;
    let set_aside = maintenance::set_aside(&history).iter().map(|path| project.display(path)).collect();
    let mut summary = Summary { model: project.display(&path), set_aside, ..Summary::default() };

    let current = ModelOnDisk::read(&path, args.replace)?;
    let is_whole = current
        .as_ref()
        .map_or(Ok(()), |current| maintenance::check_complete(&history, &current.model, project));
    let rival = current.as_ref().filter(|_| is_whole.is_ok() && !args.replace).map(|current| &current.model);
    if maintenance::lies_in(&path, &history.folder) && !args.allow_shrink {
        is_whole.with_context(|| project.display(&history.folder))?;
    }
    leave_out_the_future(&mut history, args.history.now())?;
    // Under an earlier `--at`, the current model knows runs that this training must not.
    let rival =
        rival.filter(|model| model.newest_run() <= history.records.iter().map(|record| record.time).max());
    let mut current_suites =
        rival.map(|model| CurrentModel::all_in(model, &history.records, &history.spill)).unwrap_or_default();
    let compacted = history.records.iter().filter(|record| !history.loose.contains(&record.id));
    let compacted: HashMap<String, Timestamp> =
        compacted.map(|record| (record.id.clone(), record.time)).collect();
    let suites = by_suite(history.records);
    let outside = imported_trees::by_suite(tree_files, &suites)?;
    let runs_of = |(name, records)| Ok((name, Runs::new(records, &history.spill)?));
    let suites: Vec<(String, Runs<'_>)> = suites.into_iter().map(runs_of).collect::<Result<_>>()?;
    let newest = suites.iter().filter_map(|(_, runs)| Some(runs.outlines.last()?.time.as_second())).max();
    let newest = Timestamp::from_second(newest.unwrap_or(0))?;
    let horizon = project.suites.store_config.horizon(newest);

    let (mut model, mut for_misses) = (Model::default(), HashSet::new());
    for (name, mut runs) in suites {
        let expired = runs.drop_while(|run| run.time < horizon);
        // Where they stay on disk, `select` must not take them for new.
        model.ingested.extend(expired.into_iter().filter(|_| !tends_records).flat_map(|run| run.records));
        if runs.outlines.is_empty() {
            continue;
        }
        let (prior, outside) =
            (priors::unless_trained_on(prior.as_ref(), &runs.outlines), outside.get(&name));
        let winner = compare::train_and_compare(&runs, prior, outside, current_suites.remove(&name))?;
        let (runs, recall_target) = (runs.outlines, project.suites.config(&name).policy.recall_target);
        summary.suites.insert(name.clone(), SuiteSummary::new(&runs, &winner, prior, outside, recall_target));
        for_misses.extend(escapes::runs_needed(&runs, newest).flat_map(|run| run.records.clone()));
        let start = oldest_accepted_time(&winner.suite);
        for id in runs.into_iter().flat_map(|run| run.records) {
            // No job asks after such a record, so its id would only make the model grow.
            match compacted.get(&id).is_some_and(|time| *time < start) {
                true => model.ingested.add_unnamed(start),
                false => model.ingested.extend([id]),
            }
        }
        model.suites.insert(name, winner.suite);
    }
    project.ensure_data_dir(&path)?;
    let bytes = model.to_bytes()?;
    summary.bytes = bytes.len();
    summary.previous_model =
        maintenance::replace_model(&path, &bytes, current.as_ref())?.map(|path| project.display(&path));

    if tends_records {
        let previous =
            read_model(&shortlist_project::model::files::previous_model(&path), "", |_| false).ok();
        // `shortlist` cannot open an archive. It needs what either model lacks, and `misses` needs recent plans.
        let may_compact = |record: &Record| {
            !args.no_compact
                && !for_misses.contains(&record.id)
                && model.ingested.contains_id(&record.id)
                && previous.iter().all(|previous| previous.ingested.contains_id(&record.id))
        };
        maintenance::remove_drafts(&folder)?;
        summary.records = Compaction { history: &folder, horizon, may_compact: &may_compact }
            .run(history.archives)
            .context("the model is written and no record is lost, but compaction stopped")?;
    } else if !RecordFolder::new(&folder).is_empty()? {
        note!("the model lies outside the history's folder, so nothing was compacted or dropped",);
    }
    match args.format {
        Format::Json => output::print_json(&summary),
        Format::Text => output::print(&summary.to_string()),
    }
}

fn leave_out_the_future(History { folder, records, .. }: &mut History, now: Timestamp) -> Result<()> {
    let all = records.len();
    records.retain(|record| record.time.duration_since(now) <= RunLog::CLOCK_SKEW);
    ensure!(!records.is_empty(), "{}: every run is dated after {now:.0}", folder.display());
    if records.len() < all {
        let left_out = count(all - records.len(), "record");
        note!("left out {left_out} dated after {now:.0}");
    }
    Ok(())
}
