//! Learns a suite anew, and keeps the current trees if the new ones are clearly worse.

use std::collections::BTreeMap;

use anyhow::Result;
use shortlist_core::{Record, by_suite};
use shortlist_models::{
    BaselineWin, ChampionChallenger, ImportedTrees, Learned, Learner, Model, Prior, Strategy, SuiteModel,
    TrackRecord,
};

use crate::history::runs::Runs;
use crate::history::spill::SpillFile;
use crate::progress;

/// The suite as the current model has it, and the records that came since.
pub struct CurrentModel<'a> {
    pub suite: &'a SuiteModel,
    later: Vec<Record>,
    spill: &'a SpillFile,
}

impl<'a> CurrentModel<'a> {
    /// By suite.
    pub fn all_in(model: &'a Model, records: &[Record], spill: &'a SpillFile) -> BTreeMap<String, Self> {
        let later = records.iter().filter(|record| !model.ingested.covers(&record.id, record.time));
        let mut later = by_suite(later.cloned().collect());
        let current_suite = |(name, suite): (&String, &'a SuiteModel)| {
            (name.clone(), Self { suite, later: later.remove(name).unwrap_or_default(), spill })
        };
        model.suites.iter().map(current_suite).collect()
    }

    pub fn updated(self) -> Result<SuiteModel> {
        let (mut suite, runs) = (self.suite.clone(), Runs::new(self.later, self.spill)?);
        for step in 0..runs.outlines.len() {
            suite.update(&runs.load(step)?)?;
        }
        suite.prune()?;
        Ok(suite)
    }
}

pub struct TrainedSuite {
    pub suite: SuiteModel,
    pub baseline_win: Option<BaselineWin>,
    pub comparison: Option<ChampionChallenger>,
    pub change_risk: Option<TrackRecord>,
}

/// Every strategy is trained and calibrated, so that they can be compared and `select` can take any.
pub fn train_and_compare(
    runs: &Runs<'_>,
    prior: Option<&Prior>,
    outside: Option<&ImportedTrees>,
    current_suite: Option<CurrentModel<'_>>,
) -> Result<TrainedSuite> {
    let strategies = Strategy::usable(&runs.outlines, prior.is_some());
    let mut learner = Learner::new(&strategies, prior);
    outside.into_iter().for_each(|trees| learner.take_in(trees));
    let bar = progress::bar("training", runs.outlines.len());
    learner.walk(&runs.outlines, |_, step| {
        bar.inc(1);
        runs.load(step).map(Some)
    })?;
    let Learned { suite, baseline_win, mut latest, change_risk } = learner.finish()?;
    // Trees cannot stay once the graphs that they lean on have changed.
    let current_suite = current_suite.filter(|current| {
        (current.suite.state.has_user_distances(), current.suite.signals)
            == (suite.state.has_user_distances(), suite.signals)
    });
    // Trees from outside have seen none of the latest runs, so those that the current ones have seen would be unfair.
    if let Some(current) = current_suite.as_ref().filter(|_| outside.is_some()) {
        let newest = current.suite.run_log.newest_run();
        latest.start_at(runs.outlines.partition_point(|run| Some(run.time) <= newest));
    }
    let trees = Some(Strategy::Model);
    let comparison = current_suite
        .as_ref()
        .and_then(|current| latest.comparison(current.suite.ranker(trees)?, suite.ranker(trees)?));
    match current_suite.filter(|_| comparison.is_some_and(|comparison| comparison.new_is_clearly_worse)) {
        // The new calibration is of other trees' scores, so the current one is carried on instead.
        Some(current) => {
            Ok(TrainedSuite { suite: current.updated()?, baseline_win: None, comparison, change_risk: None })
        }
        None => Ok(TrainedSuite { suite, baseline_win, comparison, change_risk }),
    }
}
