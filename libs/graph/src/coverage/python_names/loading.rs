//! Chooses tests that show whether a module can still be imported.

use std::collections::{BTreeSet, VecDeque};

use rustc_hash::FxHashSet;
use shortlist_core::paths;

use super::program::Program;
use super::test_names::TestNames;
use crate::coverage::stored::outline::{ItemKind, Part};

/// Knows which tests would import a module even if they ran alone.
pub struct Loaders<'p, 'a> {
    /// The files of the trace.
    pub program: &'p Program<'a>,
    /// Where its tests are defined.
    pub tests: &'p TestNames,
    /// The tests that may not run or not get far, because they were removed or did not end well.
    pub unreliable: FxHashSet<u32>,
}

/// The tests to run so that a module is imported.
pub enum Choice {
    /// These, besides those that are selected already. There may be none.
    Tests(Vec<u32>),
    /// Something loaded the module, and it is not known for which tests.
    Unknown,
    /// The tests that import it are in other traces.
    Nobody,
}

impl Loaders<'_, '_> {
    /// Follows a module's importers until they are modules that tests use.
    pub fn choose(&self, module: usize, selected: &BTreeSet<u32>) -> Choice {
        let program = self.program;
        let mut groups = Vec::new();
        let mut without_tests = Choice::Nobody;
        let mut seen = FxHashSet::from_iter([module]);
        let mut pending = VecDeque::from([module]);
        while let Some(module) = pending.pop_front() {
            let users = self.users_of(module);
            if !users.is_disjoint(selected) {
                return Choice::Tests(Vec::new());
            }
            groups.push(users);
            let is_loaded_unseen = program.certain_importers(module).next().is_none();
            if is_loaded_unseen && !self.tests.holds_tests(module) && !program.is_conftest(module) {
                without_tests = Choice::Unknown;
            }
            for site in program.certain_importers(module) {
                let importer = site.place.module;
                let sets = Vec::from_iter(program.sets_on(importer, site.code.lines));
                if !sets.iter().any(|set| program.is_shared(*set)) || site.code.part == Part::Body {
                    groups.push(self.reliable_in(sets));
                } else if seen.insert(importer) {
                    pending.push_back(importer);
                }
            }
        }
        if groups.iter().any(|group| !group.is_disjoint(selected)) {
            return Choice::Tests(Vec::new());
        }
        groups.iter().find_map(BTreeSet::first).map_or(without_tests, |test| Choice::Tests(vec![*test]))
    }

    /// The tests that are defined in a module or that ran some of it.
    fn users_of(&self, module: usize) -> BTreeSet<u32> {
        let program = self.program;
        let mut modules = vec![module];
        if program.is_conftest(module) {
            let folder = paths::join(paths::folder(program.modules[module].path), "");
            modules.extend(
                (0..program.modules.len()).filter(|other| program.modules[*other].path.starts_with(&folder)),
            );
        }
        let own = modules.into_iter().flat_map(|module| self.tests.in_module(module)).copied();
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
