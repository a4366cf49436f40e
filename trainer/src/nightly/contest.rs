//! Learns a suite anew, and keeps the current trees if the new ones are clearly worse.

use std::collections::BTreeMap;

use anyhow::Result;
use shortlist_datasets::{Record, by_suite};
use shortlist_models::{
    Duel, Learned, Learner, Model, OutsideTrees, Prior, Strategy, SuiteModel, TrackRecord, Upset,
};

use crate::progress;
use crate::runs::Runs;
use crate::shelf::Shelf;

/// The suite as the current model has it, and the records that came since.
pub struct Incumbent<'a> {
    pub suite: &'a SuiteModel,
    later: Vec<Record>,
    shelf: &'a Shelf,
}

impl<'a> Incumbent<'a> {
    /// By suite.
    pub fn all_in(model: &'a Model, records: &[Record], shelf: &'a Shelf) -> BTreeMap<String, Self> {
        let later = records.iter().filter(|record| !model.folded.holds(&record.id, record.time));
        let mut later = by_suite(later.cloned().collect());
        let incumbent = |(name, suite): (&String, &'a SuiteModel)| {
            (name.clone(), Self { suite, later: later.remove(name).unwrap_or_default(), shelf })
        };
        model.suites.iter().map(incumbent).collect()
    }

    pub fn brought_up_to_date(self) -> Result<SuiteModel> {
        let (mut suite, runs) = (self.suite.clone(), Runs::new(self.later, self.shelf)?);
        for step in 0..runs.outlines.len() {
            suite.fold(&runs.whole(step)?);
        }
        suite.forget_what_is_gone();
        Ok(suite)
    }
}

pub struct Winner {
    pub suite: SuiteModel,
    pub upset: Option<Upset>,
    pub duel: Option<Duel>,
    pub change_risk: Option<TrackRecord>,
}

/// Every strategy is trained and calibrated, so that they can be compared and `select` can take any.
pub fn hold(
    runs: &Runs<'_>,
    prior: Option<&Prior>,
    outside: Option<&OutsideTrees>,
    incumbent: Option<Incumbent<'_>>,
) -> Result<Winner> {
    let mut strategies = Strategy::usable(&runs.outlines, prior.is_some());
    strategies.retain(|strategy| !strategy.follows_graph());
    let mut learner = Learner::new(&strategies, prior);
    outside.into_iter().for_each(|trees| learner.take_in(trees));
    let bar = progress::bar("training", runs.outlines.len());
    learner.try_walk(&runs.outlines, |_, step| {
        bar.inc(1);
        runs.whole(step).map(Some)
    })?;
    let Learned { suite, upset, mut latest, change_risk } = learner.finish()?;
    // Trees cannot stay once the graphs that they lean on have changed.
    let incumbent = incumbent.filter(|current| {
        (current.suite.state.has_graph(), current.suite.own_graphs)
            == (suite.state.has_graph(), suite.own_graphs)
    });
    // Trees from outside have seen none of the latest runs, so those that the current ones have seen would be unfair.
    if let Some(current) = incumbent.as_ref().filter(|_| outside.is_some()) {
        let newest = current.suite.ledger.newest_run();
        latest.start_at(runs.outlines.partition_point(|run| Some(run.time) <= newest));
    }
    let trees = Some(Strategy::Model);
    let duel = incumbent
        .as_ref()
        .and_then(|current| latest.duel(current.suite.ranker(trees)?, suite.ranker(trees)?));
    match incumbent.filter(|_| duel.is_some_and(|duel| duel.new_is_clearly_worse)) {
        // The new calibration is of other trees' scores, so the current one is carried on instead.
        Some(current) => {
            Ok(Winner { suite: current.brought_up_to_date()?, upset: None, duel, change_risk: None })
        }
        None => Ok(Winner { suite, upset, duel, change_risk }),
    }
}
