//! From the names in an inventory to the names that reports gave the same tests.

use std::cell::OnceCell;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use shortlist_core::{Unit, paths, without_parameters};

use crate::project::Project;

pub struct Matcher<'a> {
    project: &'a Project,
    names: FxHashSet<&'a str>,
    files: Vec<(&'a str, &'a str)>,
    by_file: OnceCell<FxHashMap<&'a str, Vec<&'a str>>>,
    /// The names to match are the history's own already.
    is_exact: bool,
}

impl<'a> Matcher<'a> {
    pub fn new(
        project: &'a Project,
        known: impl Iterator<Item = (&'a str, Option<&'a str>)>,
        is_exact: bool,
    ) -> Self {
        let mut matcher = Self {
            project,
            names: FxHashSet::with_capacity_and_hasher(
                if is_exact { 0 } else { known.size_hint().0 },
                FxBuildHasher,
            ),
            files: Vec::new(),
            by_file: OnceCell::new(),
            is_exact,
        };
        for (name, file) in known.filter(|_| !is_exact) {
            if let (true, Some(file)) = (matcher.names.insert(name), file) {
                matcher.files.push((file, name));
            }
        }
        matcher
    }

    /// The tests that a listed name stands for. A file may hold several, and an unknown name
    /// stands for the one that a report would call it.
    pub fn tests_of(&self, listed: &str) -> Vec<String> {
        if self.is_exact || self.names.contains(listed) {
            return vec![listed.to_owned()];
        }
        // Bazel's reports lie in a folder that is named for the target.
        if let Some((package, target)) = listed.strip_prefix("//").and_then(|label| label.split_once(':')) {
            return vec![format!("{package}/{target}").trim_start_matches('/').to_owned()];
        }
        let scope = paths::scope(listed).0;
        let names_pytest_function =
            scope != listed && (scope.ends_with(".py") || paths::is_doctest_file(scope));
        if names_pytest_function && self.project.config.unit == Unit::Function {
            return vec![without_parameters(listed).to_owned()];
        }
        if !paths::has_source_extension(scope) {
            // Go and nextest list a function after a space, and Java nests classes with `$`.
            let function = listed.replacen(' ', "::", 1);
            let outer = listed.split('$').next().unwrap_or(listed);
            // pytest's doctests live in files of any kind.
            let document = if paths::is_doctest_file(scope) { scope } else { listed };
            let known = [function.as_str(), outer].into_iter().find(|name| self.names.contains(name));
            return vec![known.unwrap_or(document).to_owned()];
        }
        let file = paths::normalize(scope, self.project.repo_root());
        if self.names.contains(file.as_str()) {
            return vec![file];
        }
        let in_file = [self.project.path_from_top(scope), file.clone()]
            .into_iter()
            .find_map(|path| self.by_file().get(path.as_str()));
        if let Some(tests) = in_file {
            return tests.iter().map(|test| (*test).to_owned()).collect();
        }
        vec![self.class_in(&file).unwrap_or(file)]
    }

    fn by_file(&self) -> &FxHashMap<&'a str, Vec<&'a str>> {
        self.by_file.get_or_init(|| {
            let mut by_file: FxHashMap<_, Vec<_>> = FxHashMap::default();
            self.files.iter().for_each(|(file, name)| by_file.entry(*file).or_default().push(*name));
            by_file
        })
    }

    /// `com.example.FooTest` for `src/test/java/com/example/FooTest.java`.
    fn class_in(&self, file: &str) -> Option<String> {
        let dotted = file.rsplit_once('.')?.0.replace('/', ".");
        let tails = dotted.match_indices('.').map(|(dot, _)| &dotted[dot + 1..]);
        std::iter::once(dotted.as_str())
            .chain(tails)
            .find(|class| class.contains('.') && self.names.contains(class))
            .map(str::to_owned)
    }
}
