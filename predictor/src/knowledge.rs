//! The model, brought up to date with the records that came after its training.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Context;
use jiff::{SignedDuration, Timestamp};
use shortlist_datasets::{Error, Origin, Store, assemble, envelope};
use shortlist_features::Variant;
use shortlist_models::{Ledger, Model, Prior, SuiteModel};

use crate::config::{SHORTEST_HISTORY, Sharing};
use crate::console::{count, note};
use crate::situation::Situation;
use crate::{HistoryArgs, Project};

const LATEST_RUNS: u32 = 10;
/// How far back a run can still matter to a change that is under way.
pub(crate) const RECENT: SignedDuration = SignedDuration::from_hours(7 * 24);

pub struct Knowledge {
    /// Without a usable model it has no rankers, and knows only the records.
    pub suite: SuiteModel,
    /// The time of the newest run that the model was trained on, or why there is no usable model.
    pub trained_until: Result<Timestamp, String>,
    /// No model has been written yet, where one would be by default.
    pub is_untrained: bool,
    /// The first record that the model has not folded in and that cannot be read.
    pub unreadable_record: Option<String>,
    /// The history may lack what the store has.
    pub pull_failed: bool,
    variant: Option<String>,
}

impl Knowledge {
    /// Of this CI run's other jobs only failures count: a pass in one leg of a matrix must not
    /// excuse a test, or a full run, in the next.
    pub fn load(args: &HistoryArgs, project: &Project, situation: &Situation, now: Timestamp) -> Self {
        Self::of_suite(&project.suite, args, project, situation, now)
    }

    pub fn of_suite(
        suite_name: &str,
        args: &HistoryArgs,
        project: &Project,
        situation: &Situation,
        now: Timestamp,
    ) -> Self {
        let ci = &situation.ci;
        let path = project.model(args.model.as_deref());
        let shown = project.display(&path);
        let (mut model, problem) = match read_model(&path, &shown) {
            Ok(model) => {
                (model, format!("{shown} has no suite `{suite_name}`; run `shortlist-trainer train`"))
            }
            Err(problem) => (Model::default(), problem),
        };
        let newest_run = model.newest_run();
        let mut suite = model.suites.remove(suite_name).unwrap_or_default();
        let trained_until = suite.ledger.newest_run().ok_or(problem);

        // A kept workspace still has the records that training has dropped. Folded in last, they would pose as news.
        let month_before =
            suite.ledger.newest_run().and_then(|newest| newest.checked_sub(SHORTEST_HISTORY).ok());
        let dropped_until = suite.ledger.oldest_run().min(month_before).unwrap_or(Timestamp::MIN);
        let mut records = Vec::new();
        let mut unreadable_record = None;
        let mut fail = |cause: Error| {
            let is_damaged = matches!(cause, Error::Damaged { .. });
            let remedy =
                if is_damaged { "; restore it, or let `shortlist-trainer train` set it aside" } else { "" };
            unreadable_record.get_or_insert(format!("{cause}{remedy}"));
        };
        let history = project.history(args.history.as_deref());
        let mut origins = Origin::all_in(&history).map_err(&mut fail).unwrap_or_default();
        let own = situation.pull_request().map(Origin::Fork);
        origins.retain(|origin| project.suites.sharing.trusts(*origin) || Some(*origin) == own);
        let local = situation
            .on_laptop
            .then(|| (Origin::Team, Store::new(&project.local_history(args.history.as_deref()))));
        let mut stored = Vec::new();
        for (origin, store) in origins.into_iter().map(|origin| (origin, origin.store(&history))).chain(local)
        {
            stored.extend(
                store
                    .list()
                    .map_err(&mut fail)
                    .unwrap_or_default()
                    .into_iter()
                    .map(|record| (origin, record)),
            );
        }
        let at_hand: HashSet<&str> = stored.iter().map(|(_, record)| record.id.as_str()).collect();
        let is_known = |id: &str| model.folded.contains(id) || at_hand.contains(id);
        check_archives(&Store::new(&history), newest_run, is_known).unwrap_or_else(&mut fail);
        for (origin, stored) in
            stored.iter().filter(|(origin, stored)| !model.folded.contains(&origin.qualify(&stored.id)))
        {
            let Ok(mut record) = stored.read().map_err(&mut fail) else { continue };
            let is_sibling =
                ci.run.as_ref() == Some(&record.key.run) && ci.attempt.unwrap_or(1) == record.key.attempt;
            origin.vouch(&mut record);
            if record.key.suite != suite_name
                || model.folded.contains(&record.id)
                || record.time < dropped_until
            {
                continue;
            }
            record.rename_tests(&project.suites.config(suite_name).renamed);
            let is_from_future = record.time.duration_since(now) > Ledger::CLOCK_SKEW;
            if is_from_future {
                record.time = now;
            }
            records.extend(if is_sibling || is_from_future { record.only_failures() } else { Some(record) });
        }
        assemble(records).iter().for_each(|run| suite.fold(run));
        let is_untrained = args.model.is_none() && !path.exists();
        Self {
            suite,
            trained_until,
            is_untrained,
            unreadable_record,
            pull_failed: project.failed_pull_mark(args.history.as_deref()).exists(),
            variant: situation.variant.clone(),
        }
    }

