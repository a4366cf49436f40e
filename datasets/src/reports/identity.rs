//! Which selectable test a case belongs to: a file or class, or a function in Go and Rust.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use shortlist_core::{Unit, paths, without_parameters};

use super::document::{Document, Element, Producer};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    Test {
        name: String,
        file: Option<String>,
    },
    /// A build step, set-up script or package: reported like a test, but not selectable.
    Harness(String),
}

/// The repository's files, for finding where a reported test lives.
#[derive(Default)]
pub struct SourceTree {
    root: PathBuf,
    /// Each sorted.
    by_name: HashMap<String, Vec<String>>,
    /// Paths that cannot be worked out from pytest's dotted name, under that name.
    by_dotted_name: HashMap<String, String>,
}

impl SourceTree {
    pub fn new(root: &Path, mut files: Vec<String>) -> Self {
        let mut tree = Self { root: root.to_owned(), ..Self::default() };
        files.sort();
        for file in files {
            if paths::is_doctest_file(&file)
                || file.strip_suffix(".py").is_some_and(|module| module.contains('.'))
            {
                // pytest may have run in any folder above the file.
                for tail in std::iter::once(file.as_str())
                    .chain(file.match_indices('/').map(|(slash, _)| &file[slash + 1..]))
                {
                    tree.by_dotted_name
                        .insert(tail.trim_end_matches(".py").replace('/', "."), tail.to_owned());
                }
            }
            tree.by_name.entry(paths::file_name(&file).to_owned()).or_default().push(file);
        }
        tree
    }

    /// The file at this path, or else the only one whose path ends with it.
    pub fn find(&self, tail: &str) -> Option<&str> {
        let namesakes = self.by_name.get(paths::file_name(tail))?;
        if let Ok(exact) = namesakes.binary_search_by(|file| file.as_str().cmp(tail)) {
            return Some(&namesakes[exact]);
        }
        let mut matches = namesakes.iter().filter(|file| paths::ends_with(file, tail));
        matches.next().filter(|_| matches.next().is_none()).map(String::as_str)
    }

    /// The source files, in any module, that are named for a class on the JVM.
    pub fn files_of_class(&self, class: &str) -> Vec<&str> {
        let path = class.replace('.', "/");
        let in_language = |ending: &str| {
            let tail = format!("{path}.{ending}");
            let namesakes = self.by_name.get(paths::file_name(&tail)).into_iter().flatten();
            namesakes.map(String::as_str).filter(move |file| paths::ends_with(file, &tail))
        };
        ["java", "kt", "scala", "groovy"].into_iter().flat_map(in_language).collect()
    }

    fn file_test(&self, path: &str) -> Owner {
        let name = paths::normalize(path, &self.root);
        Owner::Test { file: Some(self.find(&name).unwrap_or(&name).to_owned()), name }
    }

    fn class_test(&self, class: &str) -> Owner {
        let outer =
            class.split_once('$').filter(|(outer, _)| !outer.is_empty()).map_or(class, |(outer, _)| outer);
        let files = self.files_of_class(outer);
        let file = files.first().filter(|_| files.len() == 1);
        Owner::Test { name: outer.to_owned(), file: file.map(|file| (*file).to_owned()) }
    }

    /// pytest joins the module's path and any classes with dots.
    fn python_test(&self, dotted: &str, function: Option<&str>) -> Owner {
        let parts: Vec<&str> = dotted.split('.').collect();
        let module = |length: usize| format!("{}.py", parts[..length].join("/"));
        let file_of = |length: usize| {
            let plain = Some(module(length)).filter(|path| self.find(path).is_some());
            plain.or_else(|| self.by_dotted_name.get(&parts[..length].join(".")).cloned())
        };
        let found = (1..=parts.len()).rev().find_map(|length| Some((file_of(length)?, length)));
        let classes = parts[1..].iter().rev().take_while(|part| part.starts_with(char::is_uppercase)).count();
        let (path, length) = found.unwrap_or_else(|| (module(parts.len() - classes), parts.len() - classes));
        match (self.file_test(&path), function) {
            (Owner::Test { name, file }, Some(function)) => {
                let id = [&[name.as_str()], &parts[length..], &[function]].concat().join("::");
                Owner::Test { name: without_parameters(&id).to_owned(), file }
            }
            (whole_file, _) => whole_file,
        }
    }
}

pub fn is_pytest(document: &Document, element: &Element) -> bool {
    document.title == "pytest tests"
        || element.suite.is_some_and(|suite| document.suites[suite].name == "pytest")
}

/// Bazel selects targets, and only a report's place names its target: `bazel-testlogs/cart/cart_test/test.xml`.
pub fn bazel_target(report: &Path) -> Option<Owner> {
    let path = report.to_string_lossy().replace('\\', "/");
    let folders = path.rsplit_once("bazel-testlogs/")?.1.strip_suffix("/test.xml")?.split('/');
    let is_repeat = |folder: &str| {
        (folder.starts_with("shard_") || folder.starts_with("run_")) && folder.contains("_of_")
    };
    Some(Owner::Test {
        name: folders.filter(|folder| !is_repeat(folder)).collect::<Vec<_>>().join("/"),
        file: None,
    })
}

