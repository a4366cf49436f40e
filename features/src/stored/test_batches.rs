//! Stores the tests in batches, which threads convert and pack side by side.

use std::io;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use shortlist_codec::packed::Packed;
use shortlist_codec::stored::{Stores, store_entries};
use shortlist_core::Name;

use super::histories::StoredTest;
use crate::state::Map;
use crate::state::history::TestHistory;

/// Every batch but the last is written with this many tests.
const TESTS_IN_BATCH: usize = 1_024;
/// Only this many batches for each thread are unpacked at a time, so that each is still in the cache when it is moved.
const BATCHES_PER_THREAD: usize = 4;

type Batch = Vec<(Arc<str>, StoredTest)>;

/// How a file holds every test's name and history, in the order of their ids.
#[derive(Serialize, Deserialize)]
pub struct TestBatches<'a>(#[serde(borrow)] Vec<Packed<'a, Batch>>);

impl Stores<Map<Name, TestHistory>> for TestBatches<'_> {
    fn store(tests: &Map<Name, TestHistory>) -> io::Result<Self> {
        let tests = Vec::from_iter(tests);
        let batches = tests.par_chunks(TESTS_IN_BATCH);
        let packed = batches.map(|batch| Packed::new(&store_entries(batch.iter().copied())?));
        packed.collect::<io::Result<_>>().map(Self)
    }

    fn restore(self) -> io::Result<Map<Name, TestHistory>> {
        let mut tests = Map::with_capacity_and_hasher(self.0.len() * TESTS_IN_BATCH, Default::default());
        for batches in self.0.chunks(BATCHES_PER_THREAD * rayon::current_num_threads()) {
            let restored: io::Result<Vec<Vec<(Name, TestHistory)>>> =
                batches.par_iter().map(|batch| batch.unpack()?.restore()).collect();
            tests.extend(restored?.into_iter().flatten());
        }
        Ok(tests)
    }
}
