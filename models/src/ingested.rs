//! The records that a model has folded in.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortlist_codec::packed::PackedMap;

/// It names the recent ones, and only counts those that are old and compacted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct IngestedRecords {
    ids: PackedMap<()>,
    unnamed: usize,
    unnamed_before: Option<Timestamp>,
}

impl IngestedRecords {
    pub fn contains_id(&self, id: &str) -> bool {
        self.ids.contains(id)
    }

    /// A record from before those that it names is taken to be among the counted ones.
    pub fn covers(&self, id: &str, time: Timestamp) -> bool {
        Some(time) < self.unnamed_before || self.contains_id(id)
    }

    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.ids.names()
    }

    pub fn unnamed(&self) -> usize {
        self.unnamed
    }

    pub fn count(&self) -> usize {
        self.ids().count() + self.unnamed
    }

    pub fn add_unnamed(&mut self, before: Timestamp) {
        self.unnamed += 1;
        self.unnamed_before = self.unnamed_before.max(Some(before));
    }
}

impl Extend<String> for IngestedRecords {
    fn extend<I: IntoIterator<Item = String>>(&mut self, ids: I) {
        ids.into_iter().for_each(|id| self.ids.insert(id, ()));
    }
}
