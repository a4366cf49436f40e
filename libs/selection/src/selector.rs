//! Scores the tests once, and makes a plan of them for any ruling.

use std::collections::HashSet;
use std::ops::Deref;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use shortlist_core::{Change, Reach, TestList, Verdict};
use shortlist_features::{Candidate, ChangeContext};
use shortlist_models::cut::{Cut, Reason, Scored};
use shortlist_models::{Explanation, FeatureMatrix, RECENT_FAILURE_SCORE, RULE_SCORE, Ranker, Strategy, cut};
use shortlist_project::ci::Environment;
use shortlist_project::model::LoadedModel;
use shortlist_project::model::files::read_prior;
use shortlist_project::traces::TraceFiles;
use shortlist_project::{JobContext, Project};

use crate::candidates::Candidates;
use crate::cold_start;
use crate::decision::Decision;
use crate::impact::{ImpactAnalysis, ImpactQuery, ImportCache};
use crate::plan::{Plan, PlannedTest};
use crate::select::{Args, Stopwatch};

/// All that a job knows before it looks at its tests.
#[derive(Clone, Copy)]
pub struct SelectionContext<'a> {
    pub args: &'a Args,
    pub project: &'a Project,
    pub environment: &'a Environment,
    pub context: &'a JobContext,
    pub model: &'a LoadedModel,
    pub now: Timestamp,
    /// It runs the tests itself, and does not only plan.
    pub runs_tests: bool,
}

impl SelectionContext<'_> {
    /// A flag for a recall or a budget overrides a configured strategy that takes neither.
    pub fn strategy(&self) -> Option<Strategy> {
        let has_target = !self.args.recall_target.is_unset() || self.args.budget.is_some();
        self.args.strategy.or(self
            .project
            .config
            .strategy
            .filter(|strategy| !(has_target && strategy.follows_graph())))
    }

    pub fn follows_graph(&self) -> bool {
        self.strategy().is_some_and(Strategy::follows_graph)
    }

    pub fn traces(&self) -> TraceFiles<'_> {
        let Self { project, context, now, .. } = *self;
        TraceFiles { project, context, history: self.args.history.history.as_deref(), now }
    }

    fn analysis(&self, candidates: &Candidates) -> Result<ImpactAnalysis> {
        let Ok(change) = &self.context.change else { return Ok(ImpactAnalysis::default()) };
        let query = ImpactQuery {
            project: self.project,
            config: &self.project.config,
            change,
            commit: None,
            build_files: &self.args.graph,
            traces: self.traces().load(&self.model.suite.state),
            has_distances: candidates.has_user_distances,
            allow_sparse_graph: self.follows_graph(),
        };
        query.run(&candidates.tests(), &mut ImportCache::of(self.project))
    }
}

pub struct Selector<'a> {
    setting: SelectionContext<'a>,
    pub candidates: Candidates,
    pub change: Change,
    pub ranker: Ranker,
    pub scored: Vec<Scored>,
    pub matrix: FeatureMatrix,
    /// Why a graph that was asked for is not there.
    pub graph_problem: Option<String>,
    risk: Option<f64>,
    /// On this variant.
    expected_seconds: Vec<Option<f32>>,
}

impl<'a> Deref for Selector<'a> {
    type Target = SelectionContext<'a>;

    fn deref(&self) -> &SelectionContext<'a> {
        &self.setting
    }
}

