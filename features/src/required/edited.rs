//! Whether a change edits a test. Where the test's file is unknown, this errs toward yes.

use std::cell::LazyCell;

use rustc_hash::{FxHashMap, FxHashSet};
use shortlist_core::file_kind::{Kind, kind, normalized_stem};
use shortlist_core::identity::Namespace;
use shortlist_core::{Change, TestIdentity, paths};

/// The import path of a Go module's root package has at most a host, an owner and a repository.
/// This follows Go's convention, and is not tuned.
const MAX_PARTS_OF_GO_MODULE: usize = 3;

/// The files of a change, arranged to tell quickly whether it edits a given test.
#[derive(Default)]
pub struct Edits<'a> {
    by_file_name: FxHashMap<&'a str, Vec<&'a str>>,
    normalized_stems: FxHashSet<String>,
    /// pytest loads a `conftest.py` for every test below it.
    conftest_folders: Vec<&'a str>,
    go_test_folders: FxHashSet<&'a str>,
    rust_modules: FxHashSet<&'a str>,
    /// The change has a `lib.rs` or a `main.rs`.
    has_crate_root: bool,
    /// Kotlin and Scala files may hold classes of any name.
    class_folders: FxHashSet<&'a str>,
    /// Some JavaScript reporters name tests by title alone.
    has_script_test: bool,
}

impl<'a> Edits<'a> {
    /// Looks at each path of the change once.
    pub fn new(change: &'a Change) -> Self {
        let mut edits = Self::default();
        for path in change.paths() {
            edits.add(path);
        }
        edits
    }

    fn add(&mut self, path: &'a str) {
        self.by_file_name.entry(paths::file_name(path)).or_default().push(path);
        self.normalized_stems.insert(normalized_stem(path));
        let folder = paths::folder(path);
        match (paths::stem(path), paths::extension(path)) {
            ("conftest", "py") => self.conftest_folders.push(folder),
            (stem, "go") if stem.ends_with("_test") => {
                self.go_test_folders.insert(folder);
            }
            ("lib" | "main", "rs") => self.has_crate_root = true,
            (stem, "rs") => {
                let module = if stem == "mod" { paths::file_name(folder) } else { stem };
                // A `mod.rs` in no folder is a root too.
                self.has_crate_root |= module.is_empty();
                self.rust_modules.insert(module);
            }
            (_, "kt" | "scala") if kind(path) == Kind::Test => {
                self.class_folders.insert(folder);
            }
            (_, "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx") => {
                self.has_script_test |= kind(path) == Kind::Test
            }
            _ => {}
        }
    }

    /// Whether the change edits the test, or may do so.
    pub fn include(&self, test: TestIdentity<'_>) -> bool {
        if self.by_file_name.is_empty() {
            return false;
        }
        if self.has_file(test.path_hint()) || test.stated_file().is_some_and(|file| self.has_file(file)) {
            return true;
        }
        if let Some(file) = test.file() {
            return self.has_conftest_of(file);
        }
        if self.normalized_stems.contains(&paths::normalize_name(test.class_hint())) {
            return true;
        }
        match test.namespace() {
            Some(Namespace::OfFunction(package)) => {
                self.has_go_package(package) || self.has_rust_module(test)
            }
            Some(Namespace::OfClass(package)) => self.has_class_folder(package),
            None => self.has_script_test,
        }
    }

    fn has_conftest_of(&self, file: &str) -> bool {
        let is_above = |folder: &&str| {
            folder.is_empty() || file.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
        };
        file.ends_with(".py") && self.conftest_folders.iter().any(is_above)
    }

    /// A runner in a subfolder reports shorter paths than git does, and some report absolute ones.
    fn has_file(&self, file: &str) -> bool {
        let namesakes = self.by_file_name.get(paths::file_name(file));
        namesakes
            .into_iter()
            .flatten()
            .any(|path| paths::ends_with(path, file) || paths::ends_with(file, path))
    }

    fn has_class_folder(&self, package: &str) -> bool {
        let tail = LazyCell::new(|| package.replace('.', "/"));
        self.class_folders.iter().any(|folder| paths::ends_with(folder, &tail))
    }

    fn has_go_package(&self, package: &str) -> bool {
        if self.go_test_folders.is_empty() {
            return false;
        }
        let is_version =
            |part: &&str| part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
        let parts: Vec<&str> = package.rsplit('/').skip_while(is_version).collect();
        // A module's root package need not be named after its folder.
        let may_be_root = |folder: &str| {
            folder.is_empty() || !folder.contains('/') && parts.len() <= MAX_PARTS_OF_GO_MODULE
        };
        let names = [paths::file_name(package), parts.first().copied().unwrap_or_default()];
        self.go_test_folders
            .iter()
            .any(|folder| may_be_root(folder) || names.contains(&paths::file_name(folder)))
    }

    fn has_rust_module(&self, test: TestIdentity<'_>) -> bool {
        self.has_crate_root && test.may_be_at_crate_root()
            || test.rust_module_hints().any(|module| self.rust_modules.contains(module))
    }
}
