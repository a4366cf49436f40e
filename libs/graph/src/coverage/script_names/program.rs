//! The scripts of one trace, and how they import one another.
//!
//! Imports are matched to files by their names and by the graph. Both may match too much, which only selects more.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use shortlist_core::file_kind::{Kind, kind};
use shortlist_core::paths;

use crate::coverage::markers::{IMPORTED, WHOLE, line_of_function};
use crate::coverage::script_outline::{is_script, specifiers};
use crate::coverage::stored::names::is_listed;
use crate::coverage::stored::script::{ScriptFile, Specifier, Taken};
use crate::coverage::stored::{CoverageTrace, Fingerprint};
use crate::coverage::working_tree::WorkingTree;
use crate::graph::{Graph, Node};

/// The extensions of the files, other than scripts, that are modules with imports of their own.
const COMPONENT_EXTENSIONS: &str = "vue svelte astro mdx marko gjs gts coffee";

/// A place where a script uses another module.
#[derive(Clone, Copy)]
pub enum Use {
    /// The statement at this index imports from it.
    Import(usize),
    /// The statement at this index may use any of its exports.
    InStatement(usize),
    /// The function at this index may use any of its exports.
    InFunction(usize),
}

/// The scripts as they were measured, beside the files as they are now.
pub struct Program<'a, 'w> {
    /// The trace.
    pub trace: &'a CoverageTrace,
    tree: &'w WorkingTree<'w>,
    graph: &'w Graph,
    /// The outline of each script as it was measured.
    pub scripts: FxHashMap<&'a str, &'a ScriptFile>,
    /// The places that use the module which each specifier names.
    pub uses: FxHashMap<Specifier, Vec<(&'a str, Use)>>,
    /// The tests that loaded a module whose imports are not known.
    pub unfollowed: BTreeSet<u32>,
    /// The tests that loaded a mock, or a file that sets one up.
    pub with_mocks: BTreeSet<u32>,
    /// The scripts of the repository that each specifier names.
    files_by_name: OnceCell<FxHashMap<Specifier, Vec<&'w str>>>,
    /// The files that each file depends on directly.
    dependencies: OnceCell<FxHashMap<Node, Vec<Node>>>,
}

/// Whether a file may be loaded in place of another module.
pub fn is_mock(path: &str) -> bool {
    path.split('/').any(|folder| folder == "__mocks__")
}

fn is_module(path: &str) -> bool {
    is_script(path) || is_listed(paths::extension(path), COMPONENT_EXTENSIONS)
}

impl<'a, 'w> Program<'a, 'w> {
    /// Indexes the scripts of a trace.
    pub fn new(trace: &'a CoverageTrace, tree: &'w WorkingTree<'w>, graph: &'w Graph) -> Self {
        let mut program = Self {
            trace,
            tree,
            graph,
            scripts: FxHashMap::default(),
            uses: FxHashMap::default(),
            unfollowed: BTreeSet::new(),
            with_mocks: BTreeSet::new(),
            files_by_name: OnceCell::new(),
            dependencies: OnceCell::new(),
        };
        for (path, file) in &trace.files {
            if let Some(script) = file.fingerprint.script() {
                program.add(path, script);
            } else if is_module(path) {
                program.unfollowed.extend(program.loaders(path));
            }
        }
        program
    }

    fn add(&mut self, path: &'a str, script: &'a ScriptFile) {
        self.scripts.insert(path, script);
        if script.has_mocks || is_mock(path) {
            self.with_mocks.extend(self.loaders(path));
        }
        let mut add = |module: Specifier, place| self.uses.entry(module).or_default().push((path, place));
        for (index, statement) in script.statements.iter().enumerate() {
            if let Some(import) = statement.import {
                add(import.from, Use::Import(index));
            }
            for module in &statement.code.modules {
                add(*module, Use::InStatement(index));
            }
        }
        for (index, function) in script.functions.iter().enumerate() {
            for module in &function.modules {
                add(*module, Use::InFunction(index));
            }
        }
    }

    /// Returns the fingerprint of a script as it is now, if it is there and parses.
    pub fn current(&self, path: &str) -> Option<Arc<Fingerprint>> {
        self.tree.outline(path)
    }

    /// Returns the tests that have some lines or markers of a file.
    pub fn tests_on(&self, path: &str, lines: RangeInclusive<u32>) -> BTreeSet<u32> {
        self.trace.files.get(path).map(|file| self.trace.tests_on(file, lines)).unwrap_or_default()
    }

    /// Returns the tests that loaded a file.
    pub fn loaders(&self, path: &str) -> BTreeSet<u32> {
        self.tests_on(path, WHOLE..=IMPORTED)
    }

    /// Returns the tests that are known to have run a function.
    pub fn runners(&self, path: &str, function: usize) -> BTreeSet<u32> {
        self.tests_on(path, line_of_function(function)..=line_of_function(function))
    }

    /// Returns the places in the trace's scripts that may use the module at `path`, as far as their specifiers or the
    /// graph show.
    pub fn uses_of(&self, path: &str) -> Vec<(&'a str, Use)> {
        let names = specifiers::naming(path).into_iter().chain(specifiers::naming_folders_of(path));
        let is_entry = |name: &Specifier| !self.has_own_file(*name, path);
        let mut found =
            Vec::from_iter(names.filter(is_entry).filter_map(|name| self.uses.get(&name)).flatten().copied());
        let dependents = self.dependents(path);
        for (_, uses) in self.uses.iter().filter(|(module, _)| matches!(module, Specifier::Bare(_))) {
            found.extend(
                uses.iter().filter(|(user, _)| dependents.contains(user) && !self.has_path_to(user, path)),
            );
        }
        found
    }

