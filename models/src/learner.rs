//! Training and the replay both walk through a history with this.

use shortlist_datasets::Run;

use crate::examples::Examples;
use crate::{Result, Strategy, SuiteModel, recipe};

/// Whether a walk through `runs` runs fits new trees before this step: it does at each tenth.
pub fn retrains_before(step: usize, runs: usize) -> bool {
    (1..10).any(|tenth| step == runs * tenth / 10)
}

pub struct Learner {
    model: SuiteModel,
    examples: Examples,
}

impl Learner {
    pub fn new(strategies: &[Strategy]) -> Self {
        Self { model: SuiteModel::new(strategies), examples: Examples::new(recipe::MAX_PASSES) }
    }

    pub fn model(&self) -> &SuiteModel {
        &self.model
    }

    pub fn observe(&mut self, run: &Run) {
        let step = self.model.state.runs();
        let lesson = self.model.study(run, |test| self.examples.wants_pass(step, test));
        self.examples.add(&lesson);
    }

    /// Fits new trees to every run observed so far.
    pub fn refit(&mut self) -> Result<()> {
        for ranker in &mut self.model.rankers {
            ranker.forest = recipe::fit(ranker.strategy, &self.examples)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<SuiteModel> {
        self.refit()?;
        Ok(self.model)
    }
}
