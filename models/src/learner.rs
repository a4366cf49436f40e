//! Training, pretraining and the replay all walk through a history with this.

use shortlist_datasets::Run;

use crate::examples::Examples;
use crate::trial::{Trial, Upset};
use crate::{LatestRuns, Prior, Ranker, Result, Strategy, SuiteModel, recipe};

pub struct Learner<'a> {
    model: SuiteModel,
    prior: Option<&'a Prior>,
    examples: Examples,
    trial: Trial,
    latest: LatestRuns,
}

pub struct Learned {
    /// For the runs to come.
    pub suite: SuiteModel,
    /// A baseline that clearly beat the first strategy, and is now the default.
    pub upset: Option<Upset>,
    pub latest: LatestRuns,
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
        let lesson = self.model.study(run, |test| self.examples.wants_pass(step, test));
        let pass_weight = self.examples.pass_weight();
        self.examples.add(&lesson);
        lesson.retraction.iter().for_each(|retraction| self.latest.retract(retraction));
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
        Ok(Learned { suite: self.model, upset, latest: self.latest })
    }

    pub fn into_model(self) -> SuiteModel {
        self.model
    }

    pub(crate) fn into_examples(self) -> Examples {
        self.examples
    }
}