    /// Whether a relative specifier leads to other scripts of the trace than `path`, by their own names.
    fn has_own_file(&self, name: Specifier, path: &str) -> bool {
        let files = self.files_named(name);
        matches!(name, Specifier::Path(_))
            && !specifiers::naming(path).contains(&name)
            && files.iter().any(|file| self.trace.has(file))
    }

    /// Whether a script names a file by a relative path, which explains the graph's edge between them.
    fn has_path_to(&self, user: &str, path: &str) -> bool {
        let mut relative =
            specifiers::naming(path).into_iter().filter(|name| matches!(name, Specifier::Path(_)));
        relative.any(|name| self.uses.get(&name).into_iter().flatten().any(|(file, _)| *file == user))
    }

    /// Returns the imports of single exports from packages and aliases, any of which may stand for any file.
    pub fn bare_imports(&self) -> impl Iterator<Item = (&'a str, usize, Taken)> {
        let uses = self.uses.iter().filter(|(module, _)| matches!(module, Specifier::Bare(_)));
        uses.flat_map(|(_, uses)| uses).filter_map(|(path, place)| match place {
            Use::Import(index) => Some((*path, *index, self.scripts[path].statements[*index].import?.taken)),
            _ => None,
        })
    }

    /// Returns the scripts that a specifier in `importer` may lead to now. An installed package has none.
    pub fn files_for(&self, importer: &str, module: Specifier) -> Vec<&'w str> {
        let named = self.files_named(module);
        if !matches!(module, Specifier::Bare(_)) {
            return named.to_vec();
        }
        let dependencies = self.graph.file(importer).and_then(|node| self.dependencies().get(&node));
        let files = dependencies.into_iter().flatten().map(|node| self.graph.name(*node));
        // A package of the workspace is entered through a file with any name.
        let is_in_named_package = |file: &str| {
            specifiers::naming_folders_of(file).any(|name| name == module)
                && self.graph.script_package_of(file) != self.graph.script_package_of(importer)
        };
        files.filter(|file| is_script(file) && (named.contains(file) || is_in_named_package(file))).collect()
    }

    fn files_named(&self, module: Specifier) -> &[&'w str] {
        let index = self.files_by_name.get_or_init(|| {
            let mut index: FxHashMap<Specifier, Vec<&str>> = FxHashMap::default();
            for (_, path) in self.graph.files().filter(|(_, path)| is_script(path) && !is_test_or_types(path))
            {
                for name in specifiers::naming(path) {
                    index.entry(name).or_default().push(path);
                }
            }
            index
        });
        index.get(&module).map_or(&[], Vec::as_slice)
    }

    fn dependencies(&self) -> &FxHashMap<Node, Vec<Node>> {
        self.dependencies.get_or_init(|| {
            let mut dependencies: FxHashMap<Node, Vec<Node>> = FxHashMap::default();
            for (node, _) in self.graph.files().filter(|(_, path)| is_script(path)) {
                for dependent in self.graph.dependent_files(node) {
                    dependencies.entry(dependent).or_default().push(node);
                }
            }
            dependencies
        })
    }

    fn dependents(&self, path: &str) -> FxHashSet<&'w str> {
        let dependents =
            self.graph.file(path).map(|node| self.graph.dependent_files(node)).unwrap_or_default();
        dependents.into_iter().map(|node| self.graph.name(node)).collect()
    }

    /// Returns the tests in which an import that has not changed may lead to the file at `path`, which is new or gone.
    pub fn tests_that_may_find(&self, path: &str) -> BTreeSet<u32> {
        if is_test_or_types(path) {
            return BTreeSet::new();
        }
        let mut users: Vec<&str> = Vec::new();
        let can_be_imported = is_module(path) || paths::extension(path) == "json";
        if is_mock(path) {
            // Jest takes it for any package of its name, unasked.
            users.extend(self.scripts.keys());
        } else if can_be_imported {
            let relative =
                specifiers::naming(path).into_iter().filter(|name| matches!(name, Specifier::Path(_)));
            users.extend(relative.filter_map(|name| self.uses.get(&name)).flatten().map(|(user, _)| *user));
        }
        if kind(path) != Kind::Docs || !self.dependents(path).is_empty() {
            users.extend(
                self.scripts.iter().filter(|(_, script)| script.finds_modules).map(|(user, _)| *user),
            );
        }
        // An edited file that has gained an import is judged by its edit.
        let is_unchanged =
            |user: &&str| self.trace.hash_of(user).is_some_and(|hash| self.tree.hash(user) == Some(hash));
        users.extend(self.dependents(path).into_iter().filter(is_unchanged));
        users.into_iter().flat_map(|user| self.loaders(user)).collect()
    }
}

/// Whether a file only shares its first name with a module, as its tests, its stories and its types do.
fn is_test_or_types(path: &str) -> bool {
    paths::file_name(path).split('.').skip(1).any(|part| is_listed(part, "test spec test-d stories d"))
}
