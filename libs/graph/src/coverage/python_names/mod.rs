//! Finds the tests that can tell a difference in Python, also where it is outside any function's body.
//!
//! Such code runs on import, so no test is credited with its lines. The names that it binds are followed instead,
//! as in NameRTS (arXiv 2605.25356): through the statements that run on import, to those that tests ran.

mod classes;
mod edits;
mod effects;
mod known;
mod loading;
mod program;
mod taint;
mod test_names;

use std::cell::LazyCell;
use std::collections::BTreeSet;

use edits::Versions;
use loading::Loaders;
use program::{Key, Program, names_of};
use rustc_hash::{FxHashMap, FxHashSet};
use shortlist_core::paths;
use taint::{Found, Spread, Step, Taint};
use test_names::TestNames;

use super::markers::{OPENED_ONLY, SHARED, is_source_line};
use super::python_outline::names::{ModuleName, Name};
use super::python_outline::stored::{Aspect, Lookup, Meaning};
use super::stored::{CoverageTrace, Fingerprint};
use super::working_tree::WorkingTree;

/// The modules and functions that tell the version of an installed package.
const VERSION_READERS: [(&[&str], &str); 3] = [
    (&["importlib", "metadata"], "version metadata distribution distributions Distribution"),
    (&["importlib_metadata"], "version metadata distribution distributions Distribution"),
    (&["pkg_resources"], "get_distribution require working_set"),
];

/// A file that differs from a trace, in a way that names can follow.
#[derive(Clone, Copy)]
pub enum Edit<'a> {
    /// The Python file at this path, of which the trace has an outline.
    Python(&'a str),
    /// The manifest at this path, in which only the project's version differs.
    Version(&'a str),
}

/// Who can tell one [`Edit`]. What an earlier edit has led to may be left out.
pub struct Finding<'a> {
    /// The path of the edited file.
    pub path: &'a str,
    /// The indices of the tests that can tell.
    pub tests: BTreeSet<u32>,
    /// The files that the edit may affect in a way that concerns all their users.
    pub whole_files: Vec<&'a str>,
    /// Whether anything differs but comments and formatting.
    pub matters: bool,
    /// Whether a name is tainted, which the tests in [`Findings::unfollowed`] may mention.
    pub taints_names: bool,
}

/// Who can tell some edits.
#[derive(Default)]
pub struct Findings<'a> {
    /// One finding for each edit, in their order.
    pub by_edit: Vec<Finding<'a>>,
    /// The tests that ran code whose mentions are not known, such as doctests.
    pub unfollowed: BTreeSet<u32>,
}

impl CoverageTrace {
    /// Whether the trace has the names that a file defines and mentions.
    pub fn has_outline(&self, path: &str) -> bool {
        self.files.get(path).is_some_and(|file| matches!(file.fingerprint, Fingerprint::PythonWithNames(_)))
    }

    /// Finds who can tell each edit. `project_files` lists every file of the repository.
    pub fn follow_names<'a>(
        &'a self,
        edits: &[Edit<'a>],
        tree: &WorkingTree<'_>,
        project_files: &dyn Fn() -> Vec<&'a str>,
    ) -> Findings<'a> {
        if edits.is_empty() {
            return Findings::default();
        }
        let mut outlines = FxHashMap::default();
        for edit in edits {
            if let Edit::Python(path) = edit
                && let Some(python) = tree.python(path)
            {
                outlines.insert(*path, python);
            }
        }
        let program = Program::new(self, &outlines.iter().map(|(path, python)| (*path, &**python)).collect());
        let paths = Vec::from_iter(self.paths().filter(|path| self.has_outline(path)));
        let versions = program.modules.iter().enumerate().skip(paths.len());
        let versions: FxHashMap<&str, Versions> =
            versions.map(|(new, module)| (module.path, Versions { old: module.measured, new })).collect();
        let unmeasured = LazyCell::new(|| self.unmeasured_modules(&program, project_files()));
        let tests = TestNames::of(&program);
        let readers = LazyCell::new(|| readers_by_aspect(&program));

        let mut spread = Spread::new(&program, &tests);
        let mut by_edit = Vec::new();
        let mut to_load = Vec::new();
        for &edit in edits {
            let (Edit::Python(path) | Edit::Version(path)) = edit;
            let mut opening = self.files.get(path).map(|file| self.tests_on(file, OPENED_ONLY)).unwrap_or_default();
            let mut whole_files = Vec::new();
            match (edit, versions.get(path)) {
                (Edit::Version(_), _) => taint_version(&mut spread, path),
                (Edit::Python(_), Some(versions)) if !opening.contains(&SHARED) => {
                    spread.compare(*versions, &|module| unmeasured.contains(&module));
                }
                (Edit::Python(_), _) => whole_files.push(path),
            }
            let found = run(&mut spread);
            opening.extend(program.tests_in(&found.sets).into_iter().chain(found.tests));
            for (aspect, sets) in &found.if_reflecting {
                let readers = readers.get(aspect).into_iter();
                opening.extend(readers.flat_map(|readers| &program.tests_in(sets) & readers));
            }
            opening.remove(&SHARED);
            whole_files.extend(found.whole_modules.iter().map(|module| paths[*module]));
            let matters = !found.to_load.is_empty() || !whole_files.is_empty() || !opening.is_empty();
            to_load.push(BTreeSet::from_iter(found.to_load.difference(&found.whole_modules).copied()));
            by_edit.push(Finding { path, tests: opening, whole_files, matters, taints_names: found.has_taint });
        }

