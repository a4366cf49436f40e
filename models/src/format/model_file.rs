//! The model as one file. `docs/formats.md` describes the layout.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::{ByteBuf, Bytes};
use shortlist_codec::envelope;
use shortlist_codec::envelope::{Envelope, Stamp};
use shortlist_features::Feature;

use crate::error::Result;
use crate::ingested::IngestedRecords;
use crate::suite::SuiteModel;

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub suites: BTreeMap<String, SuiteModel>,
    pub ingested: IngestedRecords,
    pub(crate) base: Option<Base>,
}

/// The model that a refreshed one was made from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Base {
    stamp: Stamp,
    suites: BTreeMap<String, Training>,
}

/// How far a suite had come when it was trained.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Training {
    pub newest_run: Timestamp,
    pub runs: u32,
}

impl Model {
    /// Any change to a stored type needs a new version and a migration. So does any to the features, but to add one last.
    pub(crate) const ENVELOPE: Envelope = Envelope { kind: "model", version: 4 };

    /// Call before folding more runs into it. `stamp` is that of its file.
    pub fn to_refresh(self, stamp: Stamp) -> Self {
        let suites =
            self.suites.keys().filter_map(|name| Some((name.clone(), self.training_of(name)?))).collect();
        Self { base: Some(Base { stamp, suites }), ..self }
    }

    pub fn is_refreshed_from(&self, stamp: Stamp) -> bool {
        self.base.as_ref().is_some_and(|base| base.stamp == stamp)
    }

    pub fn training_of(&self, suite: &str) -> Option<Training> {
        let Some(base) = &self.base else {
            let SuiteModel { run_log, state, .. } = self.suites.get(suite)?;
            return Some(Training { newest_run: run_log.newest_run()?, runs: state.runs() });
        };
        base.suites.get(suite).copied()
    }

    /// Of any suite.
    pub fn newest_run(&self) -> Option<Timestamp> {
        self.suites.values().filter_map(|suite| suite.run_log.newest_run()).max()
    }

    /// The share of its runs that are older than this.
    pub fn share_before(&self, time: Timestamp) -> f64 {
        let suites = || self.suites.values();
        let older: u32 = suites()
            .map(|suite| suite.run_log.runs_before(time, suite.state.runs(), suite.state.start()))
            .sum();
        f64::from(older) / f64::from(suites().map(|suite| suite.state.runs()).sum::<u32>().max(1))
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut suites = BTreeMap::new();
        for (name, suite) in &self.suites {
            suites.insert(name, ByteBuf::from(Self::ENVELOPE.encode(suite)?));
        }
        Ok(Self::ENVELOPE.wrap(&Self::ENVELOPE.encode(&(
            feature_names(),
            suites,
            &self.ingested,
            &self.base,
        ))?))
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::with_suites(bytes, |_| true)
    }

    /// The other suites are left out, and cost nothing but their checksum.
    pub fn with_suites(bytes: &[u8], wanted: impl Fn(&str) -> bool) -> Result<Self> {
        let (names, stored, ingested, base): (Vec<String>, BTreeMap<String, &Bytes>, _, _) =
            Self::ENVELOPE.decode(Self::ENVELOPE.body(bytes)?)?;
        check_features(Self::ENVELOPE, &names)?;
        let mut suites = BTreeMap::new();
        for (name, suite) in stored.into_iter().filter(|(name, _)| wanted(name)) {
            suites.insert(name, Self::ENVELOPE.decode(suite)?);
        }
        Ok(Self { suites, ingested, base })
    }
}

/// Trees know features by position, so the names are stored with them.
fn feature_names() -> Vec<&'static str> {
    Feature::ALL.iter().map(|feature| feature.name()).collect()
}

fn check_features(envelope: Envelope, names: &[String]) -> Result<()> {
    if !names.iter().eq(feature_names().iter().take(names.len())) {
        let cause = format!("the {} was trained on other features than this Shortlist has", envelope.kind);
        return Err(envelope::Error::Unusable(cause).into());
    }
    Ok(())
}

pub(crate) fn seal(envelope: Envelope, content: &impl Serialize) -> Result<Vec<u8>> {
    Ok(envelope.seal(&(feature_names(), content))?)
}

pub(crate) fn open<T: DeserializeOwned>(envelope: Envelope, bytes: &[u8]) -> Result<T> {
    let (names, content): (Vec<String>, T) = envelope.open(bytes)?;
    check_features(envelope, &names).map(|()| content)
}
