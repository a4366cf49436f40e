//! Training, pretraining and the replay all walk through a history with this.

use shortlist_datasets::{OwnGraphs, Run, TestResult};
use shortlist_features::View;

use crate::change_risk::Observation;
use crate::examples::Examples;
use crate::trial::{Trial, Upset};
use crate::{ChangeRisk, LatestRuns, Prior, Ranker, Result, Strategy, SuiteModel, TrackRecord, recipe};

pub struct Learner<'a> {
    model: SuiteModel,
    prior: Option<&'a Prior>,
    examples: Examples,
    trial: Trial,
    latest: LatestRuns,
    changes: Vec<Observation>,
}

pub struct Learned {
    /// For the runs to come.
    pub suite: SuiteModel,
    /// A baseline that clearly beat the first strategy, and is now the default.
    pub upset: Option<Upset>,
    pub latest: LatestRuns,
    pub change_risk: Option<TrackRecord>,
}

impl<'a> Learner<'a> {
    /// The prior must not have seen the runs to come: see [`Prior::source_of`].
    pub fn new(strategies: &[Strategy], prior: Option<&'a Prior>) -> Self {
        let rankers = strategies.iter().map(|strategy| Ranker::new(*strategy, prior)).collect();
        let model = SuiteModel { rankers, ..SuiteModel::default() };
        Self {
            model,
            prior,
            examples: Examples::new(recipe::MAX_PASSES),
            trial: Trial::default(),
            latest: LatestRuns::default(),
            changes: Vec::new(),
        }
    }

    pub fn model(&self) -> &SuiteModel {
        &self.model
    }

    /// Observes each run, with new trees at each tenth, so that every run is scored by trees that
    /// never saw it. `before` is shown each run first, and may give the part of it to observe instead.
    pub fn walk(
        &mut self,
        runs: &[Run],
        mut before: impl FnMut(&SuiteModel, &Run) -> Option<Run>,
    ) -> Result<()> {
        self.model.own_graphs = settled_graphs(runs);
        for (step, run) in runs.iter().enumerate() {
            if (1..10).any(|tenth| step == runs.len() * tenth / 10) {
                self.refit()?;
            }
            let part = before(&self.model, run);
            self.observe(part.as_ref().unwrap_or(run));
        }
        Ok(())
    }

    pub fn observe(&mut self, run: &Run) {
        let step = self.model.state.runs();
        let row = View::change_row(&self.model.state, run.into());
        let lesson = self.model.study(run, |test| self.examples.wants_pass(step, test));
        let pass_weight = self.examples.pass_weight();
        self.examples.add(&lesson);
        if let Some(retraction) = &lesson.retraction {
            self.latest.retract(retraction);
            self.changes.retain(|change| !retraction.may_cover(change.step));
        }
        self.changes.extend(lesson.calibrates.then_some(Observation {
            step,
            row,
            broke: lesson.new_failures > 0,
        }));
        if lesson.calibrates && self.model.rankers.len() > 1 {
            self.trial.add(&lesson, pass_weight, &self.model.rankers);
            self.latest.add(lesson, pass_weight);
        }
    }

    /// Fits new trees to every run observed so far.
    pub fn refit(&mut self) -> Result<()> {
        for ranker in &mut self.model.rankers {
            ranker.forest =
                recipe::fit(ranker.strategy, &self.examples, self.prior)?.or(ranker.forest.take());
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Learned> {
        self.refit()?;
        let upset = self.trial.upset(&self.model.rankers, self.model.state.runs() as usize);
        self.model.rankers.sort_by_key(|ranker| upset.is_some_and(|upset| upset.winner != ranker.strategy));
        let change_risk;
        (self.model.change_risk, change_risk) = ChangeRisk::learn(&self.changes)?.unzip();
        Ok(Learned { suite: self.model, upset, latest: self.latest, change_risk })
    }

    pub fn into_model(self) -> SuiteModel {
        self.model
    }

    pub(crate) fn into_examples(self) -> Examples {
        self.examples
    }
}

/// A graph moves the scores, so it is used only once most of the runs that set the cutoff have had it.
fn settled_graphs(runs: &[Run]) -> OwnGraphs {
    const LATEST: usize = 40;
    let latest = |only_red: bool| -> Vec<&Run> {
        let runs = runs.iter().rev().filter(|run| run.full && !run.change.is_empty());
        runs.filter(|run| !only_red || run.executed().any(TestResult::failed)).take(LATEST).collect()
    };
    // The others show whether it is still there.
    let samples = [latest(true), latest(false)];
    let is_settled = |has: fn(OwnGraphs) -> bool| {
        let in_most =
            |runs: &Vec<&Run>| 2 * runs.iter().filter(|run| has(run.own_graphs)).count() > runs.len();
        samples.iter().all(in_most)
    };
    OwnGraphs {
        dependencies: is_settled(|graphs| graphs.dependencies),
        coverage: is_settled(|graphs| graphs.coverage),
    }
}
