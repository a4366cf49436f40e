//! The prior as a file: the features' names, then its trees and its sources, deflated whole.

use shortlist_codec::envelope::Envelope;
use shortlist_codec::stored::Stores;
use shortlist_codec::stored_struct;

use super::feature_names::{check_feature_names, feature_names};
use super::stored::trees::StoredEnsemble;
use crate::error::Result;
use crate::prior::{Prior, Source};

const FORMAT_1: Envelope = Envelope { kind: "prior", version: 1 };

stored_struct! {
    struct StoredPrior for Prior {
        ensemble: StoredEnsemble,
        first_day: StoredEnsemble,
        sources: Vec<StoredSource>,
    }
}

stored_struct! {
    struct StoredSource for Source {
        name: String,
        runs: usize,
        fingerprints: Vec<u64>,
    }
}

impl Prior {
    /// The prior that is compiled into the programs. `docs/model.md` says how it is made.
    pub fn built_in() -> Result<Self> {
        Self::from_bytes(include_bytes!("../../prior.bin"))
    }

    /// The bytes of its file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let stored = StoredPrior::store(self).map_err(|cause| FORMAT_1.damaged(cause))?;
        Ok(FORMAT_1.seal(&(feature_names(), stored))?)
    }

    /// Opens a prior's file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (features, stored): (Vec<String>, StoredPrior) = FORMAT_1.open(bytes)?;
        check_feature_names(FORMAT_1, &features)?;
        Ok(stored.restore().map_err(|cause| FORMAT_1.damaged(cause))?)
    }
}
