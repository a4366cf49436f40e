//! Whether a change edits a test. Where the test's file is unknown, this errs toward yes.

use rustc_hash::{FxHashMap, FxHashSet};
use shortlist_datasets::{Change, paths};

#[derive(Default)]
pub struct Edits<'a> {
    by_file_name: FxHashMap<&'a str, Vec<&'a str>>,
    squashed_stems: FxHashSet<String>,
    go_test_folders: FxHashSet<&'a str>,
    rust_modules: FxHashSet<&'a str>,
}

impl<'a> Edits<'a> {
    pub fn new(change: &'a Change) -> Self {
        let mut edits = Self::default();
        for path in change.paths() {
            edits.by_file_name.entry(paths::file_name(path)).or_default().push(path);
            edits.squashed_stems.insert(squash(paths::stem(path)));
            if path.ends_with("_test.go") {
                edits.go_test_folders.insert(paths::folder(path));
            }
            match (paths::stem(path), paths::extension(path)) {
                ("mod", "rs") => edits.rust_modules.extend([paths::file_name(paths::folder(path))]),
                ("lib" | "main", "rs") => edits.rust_modules.extend([""]),
                (module, "rs") => edits.rust_modules.extend([module]),
                _ => {}
            }
        }
        edits
    }

    pub fn touch(&self, test: &str, file: Option<&str>) -> bool {
        if self.by_file_name.is_empty() {
            return false;
        }
        let (scope, function) = test.split_once("::").unwrap_or((test, ""));
        if self.has_file(scope) || file.is_some_and(|file| self.has_file(file)) {
            return true;
        }
        if file.is_some() || paths::is_test_file(scope) {
            return false;
        }
        let class = test.rsplit(['.', '/', '\\', ':']).next().unwrap_or(test);
        self.squashed_stems.contains(&squash(class))
            || !function.is_empty() && (self.has_go_package(scope) || self.has_rust_module(test))
    }

    /// A runner in a subfolder reports shorter paths than git does, and some report absolute ones.
    fn has_file(&self, file: &str) -> bool {
        let namesakes = self.by_file_name.get(paths::file_name(file));
        namesakes
            .into_iter()
            .flatten()
            .any(|path| paths::ends_with(path, file) || paths::ends_with(file, path))
    }

    fn has_go_package(&self, package: &str) -> bool {
        // A module's root package need not be named after its folder.
        let holds = |folder: &&str| {
            !folder.contains('/') && package.matches('/').count() <= 3
                || paths::file_name(folder) == paths::file_name(package)
                || folder.is_empty()
        };
        self.go_test_folders.iter().any(holds)
    }

    fn has_rust_module(&self, test: &str) -> bool {
        let in_crate_root = test.split("::").count() <= 4 && self.rust_modules.contains("");
        in_crate_root
            || test.split([':', '/']).any(|module| !module.is_empty() && self.rust_modules.contains(module))
    }
}

/// `FooTest` lives in `foo_test.cc`.
fn squash(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
