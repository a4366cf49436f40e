//! From the names in a test list to the names that reports gave the same tests.

use std::cell::OnceCell;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use shortlist_core::identity::{ListedName, class_named_after};
use shortlist_core::paths;

use crate::project::Project;

/// Finds the stored names of the tests that a listed name stands for.
pub struct Matcher<'a> {
    project: &'a Project,
    /// `None` if the listed names are the stored ones already.
    known: Option<KnownTests<'a>>,
}

struct KnownTests<'a> {
    names: FxHashSet<&'a str>,
    /// The file and the name of each test that has a file.
    files: Vec<(&'a str, &'a str)>,
    /// Made from `files` on first use, since most lists never need it.
    by_file: OnceCell<FxHashMap<&'a str, Vec<&'a str>>>,
}

impl<'a> Matcher<'a> {
    /// A matcher for names that may be spelled in any way. `known` has each stored name, with its file.
    pub fn among(project: &'a Project, known: impl Iterator<Item = (&'a str, Option<&'a str>)>) -> Self {
        Self { project, known: Some(KnownTests::new(known)) }
    }

    /// A matcher for the names of one test list or plan. If that has `exact_names`, each stands for itself.
    pub fn new(
        project: &'a Project,
        known: impl Iterator<Item = (&'a str, Option<&'a str>)>,
        exact_names: bool,
    ) -> Self {
        if exact_names { Self { project, known: None } } else { Self::among(project, known) }
    }

    /// The tests that a listed name stands for. A file may hold several, and an unknown name
    /// stands for the one that a report would call it.
    pub fn tests_of(&self, listed: &str) -> Vec<String> {
        let Some(known) = &self.known else { return vec![listed.to_owned()] };
        if let Some(file) = self.in_this_checkout(listed)
            && (known.has(&file) || !known.has(listed))
        {
            return self.tests_in_file(&file, known);
        }
        if known.has(listed) {
            return vec![listed.to_owned()];
        }
        match ListedName::parse(listed, self.project.config.unit) {
            ListedName::Test(name) => vec![name],
            ListedName::File(path) => self.tests_in_file(path, known),
            ListedName::Ambiguous { function, outer_class, otherwise } => {
                let found = [function.as_str(), outer_class].into_iter().find(|name| known.has(name));
                vec![found.unwrap_or(otherwise).to_owned()]
            }
        }
    }

    /// The path from the repository's root of a source file that is listed under another checkout's folder.
    fn in_this_checkout(&self, listed: &str) -> Option<String> {
        if !paths::is_absolute(listed) || !paths::has_source_extension(listed) {
            return None;
        }
        let root = self.project.repo_root();
        let path = paths::normalize(listed, root);
        if !paths::is_absolute(&path) {
            return None;
        }
        paths::tails(&path).find(|tail| root.join(tail).is_file()).map(str::to_owned)
    }

    fn tests_in_file(&self, path: &str, known: &KnownTests<'_>) -> Vec<String> {
        let file = paths::normalize(path, self.project.repo_root());
        if known.has(&file) {
            return vec![file];
        }
        // The path may start at the runner's folder, or at the repository's root.
        if let Some(tests) =
            known.in_file(&self.project.path_from_repo_root(path)).or_else(|| known.in_file(&file))
        {
            return tests.iter().map(|test| (*test).to_owned()).collect();
        }
        vec![class_named_after(&file, |class| known.has(class)).unwrap_or(file)]
    }
}

impl<'a> KnownTests<'a> {
    /// Of a test that comes twice, the first file counts.
    fn new(tests: impl Iterator<Item = (&'a str, Option<&'a str>)>) -> Self {
        let mut names = FxHashSet::with_capacity_and_hasher(tests.size_hint().0, FxBuildHasher);
        let mut files = Vec::new();
        for (name, file) in tests {
            let is_new = names.insert(name);
            if is_new && let Some(file) = file {
                files.push((file, name));
            }
        }
        Self { names, files, by_file: OnceCell::new() }
    }

    fn has(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    fn in_file(&self, file: &str) -> Option<&[&'a str]> {
        let by_file = self.by_file.get_or_init(|| {
            let mut by_file: FxHashMap<_, Vec<_>> = FxHashMap::default();
            for (file, name) in &self.files {
                by_file.entry(*file).or_default().push(*name);
            }
            by_file
        });
        by_file.get(file).map(Vec::as_slice)
    }
}

#[cfg(test)]
mod tests {
    use shortlist_core::Unit;

    use super::*;

    const KNOWN: [(&str, Option<&str>); 5] = [
        ("tests/test_a.py", None),
        ("com.shop.CartTest", None),
        ("example.org/cart::TestAdd", None),
        ("Sums", Some("math_test.cc")),
        ("Products", Some("math_test.cc")),
    ];

    fn project(unit: Unit) -> Project {
        let folder = tempfile::tempdir().unwrap();
        let mut project = Project::around(folder.path().to_owned(), crate::DataPaths::default()).unwrap();
        project.config.unit = unit;
        project
    }

    #[test]
    fn each_spelling_finds_its_stored_names() {
        let project = project(Unit::File);
        let matcher = Matcher::among(&project, KNOWN.into_iter());
        for (listed, stored) in [
            ("./tests/test_a.py::test_b[1]", &["tests/test_a.py"][..]),
            ("tests/test_new.py::test_b", &["tests/test_new.py"]),
            ("README.md::README.md", &["README.md"]),
            ("com.shop.CartTest$Empty", &["com.shop.CartTest"]),
            ("com.shop.NewTest$Empty", &["com.shop.NewTest$Empty"]),
            ("src/test/java/com/shop/CartTest.java", &["com.shop.CartTest"]),
            ("example.org/cart TestAdd", &["example.org/cart::TestAdd"]),
            ("math_test.cc", &["Sums", "Products"]),
            ("//cart:cart_test", &["cart/cart_test"]),
            ("//:all_test", &["all_test"]),
        ] {
            assert_eq!(matcher.tests_of(listed), stored, "{listed}");
        }
    }

    #[test]
    fn by_function_only_the_parameters_are_dropped() {
        let project = project(Unit::Function);
        let matcher = Matcher::among(&project, KNOWN.into_iter());
        assert_eq!(matcher.tests_of("tests/test_a.py::test_b[c::d]"), ["tests/test_a.py::test_b"]);
    }

    #[test]
    fn an_exact_name_stands_for_itself() {
        let project = project(Unit::File);
        let exact_names = true;
        let matcher = Matcher::new(&project, KNOWN.into_iter(), exact_names);
        assert_eq!(matcher.tests_of("math_test.cc"), ["math_test.cc"]);
    }
}
