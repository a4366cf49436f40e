//! Whether a change edits a test. Where the test's file is unknown, this errs toward yes.

use std::cell::LazyCell;

use rustc_hash::{FxHashMap, FxHashSet};
use shortlist_core::file_kind::{Kind, kind};
use shortlist_core::{Change, paths};

#[derive(Default)]
pub struct Edits<'a> {
    by_file_name: FxHashMap<&'a str, Vec<&'a str>>,
    squashed_stems: FxHashSet<String>,
    /// pytest loads a `conftest.py` for every test below it.
    conftest_folders: Vec<&'a str>,
    go_test_folders: FxHashSet<&'a str>,
    rust_modules: FxHashSet<&'a str>,
    /// Kotlin and Scala files may hold classes of any name.
    class_folders: FxHashSet<&'a str>,
    /// Some JavaScript reporters name tests by title alone.
    has_script_test: bool,
}

impl<'a> Edits<'a> {
    pub fn new(change: &'a Change) -> Self {
        let mut edits = Self::default();
        for path in change.paths() {
            edits.by_file_name.entry(paths::file_name(path)).or_default().push(path);
            edits.squashed_stems.insert(paths::normalize_name(paths::stem(path)));
            let folder = paths::folder(path);
            match (paths::stem(path), paths::extension(path)) {
                ("conftest", "py") => edits.conftest_folders.push(folder),
                (stem, "go") if stem.ends_with("_test") => edits.go_test_folders.extend([folder]),
                ("mod", "rs") => edits.rust_modules.extend([paths::file_name(folder)]),
                ("lib" | "main", "rs") => edits.rust_modules.extend([""]),
                (module, "rs") => edits.rust_modules.extend([module]),
                (_, "kt" | "scala") if kind(path) == Kind::Test => edits.class_folders.extend([folder]),
                (_, "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx") => {
                    edits.has_script_test |= kind(path) == Kind::Test
                }
                _ => {}
            }
        }
        edits
    }

    pub fn touch(&self, test: &str, file: Option<&str>) -> bool {
        if self.by_file_name.is_empty() {
            return false;
        }
        let (scope, function) = paths::scope(test);
        if self.has_file(scope) || file.is_some_and(|file| self.has_file(file)) {
            return true;
        }
        if file.is_some() || paths::has_source_extension(scope) {
            let file = file.unwrap_or(scope);
            let is_above = |folder: &&str| {
                folder.is_empty() || file.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
            };
            return file.ends_with(".py") && self.conftest_folders.iter().any(is_above);
        }
        let class = test.rsplit(['.', '/', '\\', ':']).next().unwrap_or(test);
        self.squashed_stems.contains(&paths::normalize_name(class))
            || match test.rsplit_once('.').filter(|_| !test.contains(' ')) {
                _ if !function.is_empty() => self.has_go_package(scope) || self.has_rust_module(test),
                Some((package, _)) => self.has_class_folder(package),
                None => self.has_script_test,
            }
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
        let may_be_root = |folder: &str| folder.is_empty() || !folder.contains('/') && parts.len() <= 3;
        let names = [paths::file_name(package), parts.first().copied().unwrap_or_default()];
        self.go_test_folders
            .iter()
            .any(|folder| may_be_root(folder) || names.contains(&paths::file_name(folder)))
    }

    fn has_rust_module(&self, test: &str) -> bool {
        let in_crate_root = test.split("::").count() <= 4 && self.rust_modules.contains("");
        in_crate_root
            || test.split([':', '/']).any(|module| !module.is_empty() && self.rust_modules.contains(module))
    }
}
