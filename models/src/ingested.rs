//! The records that a model has ingested, so that none is ingested twice.

use std::collections::BTreeSet;

use jiff::Timestamp;
use shortlist_codec::packed_map::PackedMap;

use crate::error::Result;

/// The records that a model has ingested. It has the ids of recent ones, and only counts old, compacted ones.
#[derive(Clone, Debug, Default)]
pub struct IngestedRecords {
    ids: BTreeSet<String>,
    unnamed: UnnamedRecords,
}

/// The same as [`IngestedRecords`], but it decodes only the ids near those that are looked up.
#[derive(Clone, Debug, Default)]
pub struct PackedRecords {
    /// The ids of the recent records.
    pub(crate) ids: PackedMap<()>,
    /// The other records.
    pub(crate) unnamed: UnnamedRecords,
}

/// The ingested records whose ids are not kept.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct UnnamedRecords {
    /// How many there are.
    pub count: usize,
    /// All of them are older than this.
    pub before: Option<Timestamp>,
}

impl UnnamedRecords {
    fn may_include(self, time: Timestamp) -> bool {
        self.before.is_some_and(|before| time < before)
    }
}

impl IngestedRecords {
    /// Whether this is the id of one of the recent records.
    pub fn contains_id(&self, id: &str) -> bool {
        self.ids.contains(id)
    }

    /// Whether a record was ingested. One that is as old as the unnamed ones is taken to be among them.
    pub fn covers(&self, id: &str, time: Timestamp) -> bool {
        self.unnamed.may_include(time) || self.contains_id(id)
    }

    /// The ids of the recent records, in order.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.ids.iter().map(String::as_str)
    }

    /// How many records are only counted.
    pub fn unnamed(&self) -> usize {
        self.unnamed.count
    }

    /// How many records there are in all.
    pub fn count(&self) -> usize {
        self.ids.len() + self.unnamed.count
    }

    /// Counts a record that is older than `before`, without keeping its id.
    pub fn add_unnamed(&mut self, before: Timestamp) {
        self.unnamed.count += 1;
        self.unnamed.before = self.unnamed.before.max(Some(before));
    }

    /// The same records, as a file and a job hold them.
    pub fn to_packed(&self) -> PackedRecords {
        PackedRecords { ids: self.ids.iter().map(|id| (id.clone(), ())).collect(), unnamed: self.unnamed }
    }
}

impl Extend<String> for IngestedRecords {
    fn extend<I: IntoIterator<Item = String>>(&mut self, ids: I) {
        self.ids.extend(ids);
    }
}

impl PackedRecords {
    /// As [`IngestedRecords::contains_id`]. It fails if the ids around this one cannot be decoded.
    pub fn contains_id(&self, id: &str) -> Result<bool> {
        Ok(self.ids.contains(id)?)
    }

    /// As [`IngestedRecords::covers`]. It fails if the ids around this one cannot be decoded.
    pub fn covers(&self, id: &str, time: Timestamp) -> Result<bool> {
        Ok(self.unnamed.may_include(time) || self.contains_id(id)?)
    }

    /// Decodes every id.
    pub(crate) fn unpack(&self) -> Result<IngestedRecords> {
        let ids = self.ids.names()?.into_iter().map(str::to_owned).collect();
        Ok(IngestedRecords { ids, unnamed: self.unnamed })
    }
}
