//! `shortlist refresh`: folds the latest runs into a copy of the model, so that jobs need not.

use anyhow::{Context, Result, anyhow};
use jiff::{SignedDuration, Timestamp};
use shortlist_console::note;
use shortlist_core::wording::count;
use shortlist_core::{Record, all_shards_arrived};
use shortlist_datasets::files::write_durably;
use shortlist_models::{LazyModel, Model};
use shortlist_project::ci::Environment;
use shortlist_project::config::Period;
use shortlist_project::model::files::{read_model, read_refreshed, refreshed_model, stamp_of};
use shortlist_project::model::pending::{PendingRecords, archive_problem, oldest_accepted_time};
use shortlist_project::{ChangeArgs, HistoryArgs, Project};
use shortlist_store::pull::PullScope;
use shortlist_store::{StoreArgs, push};

/// A shard that is missing for this long is taken to be cancelled.
const SHARDS_AWAITED: SignedDuration = SignedDuration::from_hours(2);

#[derive(Clone, Debug, clap::Args)]
#[group(id = "refresh")]
pub struct Args {
    /// Leave to the jobs each run that is younger than this, since more of its own may yet start
    #[arg(long, value_name = "TIME", default_value = "15m")]
    settle: Period,
    #[command(flatten)]
    store: StoreArgs,
    #[command(flatten)]
    history: HistoryArgs,
}

pub fn run(args: &Args, project: &Project, environment: &Environment) -> Result<()> {
    let client = args.store.client(project, environment, true)?;
    let path = project.model(args.history.model.as_deref());
    if let Some(client) = &client {
        push::check_may_write_model(project, environment)?;
        client.check_model_was_pushed(&path, &project.display(&path))?;
        client.pull(PullScope::ForRefreshing, &ChangeArgs::default(), &args.history, project, environment)?;
    }
    let mut model = match read_refreshed(&path, |_| true).map(|found| found.map(LazyModel::into_whole)) {
        Ok(Some(Ok(refreshed))) => refreshed,
        // Taken first, so that a model which is replaced meanwhile does not match it.
        _ => {
            let stamp = stamp_of(&path).unwrap_or_default();
            read_model(&path, &project.display(&path), |_| true)
                .map_err(|problem| anyhow!(problem))?
                .to_refresh(stamp)
        }
    };
    let (folded, left) = fold(&mut model, args, project)?;
    let (bytes, place) = (model.to_bytes()?, refreshed_model(&path));
    write_durably(&place, &bytes)?;
    let sent = client
        .map(|client| client.push_refreshed(bytes).context("the refreshed model was not sent"))
        .transpose()?;
    note!(
        "folded {} into {}{}; {left} more must settle first",
        count(folded, "run"),
        project.display(&place),
        if sent.is_some() { " and pushed it" } else { "" },
    );
    Ok(())
}

/// Says how many runs it folded in, and how many it left.
fn fold(model: &mut Model, args: &Args, project: &Project) -> Result<(usize, usize)> {
    let (history, now) = (project.history(args.history.history.as_deref()), args.history.now());
    let mut pending = PendingRecords::default();
    let files = pending.list(&history, |origin| project.suites.store_config.trusts(origin));
    let ingested = model.ingested.to_packed();
    if let Some(problem) = archive_problem(&history, model.newest_run(), &ingested, &files)? {
        return Err(problem.into());
    }
    let is_news = |head: &Record| {
        model.suites.get(&head.key.suite).is_some_and(|suite| head.time >= oldest_accepted_time(suite))
    };
    for file in files {
        pending.add(file, &ingested, is_news)?;
    }
    let (mut folded, mut left) = (0, 0);
    for (name, suite) in &mut model.suites {
        let mut runs = pending.take_runs(name);
        left += runs.extract_if(.., |jobs| !has_settled(jobs, args.settle, now)).count();
        pending.visit(&runs, project.suites.config(name), Some, |run| {
            suite.update(&run)?;
            model.ingested.extend(run.records);
            folded += 1;
            Ok(())
        })?;
    }
    pending.problem().iter().for_each(|problem| note!("jobs will run everything: {problem}"));
    Ok((folded, left))
}

/// Folded in by parts, a run would never be a full one.
fn has_settled(jobs: &[Record], settle: Period, now: Timestamp) -> bool {
    let age = jobs.iter().map(|job| now.duration_since(job.time)).min().unwrap_or_default();
    let of_variant =
        |job: &Record| Vec::from_iter(jobs.iter().filter(|other| other.key.variant == job.key.variant));
    let is_whole = || jobs.iter().all(|job| all_shards_arrived(&of_variant(job)));
    age.as_secs_f64() >= settle.0.as_secs_f64() && (age >= SHARDS_AWAITED || is_whole())
}
