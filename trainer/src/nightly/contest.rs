//! Learns a suite anew, and keeps the current trees if the new ones are clearly worse.

use std::collections::BTreeMap;

use anyhow::Result;
use shortlist_datasets::{Record, Run, runs_by_suite};
use shortlist_models::{Duel, Learned, Learner, Model, Prior, Strategy, SuiteModel, TrackRecord, Upset};

use crate::progress;

/// The suite as the current model has it, and the runs that came since.
pub struct Incumbent {
    pub suite: SuiteModel,
    pub later_runs: Vec<Run>,
}

impl Incumbent {
    /// By suite.
    pub fn all_in(model: &Model, records: &[Record]) -> BTreeMap<String, Self> {
        let later = records.iter().filter(|record| !model.folded.contains(&record.id));
        let mut later = runs_by_suite(later.cloned().collect());
        let incumbent = |(name, suite): (&String, &SuiteModel)| {
            (name.clone(), Self { suite: suite.clone(), later_runs: later.remove(name).unwrap_or_default() })
        };
        model.suites.iter().map(incumbent).collect()
    }

    pub fn brought_up_to_date(mut self) -> SuiteModel {
        self.later_runs.iter().for_each(|run| self.suite.fold(run));
        self.suite
    }
}

pub struct Winner {
    pub suite: SuiteModel,
    pub upset: Option<Upset>,
    pub duel: Option<Duel>,
    pub change_risk: Option<TrackRecord>,
}

/// Every strategy is trained and calibrated, so that they can be compared and `select` can take any.
pub fn hold(runs: &[Run], prior: Option<&Prior>, incumbent: Option<Incumbent>) -> Result<Winner> {
    let mut strategies = Strategy::usable(runs, prior.is_some());
    strategies.retain(|strategy| !strategy.follows_graph());
    let mut learner = Learner::new(&strategies, prior);
    let bar = progress::bar("training", runs.len());
    learner.walk(runs, |_, _| {
        bar.inc(1);
        None
    })?;
    let Learned { suite, upset, latest, change_risk } = learner.finish()?;
    // Trees cannot stay once the graphs that they lean on have changed.
    let incumbent = incumbent.filter(|current| {
        (current.suite.state.has_graph(), current.suite.own_graphs)
            == (suite.state.has_graph(), suite.own_graphs)
    });
    let trees = Some(Strategy::Model);
    let duel = incumbent
        .as_ref()
        .and_then(|current| latest.duel(current.suite.ranker(trees)?, suite.ranker(trees)?));
    match incumbent.filter(|_| duel.is_some_and(|duel| duel.new_is_clearly_worse)) {
        // The new calibration is of other trees' scores, so the current one is carried on instead.
        Some(current) => {
            Ok(Winner { suite: current.brought_up_to_date(), upset: None, duel, change_risk: None })
        }
        None => Ok(Winner { suite, upset, duel, change_risk }),
    }
}
