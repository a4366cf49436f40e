//! Opens the models of earlier releases.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use shortlist_datasets::OwnGraphs;
use shortlist_datasets::envelope::Envelope;
use shortlist_features::{OldState, StateFormat1};

use crate::model_file::open;
use crate::{ChangeRisk, Habits, Ledger, Model, Passes, Ranker, Result, Roll, SuiteModel};

/// Postcard writes a struct as it does a tuple of its fields.
type Suite1 = (StateFormat1, Ledger, Vec<Ranker>);
type Suite2 = (OldState, Ledger, Vec<Ranker>, Roll, BTreeMap<Option<String>, Habits>);
type Suite3 = (Suite2, OwnGraphs, Option<ChangeRisk>, Passes);

fn from_1((state, ledger, rankers): Suite1) -> SuiteModel {
    SuiteModel { state: state.into(), ledger, rankers, ..SuiteModel::default() }
}

fn from_2((state, ledger, rankers, roll, habits): Suite2) -> SuiteModel {
    SuiteModel { state: state.into(), ledger, rankers, roll, habits, ..SuiteModel::default() }
}

fn from_3((earlier, own_graphs, change_risk, passes): Suite3) -> SuiteModel {
    SuiteModel { own_graphs, change_risk, passes, ..from_2(earlier) }
}

/// None for a file of any other format.
pub fn migrated(bytes: &[u8]) -> Option<Result<Model>> {
    of_format(bytes, 1, from_1)
        .or_else(|| of_format(bytes, 2, from_2))
        .or_else(|| of_format(bytes, 3, from_3))
}

fn of_format<Old: DeserializeOwned>(
    bytes: &[u8],
    version: u32,
    migrate: fn(Old) -> SuiteModel,
) -> Option<Result<Model>> {
    let envelope = Envelope { version, ..Model::ENVELOPE };
    bytes.starts_with(envelope.heading().as_bytes()).then(|| {
        let (suites, ids): (BTreeMap<String, Old>, Vec<String>) = open(envelope, bytes)?;
        let suites = suites.into_iter().map(|(name, suite)| (name, migrate(suite))).collect();
        let mut model = Model { suites, ..Model::default() };
        model.folded.extend(ids);
        Ok(model)
    })
}