impl<'a> Selector<'a> {
    pub fn new(setting: SelectionContext<'a>, test_list: Option<TestList>) -> Result<Self> {
        let SelectionContext { args, project, context, model, now, .. } = setting;
        let mut candidates = Candidates::new(test_list, model, project, now);
        let graph_problem = setting
            .analysis(&candidates)
            .map(|analysis| candidates.analysis = analysis)
            .err()
            .map(|cause| format!("{cause:#}"));
        let found = context.change.as_ref().ok();
        let change = found.map(|found| found.change.clone()).unwrap_or_default();
        let branch = context.branch.as_deref().unwrap_or_default();
        let change_context = ChangeContext {
            time: now,
            branch,
            change: &change,
            has_user_distances: candidates.has_user_distances,
            signals: candidates.analysis.graphs,
        };
        let own_prior = args.prior.as_deref().map(|path| read_prior(Some(path))).transpose()?;
        let (matrix, ranker) = if let Some(strategy) =
            setting.strategy().filter(|strategy| strategy.follows_graph())
        {
            let matrix = match model.suite.state.runs() {
                0 => cold_start::feature_matrix(
                    project,
                    None,
                    change_context,
                    &candidates.tests(),
                    &model.suite.state,
                )?,
                _ => model.suite.feature_matrix(change_context, &candidates.tests())?,
            };
            (matrix, Ranker::new(strategy, None))
        } else if model.trained_until.is_ok() {
            let ranker = model.suite.ranker(setting.strategy()).with_context(|| {
                format!(
                    "the model has no strategy `{}`, as its training lacked the prior or the distances for it",
                    setting.strategy().unwrap_or(Strategy::Model)
                )
            })?;
            (model.suite.feature_matrix(change_context, &candidates.tests())?, ranker.clone())
        } else {
            let base = found.and_then(|found| found.base.as_deref());
            let prior = own_prior.map_or_else(|| read_prior(None), Ok)?;
            let matrix = cold_start::feature_matrix(
                project,
                base,
                change_context,
                &candidates.tests(),
                &model.suite.state,
            )?;
            (matrix, Ranker::new(Strategy::FirstDay, Some(&prior)))
        };
        let scored = cut::scored(&matrix, &ranker.scores(&matrix));
        let risk = model.suite.risk_of(change_context)?.filter(|_| change.is_scorable());
        let expected_seconds = matrix.expected_seconds.clone();
        let mut selector = Self {
            setting,
            candidates,
            change,
            ranker,
            scored,
            matrix,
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
        let SelectionContext { model, context, .. } = self.setting;
        let Some(variant) = model.variant() else { return };
        let branch = context.branch.as_deref().unwrap_or_default();
        for (((_, id), scored), seconds) in
            self.candidates.ids().zip(&mut self.scored).zip(&mut self.expected_seconds)
        {
            let Some(id) = id else { continue };
            *seconds = variant.seconds(id).or(*seconds);
            let rule = match scored.rule {
                _ if variant.is_failing(id, branch) => Some(Reason::Failing),
                // A laptop has seen few tests, and need not see the rest.
                rule if context.is_local => rule,
                Some(Reason::Failing) => Some(Reason::FailingElsewhere),
                None if !variant.has_run(id) => Some(Reason::New),
                rule => rule,
            };
            let score = if rule.is_some() { RULE_SCORE } else { scored.score };
            *scored = Scored { rule, score, cost: cut::cost(*seconds) };
        }
    }

    /// With a stopwatch, a time budget is wall time.
    pub fn decision(&self, stopwatch: Option<Stopwatch>) -> Result<Decision> {
        let decision = match self.reason_to_run_everything()? {
            Some(decision) if decision.is_periodic() => {
                Decision { instead_of: Some(self.cut(stopwatch).into()), ..decision }
            }
            Some(decision) => decision,
            None => self.cut(stopwatch),
        };
        ensure!(!(self.args.strict && decision.is_fallback), "{} (--strict)", decision.reason);
        Ok(decision)
    }

    pub fn plan(&self, mut decision: Decision) -> Plan {
        let Some(usual) = decision.instead_of.take() else { return self.plan_by(decision) };
        let mut plan = self.plan_by(*usual);
        plan.observe(decision.rule, &decision.reason);
        plan.selected
            .iter_mut()
            .filter(|test| test.reason > Reason::MustRun)
            .for_each(|test| test.reason = Reason::RunAll);
        plan
    }

    fn reasons(&self, cut: Cut) -> Vec<Reason> {
        if !self.follows_graph() {
            return cut::select(&self.scored, cut, self.project.config.min_tests);
        }
        let tests = self.candidates.tests().into_iter().zip(&self.scored);
        let reason = |(reason, (test, scored)): (Reason, (Candidate<'_>, &Scored))| match reason {
            Reason::BelowCutoff => Reason::Unaffected,
            Reason::AboveCutoff if scored.score == RECENT_FAILURE_SCORE => Reason::FailedLately,
            Reason::AboveCutoff if test.reach == Some(Reach::Unknown) => Reason::MayBeAffected,
            Reason::AboveCutoff => Reason::Affected,
            other => other,
        };
        cut::select(&self.scored, cut, 0).into_iter().zip(tests).map(reason).collect()
    }

    fn plan_by(&self, decision: Decision) -> Plan {
        let mut reasons = self.reasons(decision.cut);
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
        let JobContext { branch, commit, variant, change, is_local, .. } = self.context;
        let mut plan = Plan {
            format: Plan::FORMAT,
            verdict: Verdict::All,
            rule: decision.rule.to_owned(),
            reason: decision.reason,
            time: self.now,
            suite: self.project.suite.clone(),
            variant: if *is_local { self.args.change.variant.clone() } else { variant.clone() },
            shard: None,
            shards: 0,
            branch: branch.clone(),
            commit: commit.clone(),
            base: change.as_ref().ok().and_then(|found| found.base.clone()),
            strategy: self.ranker.strategy.to_string(),
            risk: self.risk,
            promises: decision.cutoffs,
            is_observation: false,
            cutoff: if let Cut::Score(cutoff) = decision.cut { Some(cutoff) } else { None },
            has_test_list: self.candidates.has_test_list,
            has_user_distances: self.candidates.has_user_distances,
            signals: self.candidates.analysis.graphs,
            exact_names: self.candidates.exact_names,
            change: self.change.clone(),
            selected: Vec::new(),
            skipped: Vec::new(),
        };
        plan.set_tests(self.candidates.planned(&self.expected_seconds, &self.scored, &reasons, &groups));
        plan
    }
}

impl Selector<'_> {
    /// None too where the plan is another job's, and the history no longer gives that score.
    pub fn explain(&self, planned: &PlannedTest) -> Option<Explanation> {
        let mut tests = self.candidates.tests_of(&planned.test).iter().copied();
        let index =
            tests.find(|index| self.scored[*index].score == planned.score && planned.score < RULE_SCORE)?;
        self.ranker.explain(&self.matrix, index)
    }
}
