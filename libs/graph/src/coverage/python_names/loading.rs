//! Chooses tests that show whether a module can still be imported.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::program::{Place, Program};
use super::test_names::TestNames;
use crate::coverage::python_outline::stored::{ItemKind, Part};

/// Knows which tests would import a module even if they ran alone.
pub struct Loaders<'p, 'a> {
    /// The files of the trace.
    pub program: &'p Program<'a>,
    /// Where its tests are defined.
    pub tests: &'p TestNames,
    /// The tests that may not run or not get far, because they were removed or did not end well.
    pub unreliable: FxHashSet<u32>,
}

impl Loaders<'_, '_> {
    /// Returns the tests to run besides `selected` so that a module is imported, or `None` if none is known to.
    pub fn choose(&self, module: usize, selected: &BTreeSet<u32>) -> Option<Vec<u32>> {
        let program = self.program;
        let mut groups = Vec::new();
        let mut seen = FxHashSet::from_iter([module]);
        let mut pending = vec![module];
        while let Some(module) = pending.pop() {
            let users = self.users_of(module);
            if !users.is_empty() {
                groups.push(users);
                continue;
            }
            for site in program.importers(module) {
                let Place { module: importer, .. } = site.place;
                let sets = Vec::from_iter(program.sets_on(importer, site.code.lines));
                if sets.iter().any(|set| program.is_shared(*set)) && seen.insert(importer) {
                    pending.push(importer);
                } else if site.code.part == Part::Body {
                    groups.push(self.reliable_in(sets));
                }
            }
        }
        groups.retain(|group| !group.is_empty());
        if groups.iter().any(|group| !group.is_disjoint(selected)) {
            return Some(Vec::new());
        }
        // A short name such as `utils` may stand for several modules, so a second group is no waste.
        let chosen = Vec::from_iter(groups.iter().filter_map(|group| group.first().copied()).take(MAX_CHOSEN));
        if chosen.is_empty() { None } else { Some(chosen) }
    }

    /// The tests that are defined in a module or that ran some of it.
    fn users_of(&self, module: usize) -> BTreeSet<u32> {
        let own = self.tests.in_module(module).iter().copied();
        let own: BTreeSet<u32> = own.filter(|test| !self.unreliable.contains(test)).collect();
        if !own.is_empty() {
            return own;
        }
        let items = self.program.modules[module].python.items.iter();
        let code = items.filter(|item| !matches!(item.kind, ItemKind::Script)).flat_map(|item| &item.code);
        let sets = code.flat_map(|code| self.program.sets_on(module, code.lines));
        self.reliable_in(sets.chain(self.program.set_importing_by_name(module)))
    }

    fn reliable_in(&self, sets: impl IntoIterator<Item = u32>) -> BTreeSet<u32> {
        let mut tests = self.program.tests_in(&sets.into_iter().collect());
        tests.retain(|test| !self.unreliable.contains(test));
        tests
    }
}

/// How many tests are chosen at most for a module that no test uses directly.
const MAX_CHOSEN: usize = 3;
