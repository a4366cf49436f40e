//! Scores the tests once, and makes a plan of them for any ruling.

use std::collections::HashSet;
use std::ops::Deref;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use shortlist_datasets::lists::Inventory;
use shortlist_datasets::{Change, Link, Verdict};
use shortlist_features::{Candidate, Occasion};
use shortlist_models::selection::{self, Cut, Reason, Scored};
use shortlist_models::{Assessment, RECENT_FAILURE_SCORE, RULE_SCORE, Ranker, Strategy};

use super::candidates::Candidates;
use super::ruling::Ruling;
use super::{Args, Stopwatch, first_day};
use crate::knowledge::Knowledge;
use crate::model_files::read_prior;
use crate::reach::traces::Traces;
use crate::reach::{ImportCache, Inquiry, Survey};
use crate::situation::Situation;
use crate::{Environment, Plan, Project};

/// All that a job knows before it looks at its tests.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub args: &'a Args,
    pub project: &'a Project,
    pub environment: &'a Environment,
    pub situation: &'a Situation,
    pub knowledge: &'a Knowledge,
    pub now: Timestamp,
    /// It runs the tests itself, and does not only plan.
    pub runs_tests: bool,
}

impl Setting<'_> {
    /// A flag for a recall or a budget overrides a configured strategy that takes neither.
    pub fn strategy(&self) -> Option<Strategy> {
        let has_target = !self.args.promise.is_unset() || self.args.budget.is_some();
        self.args.strategy.or(self
            .project
            .config
            .strategy
            .filter(|strategy| !(has_target && strategy.follows_graph())))
    }

    pub fn follows_graph(&self) -> bool {
        self.strategy().is_some_and(Strategy::follows_graph)
    }

    pub fn traces(&self) -> Traces<'_> {
        let Self { project, situation, now, .. } = *self;
        Traces { project, situation, history: self.args.history.history.as_deref(), now }
    }

    fn survey(&self, candidates: &Candidates) -> Result<Survey> {
        let Ok(change) = &self.situation.change else { return Ok(Survey::default()) };
        let inquiry = Inquiry {
            project: self.project,
            config: &self.project.config,
            change,
            commit: None,
            build_files: &self.args.graph,
            traces: self.traces().load(&self.knowledge.suite.state),
            has_distances: candidates.has_graph,
            takes_any: self.follows_graph(),
        };
        inquiry.survey(&candidates.tests(), &mut ImportCache::of(self.project))
    }
}

pub struct Selector<'a> {
    setting: Setting<'a>,
    pub(super) candidates: Candidates,
    pub(super) change: Change,
    pub(super) ranker: Ranker,
    pub(super) scored: Vec<Scored>,
    pub(super) assessment: Assessment,
    /// Why a graph that was asked for is not there.
    pub(super) graph_problem: Option<String>,
    risk: Option<f64>,
    /// On this variant.
    expected_seconds: Vec<Option<f32>>,
}

impl<'a> Deref for Selector<'a> {
    type Target = Setting<'a>;

    fn deref(&self) -> &Setting<'a> {
        &self.setting
    }
}

impl<'a> Selector<'a> {
    pub fn new(setting: Setting<'a>, inventory: Option<Inventory>) -> Result<Self> {
        let Setting { args, project, situation, knowledge, now, .. } = setting;
        let mut candidates = Candidates::new(inventory, knowledge, project, now);
        let graph_problem = setting
            .survey(&candidates)
            .map(|survey| candidates.survey = survey)
            .err()
            .map(|cause| format!("{cause:#}"));
        let found = situation.change.as_ref().ok();
        let change = found.map(|found| found.change.clone()).unwrap_or_default();
        let branch = situation.branch.as_deref().unwrap_or_default();
        let occasion = Occasion {
            time: now,
            branch,
            change: &change,
            has_graph: candidates.has_graph,
            own_graphs: candidates.survey.graphs,
        };
        let own_prior = args.prior.as_deref().map(|path| read_prior(Some(path))).transpose()?;
        let (assessment, ranker) = if let Some(strategy) =
            setting.strategy().filter(|strategy| strategy.follows_graph())
        {
            let assessment = match knowledge.suite.state.runs() {
                0 => first_day::assess(project, None, occasion, &candidates.tests(), &knowledge.suite.state),
                _ => knowledge.suite.assess(occasion, &candidates.tests()),
            };
            (assessment, Ranker::new(strategy, None))
        } else if knowledge.trained_until.is_ok() {
            let ranker = knowledge.suite.ranker(setting.strategy()).with_context(|| {
                format!(
                    "the model has no strategy `{}`, as its training lacked the prior or the distances for it",
                    setting.strategy().unwrap_or(Strategy::Model)
                )
            })?;
            (knowledge.suite.assess(occasion, &candidates.tests()), ranker.clone())
        } else {
            let base = found.and_then(|found| found.base.as_deref());
            let prior = own_prior.map_or_else(|| read_prior(None), Ok)?;
            let assessment =
                first_day::assess(project, base, occasion, &candidates.tests(), &knowledge.suite.state);
            (assessment, Ranker::new(Strategy::FirstDay, Some(&prior)))
        };
        let scored = selection::scored(&assessment, &ranker.scores(&assessment));
        let risk = knowledge.suite.risk_of(occasion).filter(|_| change.is_scorable());
        let expected_seconds = assessment.expected_seconds.clone();
        let mut selector = Self {
            setting,
            candidates,
            change,
            ranker,
            scored,
            assessment,
            graph_problem,
            risk,
            expected_seconds,
        };
        selector.apply_variant();
        selector.candidates.apply_must_run(&mut selector.scored, project);
        Ok(selector)
    }

