//! Learns a suite anew, and keeps the current trees if the new ones are clearly worse.

use anyhow::Result;
use shortlist_datasets::Run;
use shortlist_models::{Duel, Learned, Learner, Prior, Strategy, SuiteModel, Upset};

use crate::progress;

/// The suite as the current model has it, and the runs that came since.
pub struct Incumbent {
    pub suite: SuiteModel,
    pub later_runs: Vec<Run>,
}

pub struct Winner {
    pub suite: SuiteModel,
    pub upset: Option<Upset>,
    pub duel: Option<Duel>,
}

/// Every strategy is trained and calibrated, so that they can be compared and `select` can take any.
pub fn hold(runs: &[Run], prior: Option<&Prior>, incumbent: Option<Incumbent>) -> Result<Winner> {
    let mut learner = Learner::new(&Strategy::usable(runs, prior.is_some()), prior);
    let bar = progress::bar("training", runs.len());
    learner.walk(runs, |_, _| {
        bar.inc(1);
        None
    })?;
    let Learned { suite, upset, latest } = learner.finish()?;
    // Trees that lean on a dependency graph cannot stay once it is gone.
    let incumbent = incumbent.filter(|current| !current.suite.state.has_graph() || suite.state.has_graph());
    let trees = Some(Strategy::Model);
    let duel = incumbent.as_ref().and_then(|current| latest.duel(current.suite.ranker(trees)?, suite.ranker(trees)?));
    match incumbent.filter(|_| duel.is_some_and(|duel| duel.new_is_clearly_worse)) {
        // The new calibration is of other trees' scores, so the current one is carried on instead.
        Some(Incumbent { mut suite, later_runs }) => {
            later_runs.iter().for_each(|run| suite.fold(run));
            Ok(Winner { suite, upset: None, duel })
        }
        None => Ok(Winner { suite, upset, duel }),
    }
}
