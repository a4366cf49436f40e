//! Stores the tests in batches, which threads pack and unpack side by side.

use rayon::prelude::*;
use serde::de::Error as _;
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_bytes::{ByteBuf, Bytes};
use shortlist_codec::packed::{pack, unpack};
use shortlist_core::Name;

use super::Map;
use super::history::TestHistory;

const TESTS_IN_BATCH: usize = 1_024;

pub fn serialize<S: Serializer>(tests: &Map<Name, TestHistory>, serializer: S) -> Result<S::Ok, S::Error> {
    let tests = Vec::from_iter(tests);
    let batches = tests.par_chunks(TESTS_IN_BATCH).map(|batch| pack(batch).map(ByteBuf::from));
    batches.collect::<Result<Vec<_>, _>>().map_err(S::Error::custom)?.serialize(serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Map<Name, TestHistory>, D::Error> {
    let batches = Vec::<&Bytes>::deserialize(deserializer)?;
    let mut tests = Map::with_capacity_and_hasher(batches.len() * TESTS_IN_BATCH, Default::default());
    // A few at a time, so that each is still in the cache when it moves.
    for some in batches.chunks(4 * rayon::current_num_threads()) {
        let unpacked: Result<Vec<Vec<(Name, TestHistory)>>, _> =
            some.par_iter().map(|batch| unpack(batch)).collect();
        tests.extend(unpacked.map_err(D::Error::custom)?.into_iter().flatten());
    }
    Ok(tests)
}