    /// The scores stay those of all variants together, which the cutoff was calibrated on.
    fn apply_variant(&mut self) {
        let Setting { knowledge, situation, .. } = self.setting;
        let Some(variant) = knowledge.variant() else { return };
        let branch = situation.branch.as_deref().unwrap_or_default();
        for (((_, id), scored), seconds) in
            self.candidates.ids().zip(&mut self.scored).zip(&mut self.expected_seconds)
        {
            let Some(id) = id else { continue };
            *seconds = variant.seconds(id).or(*seconds);
            let rule = match scored.rule {
                _ if variant.is_failing(id, branch) => Some(Reason::Failing),
                // A laptop has seen few tests, and need not see the rest.
                rule if situation.on_laptop => rule,
                Some(Reason::Failing) => Some(Reason::FailingElsewhere),
                None if !variant.has_run(id) => Some(Reason::New),
                rule => rule,
            };
            let score = if rule.is_some() { RULE_SCORE } else { scored.score };
            *scored = Scored { rule, score, cost: selection::cost(*seconds) };
        }
    }

    /// With a stopwatch, a time budget is wall time.
    pub fn ruling(&self, stopwatch: Option<Stopwatch>) -> Result<Ruling> {
        let ruling = match self.reason_to_run_everything()? {
            Some(ruling) if ruling.is_periodic() => {
                Ruling { instead_of: Some(self.cut(stopwatch).into()), ..ruling }
            }
            Some(ruling) => ruling,
            None => self.cut(stopwatch),
        };
        ensure!(!(self.args.strict && ruling.is_doubt), "{} (--strict)", ruling.reason);
        Ok(ruling)
    }

    pub fn plan(&self, mut ruling: Ruling) -> Plan {
        let Some(usual) = ruling.instead_of.take() else { return self.plan_by(ruling) };
        let mut plan = self.plan_by(*usual);
        plan.rehearse(ruling.rule, &ruling.reason);
        plan.selected
            .iter_mut()
            .filter(|test| test.reason > Reason::MustRun)
            .for_each(|test| test.reason = Reason::RunAll);
        plan
    }

    fn reasons(&self, cut: Cut) -> Vec<Reason> {
        if !self.follows_graph() {
            return selection::select(&self.scored, cut, self.project.config.min_tests);
        }
        let tests = self.candidates.tests().into_iter().zip(&self.scored);
        let reason = |(reason, (test, scored)): (Reason, (Candidate<'_>, &Scored))| match reason {
            Reason::BelowCutoff => Reason::Unaffected,
            Reason::AboveCutoff if scored.score == RECENT_FAILURE_SCORE => Reason::FailedLately,
            Reason::AboveCutoff if test.link == Some(Link::Unknown) => Reason::MayBeAffected,
            Reason::AboveCutoff => Reason::Affected,
            other => other,
        };
        selection::select(&self.scored, cut, 0).into_iter().zip(tests).map(reason).collect()
    }

    fn plan_by(&self, ruling: Ruling) -> Plan {
        let mut reasons = self.reasons(ruling.cut);
        let groups = self.candidates.groups(self.project);
        let running: HashSet<usize> = groups
            .iter()
            .zip(&reasons)
            .filter_map(|(group, reason)| group.filter(|_| reason.runs()))
            .collect();
        for (group, reason) in groups.iter().zip(&mut reasons) {
            if !reason.runs() && group.is_some_and(|group| running.contains(&group)) {
                *reason = Reason::RunTogether;
            }
        }
        let Situation { branch, commit, variant, change, on_laptop, .. } = self.situation;
        let mut plan = Plan {
            format: Plan::FORMAT,
            verdict: Verdict::All,
            rule: ruling.rule.to_owned(),
            reason: ruling.reason,
            time: self.now,
            suite: self.project.suite.clone(),
            variant: if *on_laptop { self.args.change.variant.clone() } else { variant.clone() },
            shard: None,
            shards: 0,
            branch: branch.clone(),
            commit: commit.clone(),
            base: change.as_ref().ok().and_then(|found| found.base.clone()),
            strategy: self.ranker.strategy.to_string(),
            risk: self.risk,
            promises: ruling.cutoffs,
            is_rehearsal: false,
            cutoff: if let Cut::Score(cutoff) = ruling.cut { Some(cutoff) } else { None },
            has_inventory: self.candidates.has_inventory,
            has_graph: self.candidates.has_graph,
            own_graphs: self.candidates.survey.graphs,
            exact_names: self.candidates.exact_names,
            change: self.change.clone(),
            selected: Vec::new(),
            skipped: Vec::new(),
        };
        plan.set_tests(self.candidates.planned(&self.expected_seconds, &self.scored, &reasons, &groups));
        plan
    }
}
