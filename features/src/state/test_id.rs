//! The numbers by which the state knows tests.

use std::collections::BTreeMap;

/// A test's place in the state, which changes only by a [`Renumbering`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TestId(pub(crate) u32);

impl TestId {
    /// Stands for any test that the state has forgotten.
    pub const GONE: Self = Self(u32::MAX);

    /// The test's position in anything that is listed in the order of ids.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Each test's new id, by its old one.
pub struct Renumbering(pub(crate) Vec<Option<TestId>>);

impl Renumbering {
    /// The new id of a test, or `None` if the state has forgotten it.
    pub fn of(&self, old: TestId) -> Option<TestId> {
        *self.0.get(old.index())?
    }

    /// The old id and the new id of each test that is kept.
    pub fn kept(&self) -> impl Iterator<Item = (TestId, TestId)> {
        (0..).map(TestId).zip(&self.0).filter_map(|(old, new)| Some((old, (*new)?)))
    }

    pub(crate) fn apply<V>(&self, by_test: &mut BTreeMap<TestId, V>) {
        let old = std::mem::take(by_test).into_iter();
        *by_test = old.filter_map(|(test, value)| Some((self.of(test)?, value))).collect();
    }
}
