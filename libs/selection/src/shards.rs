//! Parts a plan among shards, so that each test is the business of exactly one.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use shortlist_core::Shard;
use shortlist_models::cut;
use shortlist_models::cut::Reason;

use crate::plan::{Plan, PlannedTest};

/// What goes to a shard whole.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Piece {
    Group(usize),
    Test(String),
}

pub struct Split {
    shard: Shard,
    /// Any other piece goes where the hash of its name sends it.
    assigned: BTreeMap<Piece, u32>,
}

impl Split {
    /// For shards that each make their own plan. They may see different histories, so nothing
    /// that the history says, durations included, can decide whose a test is.
    pub fn by_name(shard: Shard) -> Self {
        Self { shard, assigned: BTreeMap::new() }
    }

    /// For shards that share a plan: longest first, each to the shard that has the least.
    pub fn by_duration(plan: &Plan, shard: Shard) -> Self {
        let mut microseconds: BTreeMap<Piece, u64> = BTreeMap::new();
        for test in &plan.selected {
            let cost = cut::cost(test.expected_seconds.map(|seconds| seconds as f32));
            *microseconds.entry(piece(test)).or_default() += (cost.min(1e6) * 1e6) as u64;
        }
        let mut pieces = Vec::from_iter(microseconds);
        pieces.sort_by_key(|(_, cost)| Reverse(*cost));
        let mut loads: BinaryHeap<_> =
            (1..=shard.count).take(pieces.len()).map(|index| Reverse((0, index))).collect();
        let assign = |(piece, cost): (Piece, u64)| {
            let Reverse((load, index)) = &mut *loads.peek_mut()?;
            *load += cost;
            Some((piece, *index))
        };
        Self { shard, assigned: pieces.into_iter().filter_map(assign).collect() }
    }

    pub fn narrow(&self, plan: &mut Plan) {
        let mut tests = plan.take_tests();
        for test in tests.iter_mut().filter(|test| self.owner(&piece(test)) != self.shard.index) {
            test.reason = Reason::OtherShard;
        }
        plan.set_tests(tests);
        plan.shard = Some(self.shard);
    }

    fn owner(&self, piece: &Piece) -> u32 {
        self.assigned.get(piece).copied().unwrap_or_else(|| {
            let hash = match piece {
                Piece::Group(number) => blake3::hash(number.to_string().as_bytes()),
                Piece::Test(name) => blake3::hash(name.as_bytes()),
            };
            let [a, b, c, d, ..] = *hash.as_bytes();
            u32::from_be_bytes([a, b, c, d]) % self.shard.count + 1
        })
    }
}

fn piece(test: &PlannedTest) -> Piece {
    test.group.map_or_else(|| Piece::Test(test.test.clone()), Piece::Group)
}
