//! The model as one file. `docs/formats.md` describes the layout.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use shortlist_datasets::envelope::{self, Envelope};
use shortlist_features::{Feature, State, StateFormat1};

use crate::{Habits, Ledger, Ranker, Result, Roll, SuiteModel};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Model {
    pub suites: BTreeMap<String, SuiteModel>,
    /// The ids of the records that the suites have folded in.
    pub folded: BTreeSet<String>,
}

/// Postcard writes a struct as it does a tuple of its fields.
type SuiteFormat1 = (StateFormat1, Ledger, Vec<Ranker>);
type SuiteFormat2 = (State, Ledger, Vec<Ranker>, Roll, BTreeMap<Option<String>, Habits>);

impl Model {
    /// Any change to a stored type needs a new version and a migration. So does any to the features, but to add one last.
    const ENVELOPE: Envelope = Envelope { kind: "model", version: 3 };

    /// Of any suite.
    pub fn newest_run(&self) -> Option<Timestamp> {
        self.suites.values().filter_map(|suite| suite.ledger.newest_run()).max()
    }

    /// The share of its runs that are older than this.
    pub fn share_before(&self, time: Timestamp) -> f64 {
        let suites = || self.suites.values();
        let older: u32 = suites().map(|suite| suite.ledger.runs_before(time, suite.state.runs())).sum();
        f64::from(older) / f64::from(suites().map(|suite| suite.state.runs()).sum::<u32>().max(1))
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        seal(Self::ENVELOPE, self)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let from_1 = |(state, ledger, rankers): SuiteFormat1| SuiteModel {
            state: state.into(),
            ledger,
            rankers,
            ..SuiteModel::default()
        };
        let from_2 = |(state, ledger, rankers, roll, habits): SuiteFormat2| SuiteModel {
            state,
            ledger,
            rankers,
            roll,
            habits,
            ..SuiteModel::default()
        };
        Self::migrated(bytes, 1, from_1)
            .or_else(|| Self::migrated(bytes, 2, from_2))
            .unwrap_or_else(|| open(Self::ENVELOPE, bytes))
    }

    /// None for a file of another version.
    fn migrated<Old: DeserializeOwned>(
        bytes: &[u8],
        version: u32,
        migrate: impl Fn(Old) -> SuiteModel,
    ) -> Option<Result<Self>> {
        let envelope = Envelope { version, ..Self::ENVELOPE };
        bytes.starts_with(envelope.heading().as_bytes()).then(|| {
            let (suites, folded): (BTreeMap<String, Old>, _) = open(envelope, bytes)?;
            Ok(Self {
                suites: suites.into_iter().map(|(name, suite)| (name, migrate(suite))).collect(),
                folded,
            })
        })
    }
}

/// Trees know features by position, so the names are stored with them.
pub(crate) fn seal(envelope: Envelope, content: &impl Serialize) -> Result<Vec<u8>> {
    Ok(envelope.seal(&(Vec::from_iter(Feature::ALL.iter().map(|feature| feature.name())), content))?)
}

pub(crate) fn open<T: DeserializeOwned>(envelope: Envelope, bytes: &[u8]) -> Result<T> {
    let (names, content): (Vec<String>, T) = envelope.open(bytes)?;
    if !names.iter().eq(Feature::ALL.iter().map(|feature| feature.name()).take(names.len())) {
        let cause = format!("the {} was trained on other features than this Shortlist has", envelope.kind);
        return Err(envelope::Error::Unusable(cause).into());
    }
    Ok(content)
}
