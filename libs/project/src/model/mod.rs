//! The model, brought up to date with the records that came after its training.

pub mod catch_up;
pub mod files;
pub mod pending;

use std::path::Path;

use catch_up::{CatchingUp, CaughtUp};
use files::{read_lazy_model, read_refreshed, refreshed_model};
use jiff::{SignedDuration, Timestamp};
use shortlist_core::Change;
use shortlist_features::Variant;
use shortlist_models::{LazyModel, SuiteModel, Training};

use crate::job_context::JobContext;
use crate::project::{HistoryArgs, Project};

const LATEST_RUNS: u32 = 10;
/// How far back a run can still matter to a change that is under way.
pub const RECENT: SignedDuration = SignedDuration::from_hours(7 * 24);

pub struct LoadedModel {
    /// Without a usable model it has no rankers, and knows only the records.
    pub suite: SuiteModel,
    /// The time of the newest run that the model was trained on, or why there is no usable model.
    pub trained_until: Result<Timestamp, String>,
    /// No model has been written yet, where one would be by default.
    pub is_untrained: bool,
    /// Why it may be wrong about the latest runs: a rule's code, and the reason.
    pub gap: Option<(&'static str, String)>,
    /// The history may lack what the store has.
    pub pull_failed: bool,
    variant: Option<String>,
}

impl LoadedModel {
    pub fn load(args: &HistoryArgs, project: &Project, context: &JobContext, now: Timestamp) -> Self {
        Self::of_suite(&project.suite, args, project, context, now)
    }

    pub fn of_suite(
        suite_name: &str,
        args: &HistoryArgs,
        project: &Project,
        context: &JobContext,
        now: Timestamp,
    ) -> Self {
        Self::caught_up(CatchingUp { suite_name, args, project, context, now, takes_newest: false })
    }

    /// A record is judged by the tests that ran lately, and for good. So of a backlog this has the newest part.
    pub fn for_recording(
        args: &HistoryArgs,
        project: &Project,
        context: &JobContext,
        now: Timestamp,
    ) -> Self {
        Self::caught_up(CatchingUp {
            suite_name: &project.suite,
            args,
            project,
            context,
            now,
            takes_newest: true,
        })
    }

    fn caught_up(catching_up: CatchingUp<'_>) -> Self {
        let CatchingUp { suite_name, args, project, context, .. } = catching_up;
        let path = project.model(args.model.as_deref());
        let (trained_until, (suite, gap)) = match Self::open_and_catch_up(&catching_up, &path) {
            Ok((Some(training), caught_up)) => (Ok(training.newest_run), caught_up),
            Ok((None, caught_up)) => {
                let shown = project.display(&path);
                (
                    Err(format!("{shown} has no suite `{suite_name}`; run `shortlist-trainer train`")),
                    caught_up,
                )
            }
            // An empty model has nothing to decode, and the problem runs everything in any case.
            Err(problem) => (Err(problem), catching_up.with(LazyModel::empty()).unwrap_or_default()),
        };
        Self {
            suite,
            trained_until,
            is_untrained: args.model.is_none() && !path.exists(),
            gap,
            pull_failed: project.failed_pull_mark(args.history.as_deref()).exists(),
            variant: context.variant.clone(),
        }
    }

    /// Fails if the model is missing, or if any part of it that this job reads cannot be decoded.
    fn open_and_catch_up(
        catching_up: &CatchingUp<'_>,
        path: &Path,
    ) -> Result<(Option<Training>, CaughtUp), String> {
        let CatchingUp { suite_name, project, context, .. } = *catching_up;
        let is_wanted = |name: &str| name == suite_name;
        let (model, path) = match read_refreshed(path, is_wanted)? {
            Some(refreshed) => (refreshed, refreshed_model(path)),
            None => (read_lazy_model(path, &project.display(path), is_wanted)?, path.to_owned()),
        };
        let damaged = |cause: shortlist_models::Error| format!("{}: {cause}", project.display(&path));
        let training = model.training_of(suite_name);
        let (suite, gap) = catching_up.with(model).map_err(damaged)?;
        // Damage must show here, where it can still run everything, and not when the change is scored.
        let unknown = Change::default();
        let change = context.change.as_ref().map_or(&unknown, |found| &found.change);
        let branch = context.branch.as_deref().unwrap_or_default();
        suite.state.unpack_for(branch, change).map_err(|cause| damaged(cause.into()))?;
        Ok((training, (suite, gap)))
    }

    /// What this job's variant has seen, if it names one that has run before.
    pub fn variant(&self) -> Option<&Variant> {
        self.suite.state.variant(self.variant.as_ref()?)
    }

    /// The tests that a full run should hold now, with their files: those of the last full run and
    /// of the latest runs.
    pub fn recent_tests(&self, now: Timestamp) -> impl Iterator<Item = (&str, Option<&str>)> {
        let last_full_run = self.suite.run_log.last_full_run(now).map_or(u32::MAX, |run| run.step);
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
        self.suite.runner_stats.get(&self.variant)?.usual_listing()
    }

    pub fn tests_since(&self, step: u32) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.suite.state.seen_since(step).map(|(name, file)| (&**name, file.map(|file| &**file)))
    }

    fn latest_runs(&self) -> u32 {
        self.suite.state.runs().saturating_sub(LATEST_RUNS)
    }
}
