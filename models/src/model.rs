//! A model: every suite, and the records that they were made from.

use std::collections::BTreeMap;

use jiff::Timestamp;
use shortlist_codec::envelope::Stamp;

use crate::error::Result;
use crate::ingested::{IngestedRecords, PackedRecords};
use crate::suite::SuiteModel;

/// All that a model file holds. Every part of one that was read from a file is known to decode.
#[derive(Clone, Debug)]
pub struct Model<Records = IngestedRecords> {
    /// The suites, by name.
    pub suites: BTreeMap<String, SuiteModel>,
    /// The records that the suites have ingested.
    pub ingested: Records,
    /// The model that `refresh` made this one from. A model that `train` wrote has none.
    pub(crate) base: Option<Base>,
}

/// A model as a job opens it. Its paths, branches and record ids are decoded only when they are
/// looked up, so it opens quickly, and any such lookup may find that it is damaged.
pub type LazyModel = Model<PackedRecords>;

/// The model that a refreshed one was made from.
#[derive(Clone, Debug)]
pub(crate) struct Base {
    /// The stamp of its file.
    pub stamp: Stamp,
    /// How far each of its suites had come.
    pub suites: BTreeMap<String, Training>,
}

/// How far a suite had come when it was trained.
#[derive(Clone, Copy, Debug)]
pub struct Training {
    /// When the newest run that it was trained on began.
    pub newest_run: Timestamp,
    /// How many runs it was trained on.
    pub runs: u32,
}

impl Default for Model {
    fn default() -> Self {
        Self { suites: BTreeMap::new(), ingested: IngestedRecords::default(), base: None }
    }
}

impl LazyModel {
    /// A model that has no suites, and has ingested nothing.
    pub fn empty() -> Self {
        Self { suites: BTreeMap::new(), ingested: PackedRecords::default(), base: None }
    }

    /// Makes sure that every part can be decoded.
    pub fn into_whole(self) -> Result<Model> {
        for suite in self.suites.values() {
            suite.state.check_packed_parts()?;
        }
        Ok(Model { suites: self.suites, ingested: self.ingested.unpack()?, base: self.base })
    }
}

impl<Records> Model<Records> {
    /// Notes how far training had come, before `refresh` ingests more runs. `stamp` is that of the model's file.
    pub fn to_refresh(self, stamp: Stamp) -> Self {
        let suites =
            self.suites.keys().filter_map(|name| Some((name.clone(), self.training_of(name)?))).collect();
        Self { base: Some(Base { stamp, suites }), ..self }
    }

    /// Whether `refresh` made this model from the file with this stamp.
    pub fn is_refreshed_from(&self, stamp: Stamp) -> bool {
        self.base.as_ref().is_some_and(|base| base.stamp == stamp)
    }

    /// How far a suite had come when it was trained, whatever `refresh` has added since.
    pub fn training_of(&self, suite: &str) -> Option<Training> {
        if let Some(base) = &self.base {
            return base.suites.get(suite).copied();
        }
        let SuiteModel { run_log, state, .. } = self.suites.get(suite)?;
        Some(Training { newest_run: run_log.newest_run()?, runs: state.runs() })
    }

    /// When the newest run of any suite began.
    pub fn newest_run(&self) -> Option<Timestamp> {
        self.suites.values().filter_map(|suite| suite.run_log.newest_run()).max()
    }

    /// The share of all suites' runs that began before `time`.
    pub fn share_before(&self, time: Timestamp) -> f64 {
        let runs_before = |SuiteModel { run_log, state, .. }: &SuiteModel| {
            run_log.runs_before(time, state.runs(), state.start())
        };
        let older: u32 = self.suites.values().map(runs_before).sum();
        let all: u32 = self.suites.values().map(|suite| suite.state.runs()).sum();
        f64::from(older) / f64::from(all.max(1))
    }
}
