//! When everything runs, whatever the scores say. `docs/selection.md` lists the rules by their codes.

use anyhow::Result;
use jiff::Timestamp;
use shortlist_core::wording::{short_commit, span};
use shortlist_core::{Change, Event, Rule, paths};
use shortlist_models::{Calibration, RecallTarget, Strategy};
use shortlist_project::config::Budget;
use shortlist_project::model::LoadedModel;
use shortlist_project::{JobContext, config, describe_calibration, is_in_data_folder};

use crate::decision::{Check, Decision};
use crate::selector::Selector;

impl Selector<'_> {
    pub fn reason_to_run_everything(&self) -> Result<Option<Decision>> {
        if let Some(request) = self.args.request(self.environment)? {
            return Ok(Some(Decision::all(Rule::Requested, request)));
        }
        Ok(if self.context.is_local { self.check_local() } else { self.check() }.err())
    }

    /// CI stands behind a laptop, so only doubts run everything there, and `run_all` where a recall is promised.
    fn check_local(&self) -> Check {
        self.check_model()?;
        let change = self.check_change()?;
        self.check_inventory()?;
        self.check_graph()?;
        if self.budget().is_some() { Ok(()) } else { self.check_run_all(change) }
    }

    /// What is asked for or protected comes first, so that it holds under `--strict` too.
    fn check(&self) -> Check {
        self.check_messages()?;
        self.check_event()?;
        if self.model.pull_failed {
            return Err(Decision::all(
                Rule::StoreUnreachable,
                "the last `shortlist pull` failed, so the history may be out of date",
            ));
        }
        let trained_until = self.check_model()?;
        let change = self.check_change()?;
        let branch = self.context.branch.as_deref().unwrap_or_default();
        self.check_inventory()?;
        self.check_graph()?;
        self.check_earlier_runs(branch)?;
        self.check_own_files(change)?;
        self.check_run_all(change)?;
        self.check_clocks(trained_until)?;
        self.check_sample(branch, change)
    }

    fn check_messages(&self) -> Check {
        // Without the change's commits, the nearest ones must do.
        let messages = match (&self.context.change, &self.project.repo) {
            (Ok(change), _) if !change.messages.is_empty() => change.messages.clone(),
            (_, Ok(repo)) => repo.head_messages(),
            _ => Vec::new(),
        };
        if messages.iter().any(|message| message.to_lowercase().contains("[shortlist all]")) {
            return Err(Decision::all(Rule::Requested, "[shortlist all] in a commit message asks for it"));
        }
        Ok(())
    }

    fn check_event(&self) -> Check {
        match (self.context.ci.event, &self.context.branch) {
            (Event::Tag, _) => Err(Decision::all(Rule::Tag, "this run is for a tag")),
            (Event::MergeQueue, _) => Err(Decision::all(Rule::MergeQueue, "this run is in a merge queue")),
            (Event::Schedule, _) => Err(Decision::all(Rule::Schedule, "this run is on a schedule")),
            (_, Some(branch)) if self.context.protected => {
                Err(Decision::all(Rule::ProtectedBranch, format!("{branch} is a protected branch")))
            }
            _ => Ok(()),
        }
    }

    /// A flag for a recall overrides a configured budget.
    pub fn budget(&self) -> Option<Budget> {
        self.args.budget.or(self
            .project
            .config
            .budget
            .filter(|_| self.args.recall_target.is_unset() && !self.follows_graph()))
    }

    pub fn recall_target(&self) -> RecallTarget {
        self.args.recall_target.or(self.project.config.recall_target)
    }

    /// The time of the model's newest record. None on the first day, when a budget needs no model.
    fn check_model(&self) -> Result<Option<Timestamp>, Decision> {
        let LoadedModel { trained_until, is_untrained, gap, suite, .. } = self.model;
        let needs_no_model =
            !self.args.strict && self.strategy().is_none_or(|wanted| wanted == Strategy::FirstDay);
        let trained_until = match trained_until {
            _ if self.follows_graph() && (*is_untrained || trained_until.is_ok()) => None,
            Ok(time) => Some(*time),
            Err(_) if *is_untrained && self.budget().is_some() && needs_no_model => None,
            Err(problem) if *is_untrained && self.budget().is_none() && suite.state.runs() == 0 => {
                let needs = describe_calibration(
                    &Calibration::default(),
                    &suite.run_log,
                    self.recall_target(),
                    self.now,
                );
                return Err(Decision::all(Rule::NoModel, format!("{problem}; {needs}")));
            }
            Err(problem) => return Err(Decision::all(Rule::NoModel, problem)),
        };
        match gap {
            Some((rule, reason)) => Err(Decision::all(rule.clone(), reason)),
            None => Ok(trained_until),
        }
    }

    fn check_change(&self) -> Result<&Change, Decision> {
        let JobContext { branch, change, commit, is_local, .. } = self.context;
        let found = change
            .as_ref()
            .map_err(|problem| Decision::all(Rule::UnknownBase, format!("the base is unknown: {problem}")))?;
        if branch.is_none() && !is_local {
            return Err(Decision::all(Rule::UnknownBranch, "the branch is unknown; pass --branch"));
        }
        let (files, most) = (found.change.files().len(), Change::MAX_SCORED_FILES);
        if files == 0 {
            let between = found.base.as_ref().zip(commit.as_ref());
            let between = between
                .map(|(base, head)| format!(" between {} and {}", short_commit(base), short_commit(head)));
            Err(Decision::all(Rule::EmptyDiff, format!("the diff{} is empty", between.unwrap_or_default())))
        } else if files > most {
            Err(Decision::all(
                Rule::LargeDiff,
                format!("the diff is too large to score: {files} files, over the limit of {most}"),
            ))
        } else if let Some(submodule) = &found.submodule {
            Err(Decision::all(
                Rule::Submodule,
                format!("the submodule {submodule} moved, and its changes cannot be seen"),
            ))
        } else {
            Ok(&found.change)
        }
    }

    fn check_earlier_runs(&self, branch: &str) -> Check {
        let (run_log, ci) = (&self.model.suite.run_log, &self.context.ci);
        let previous = ci.attempt.unwrap_or(1).saturating_sub(1);
        let run = ci.run.as_deref().map(|run| self.context.origin().qualify(run));
        // A job that only plans leaves no record of its own.
        let (job, variant) = (ci.job.as_deref().filter(|_| self.runs_tests), self.context.variant.as_deref());
        let has_own = |run: &str| {
            !self.runs_tests && variant.is_none() || self.model.suite.job_log.has(run, previous, variant, job)
        };
        if previous > 0 && !run.is_some_and(|run| run_log.has_attempt(&run, previous) && has_own(&run)) {
            let reason = format!("this is a re-attempt, and the record of attempt {previous} is missing");
            Err(Decision::all(Rule::MissingAttempt, reason))
        } else if run_log.has_hidden_failure(branch, variant) {
            let reason = format!(
                "a run on {branch} failed in a way that no test's result shows, and no full run has followed"
            );
            Err(Decision::all(Rule::HiddenFailure, reason))
        } else {
            Ok(())
        }
    }

    fn check_own_files(&self, change: &Change) -> Check {
        let is_own = |path: &&str| paths::file_name(path) == config::FILE_NAME || is_in_data_folder(path);
        let own = change.paths().into_iter().find(is_own);
        own.map_or(Ok(()), |path| {
            Err(Decision::all(Rule::OwnFiles, format!("{path} changed, which steers selection")))
        })
    }

    pub fn check_run_all(&self, change: &Change) -> Check {
        let matched = change
            .paths()
            .into_iter()
            .find(|path| self.project.path_matches(&self.project.config.run_all, path));
        matched.map_or(Ok(()), |path| {
            Err(Decision::all(Rule::RunAll, format!("{path} changed, which matches run_all")))
        })
    }

    fn check_clocks(&self, trained_until: Option<Timestamp>) -> Check {
        // In CI, no history may mean a lost one, and then nothing would ever run in full.
        if self.model.suite.state.runs() == 0 && self.context.ci.run.is_none() {
            return Ok(());
        }
        let config = &self.project.config;
        let model_age = trained_until.map_or(0.0, |time| self.now.duration_since(time).as_secs_f64());
        if model_age > config.max_model_age.as_secs_f64() {
            let reason = format!(
                "the model's newest record is {} old, past max_model_age; train again",
                span(model_age)
            );
            return Err(Decision::all(Rule::OldModel, reason));
        }
        let last = self.model.suite.run_log.last_full_run(self.now);
        self.check_full_run("", last.map(|last| (last.elapsed.as_secs(), last.runs_since)))?;
        self.check_variant_clock()
    }

    pub fn check_variant_clock(&self) -> Check {
        let Some(variant) = &self.context.variant else { return Ok(()) };
        let last = self.model.variant().and_then(|variant| variant.last_full_run());
        self.check_full_run(
            &format!(" on {variant}"),
            last.map(|(time, runs)| (self.now.as_second() - time, runs)),
        )
    }

    fn check_full_run(&self, place: &str, last: Option<(i64, usize)>) -> Check {
        let due = self.project.config.full_run_due(last);
        due.map_or(Ok(()), |cause| {
            Err(Decision::all(Rule::FullRunDue, format!("a full run is due{place}: {cause}")))
        })
    }

    fn check_sample(&self, branch: &str, change: &Change) -> Check {
        let share = self.project.config.full_run_share;
        if self.project.config.samples(branch, change) {
            let percent = (share * 1e4).round() / 100.0;
            return Err(Decision::all(
                Rule::Sampled,
                format!("this change is in the sample of {percent}% that keeps calibration honest"),
            ));
        }
        Ok(())
    }
}