    /// What this job's variant has seen, if it names one that has run before.
    pub fn variant(&self) -> Option<&Variant> {
        self.suite.state.variant(self.variant.as_ref()?)
    }

    /// The tests that a full run should hold now, with their files: those of the last full run and
    /// of the latest runs.
    pub fn recent_tests(&self, now: Timestamp) -> impl Iterator<Item = (&str, Option<&str>)> {
        let last_full_run = self.suite.ledger.last_full_run(now).map_or(u32::MAX, |run| run.step);
        self.tests_since(last_full_run.min(self.latest_runs()))
    }

    /// The tests that ran in the latest runs of this job's variant, or of any while that is new.
    pub fn active_tests(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        let variant = self.variant();
        let ran_on_variant = move |(name, _): &(&str, _)| {
            variant
                .zip(self.suite.state.id(name))
                .is_none_or(|(variant, id)| variant.ran_within(id, LATEST_RUNS))
        };
        self.tests_since(if variant.is_some() { 0 } else { self.latest_runs() }).filter(ran_on_variant)
    }

    /// How many cases the runner usually lists for this job's variant.
    pub fn usual_listing(&self) -> Option<u32> {
        self.suite.habits.get(&self.variant)?.usual_listing()
    }

    pub fn tests_since(&self, step: u32) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.suite.state.seen_since(step).map(|(name, file)| (&**name, file.map(|file| &**file)))
    }

    fn latest_runs(&self) -> u32 {
        self.suite.state.runs().saturating_sub(LATEST_RUNS)
    }
}

/// Only the trainer opens an archive, so a model that is older than a compaction has lost sight of those runs.
fn check_archives(
    store: &Store,
    newest_run: Option<Timestamp>,
    is_known: impl Fn(&str) -> bool,
) -> Result<(), Error> {
    let since = newest_run.and_then(|time| time.checked_sub(RECENT).ok()).unwrap_or_default();
    match store.archived_since(since)?.keys().filter(|id| !is_known(id)).count() {
        0 => Ok(()),
        unknown => Err(Error::file(
            &store.archive_folder(),
            format!(
                "holds {} that the model does not know; run `shortlist-trainer train`",
                count(unknown, "record")
            ),
        )),
    }
}

/// A damaged model cannot vouch for a history, and must still be replaced.
pub fn open_current_model(bytes: &[u8]) -> anyhow::Result<Option<Model>> {
    match Model::from_bytes(bytes) {
        Err(shortlist_models::Error::Stored(cause @ envelope::Error::Newer { .. })) => {
            Err(cause).context("the current model")
        }
        opened => Ok(opened
            .inspect_err(|cause| {
                note(format!("shortlist: the history cannot be checked against the current model: {cause}"))
            })
            .ok()),
    }
}

/// Fails if over one in twenty of the records that a model was trained on are not accounted for. `newest` is
/// the time of the history's newest run.
pub fn check_none_lost(
    model: &Model,
    sharing: &Sharing,
    newest: Timestamp,
    is_accounted_for: impl Fn(&str) -> bool,
) -> anyhow::Result<()> {
    let (lost, had) = (model.folded.iter().filter(|id| !is_accounted_for(id)).count(), model.folded.len());
    let dropped = (had as f64 * model.share_before(sharing.horizon(newest))) as usize;
    anyhow::ensure!(
        lost <= dropped + (had / 20).max(1),
        "the history has shrunk: it lacks {lost} of the {had} records that the current model was trained on. \
         `shortlist pull --all` takes them all; if they are gone on purpose, pass --allow-shrink"
    );
    Ok(())
}

/// Without a path, the one that is built in.
pub fn read_prior(path: Option<&Path>) -> anyhow::Result<Prior> {
    let Some(path) = path else { return Ok(Prior::built_in()?) };
    let read = || anyhow::Ok(Prior::from_bytes(&std::fs::read(path)?)?);
    read().with_context(|| path.display().to_string())
}

/// Or why there is none. `shown` is how to name its path.
pub fn read_model(path: &Path, shown: &str) -> Result<Model, String> {
    match std::fs::read(path) {
        Ok(bytes) => Model::from_bytes(&bytes).map_err(|cause| format!("{shown}: {cause}")),
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Err(format!(
            "there is no model at {shown}; `shortlist-trainer train` writes one and says what recall the history supports"
        )),
        Err(cause) => Err(format!("the model {shown} cannot be read: {cause}")),
    }
}