        let loaders = Loaders { program: &program, tests: &tests, unreliable: self.unreliable(&program, &tests, edits, &versions) };
        let mut selected: BTreeSet<u32> = by_edit.iter().flat_map(|finding| &finding.tests).copied().collect();
        for (finding, modules) in by_edit.iter_mut().zip(to_load) {
            for module in modules {
                // An edited file of tests is collected anyway, for the tests that it may have gained.
                if versions.contains_key(paths[module]) && !tests.in_module(module).is_empty() {
                    continue;
                }
                match loaders.choose(module, &selected) {
                    Some(chosen) => {
                        selected.extend(&chosen);
                        finding.tests.extend(chosen);
                    }
                    None => finding.whole_files.push(paths[module]),
                }
            }
        }
        Findings { by_edit, unfollowed: self.unfollowed(&tests) }
    }

    /// The names of the project's modules that were not loaded when the trace was measured.
    fn unmeasured_modules(&self, program: &Program<'_>, files: Vec<&str>) -> FxHashSet<ModuleName> {
        let python = files.into_iter().filter(|path| path.ends_with(".py") && !self.has(path));
        let names = python.flat_map(names_of).map(|(package, name)| package.child(name));
        names.filter(|name| program.modules_named(*name).is_empty()).collect()
    }

    /// The tests that cannot be relied on to import a module.
    fn unreliable(
        &self,
        program: &Program<'_>,
        tests: &TestNames,
        edits: &[Edit<'_>],
        versions: &FxHashMap<&str, Versions>,
    ) -> FxHashSet<u32> {
        let mut unreliable: FxHashSet<u32> = self.unsure.iter().copied().collect();
        let edited: FxHashSet<&str> = edits.iter().map(|(Edit::Python(path) | Edit::Version(path))| *path).collect();
        for (module, old) in program.modules.iter().enumerate() {
            if old.measured != module || !edited.contains(old.path) {
                continue;
            }
            let new_items = versions.get(old.path).map(|versions| &program.modules[versions.new].python.items);
            let kept: FxHashSet<u64> = new_items.into_iter().flatten().map(|item| item.identity).collect();
            let removed = old.python.items.iter().filter(|item| item.meaning == Meaning::Test && !kept.contains(&item.identity));
            let removed: FxHashSet<Name> = removed.flat_map(|item| &item.names).copied().collect();
            for global in old.python.items.iter().filter(|item| item.class.is_none()).flat_map(|item| &item.names) {
                for (test, function) in tests.under(module, *global) {
                    if removed.contains(global) || removed.contains(function) {
                        unreliable.insert(*test);
                    }
                }
            }
        }
        unreliable
    }

    fn unfollowed(&self, tests: &TestNames) -> BTreeSet<u32> {
        let mut unfollowed = BTreeSet::from_iter(tests.without_outline.iter().copied());
        for (path, file) in &self.files {
            if !self.has_outline(path) && file.lines.keys().any(|line| is_source_line(*line)) {
                unfollowed.extend(self.users_of(path));
            }
        }
        unfollowed
    }
}

/// Takes the planned steps, and all that they lead to.
fn run(spread: &mut Spread<'_, '_>) -> Found {
    while let Some(step) = spread.pop() {
        match step {
            Step::Change(place) => {
                spread.change(place);
                spread.follow_effects(place);
            }
            Step::RanOnImport(place) => {
                spread.ran_on_import(place);
                spread.follow_call(place);
            }
            Step::Item(place, taint) => spread.taint_item(place, taint),
            Step::Global(module, name, taint, exposure) => spread.taint_global(module, name, taint, exposure),
            Step::Sites(key, taint) => spread.reach_all(key, taint),
            Step::Call(place) => spread.follow_call(place),
            Step::CallMethods(name) => spread.follow_methods(name),
            Step::Inherit(base) => spread.follow_inheritance(base),
        }
    }
    std::mem::take(&mut spread.found)
}

/// Taints the ways in which code can learn the project's version: the package's metadata, and the manifest's name.
fn taint_version(spread: &mut Spread<'_, '_>, manifest: &str) {
    let mut lookups = vec![Lookup::Text(Name::of(paths::stem(manifest)))];
    for (module, functions) in VERSION_READERS {
        lookups.extend(functions.split(' ').map(|name| Lookup::From(ModuleName::of(module), Name::of(name))));
    }
    for lookup in lookups {
        spread.push(Step::Sites(Key::Anywhere(lookup), Taint::Value));
    }
}

/// The tests that ran code which reads each aspect by reflection.
fn readers_by_aspect(program: &Program<'_>) -> FxHashMap<Aspect, BTreeSet<u32>> {
    let mut sets: FxHashMap<Aspect, FxHashSet<u32>> = FxHashMap::default();
    for place in program.measured_places() {
        for code in &program.item(place).code {
            for aspect in &code.reads {
                sets.entry(*aspect).or_default().extend(program.sets_on(place.module, code.lines));
            }
        }
    }
    sets.into_iter().map(|(aspect, sets)| (aspect, program.tests_in(&sets))).collect()
}