/// A Go subtest's time is part of its parent's.
pub fn is_subtest(test: &str, case: &str) -> bool {
    case.split_once('/')
        .is_some_and(|(parent, _)| test.rsplit_once("::").is_some_and(|(_, name)| name == parent))
}

pub fn owner(document: &Document, element: &Element, tree: &SourceTree, unit: Unit) -> Owner {
    let suite = element.suite.map(|suite| &document.suites[suite]);
    let suite_name = suite.map_or("", |suite| suite.name.as_str());
    let (class, name) = (element.class.as_str(), element.name.as_str());
    let first_of = |names: &[&str]| {
        names.iter().find(|name| !name.is_empty()).map_or("(unnamed)", |name| name).to_owned()
    };
    let function = |scope: &str, name: &str| Owner::Test { name: format!("{scope}::{name}"), file: None };

    match document.producer {
        Producer::Go => return function(class, name.split_once('/').map_or(name, |(parent, _)| parent)),
        Producer::Ctest => return Owner::Test { name: name.to_owned(), file: None },
        Producer::DotNet if class.is_empty() => return Owner::Harness(name.to_owned()),
        Producer::DotNet => {
            let outer = class.split('+').next().unwrap_or(class).to_owned();
            let file = tree.find(&format!("{}.cs", outer.rsplit('.').next().unwrap_or_default()));
            return Owner::Test { file: file.map(str::to_owned), name: outer };
        }
        Producer::Nextest | Producer::Unknown => {}
    }
    // Its `file` attribute is no help: for an inherited test it names the base class's file.
    if is_pytest(document, element) {
        // With no class, the whole file failed to load or skipped itself.
        let by_function = unit == Unit::Function && !class.is_empty();
        return match tree.python_test(&first_of(&[class, name]), by_function.then_some(name)) {
            Owner::Test { name, .. } if unit == Unit::Function && !by_function => Owner::Harness(name),
            test => test,
        };
    }
    if class.starts_with("@setup-script:") {
        return Owner::Harness(class.to_owned());
    }
    if document.producer == Producer::Nextest
        || document.title == "nextest-run"
        || name.contains("::")
            && !name.contains(' ')
            && class == suite_name
            && element.file.is_none()
            && class.starts_with(char::is_lowercase)
    {
        return function(class, name);
    }
    if is_go_package(suite_name, class) {
        if matches!(name, "TestMain" | "Failure" | "[build failed]" | "[setup failed]") {
            return Owner::Harness(format!("package {suite_name}"));
        }
        if ["Test", "Example", "Fuzz", "Benchmark"].iter().any(|prefix| name.starts_with(prefix)) {
            return function(suite_name, name.split_once('/').map_or(name, |(parent, _)| parent));
        }
    }
    let file = element.file.as_deref().or(suite.and_then(|suite| suite.file.as_deref()));
    let is_path = |name: &&str| {
        paths::has_source_extension(name) && (!name.contains(' ') || name.contains(['/', '\\']))
    };
    // Runners of compiled tests select by class, even where the report names the source file.
    let compiled = |file: &str| {
        matches!(paths::extension(file), "c" | "cc" | "cpp" | "cxx" | "cs" | "java" | "kt" | "scala")
    };
    match file.or([suite_name, class].into_iter().find(is_path)) {
        Some(file) if compiled(file) && !class.is_empty() => {
            let file = paths::normalize(file, &tree.root);
            let name = class.split('$').next().unwrap_or(class).to_owned();
            Owner::Test { name, file: Some(tree.find(&file).unwrap_or(&file).to_owned()) }
        }
        Some(file) => tree.file_test(file),
        // Mocha's own reporter has one suite, and the chain of titles as the class.
        None if suite_name == "Mocha Tests" => Owner::Test { name: first_of(&[class, name]), file: None },
        // These put a title, or a constant, where the class belongs.
        None if matches!(document.title.as_str(), "jest tests" | "Mocha Tests") || class == "test" => {
            Owner::Test { name: first_of(&[suite_name, name]), file: None }
        }
        None => tree.class_test(&first_of(&[class, suite_name, name])),
    }
}

/// Go's reporters name the suite after the package, and the class after it or its last part.
fn is_go_package(suite: &str, class: &str) -> bool {
    let last_part = suite.rsplit(['/', '.']).next().unwrap_or_default();
    let import_path = suite.contains('/') || last_part.starts_with(char::is_lowercase);
    import_path
        && !suite.contains(' ')
        && !paths::has_source_extension(suite)
        && (class.is_empty() || paths::ends_with(suite, class))
}
