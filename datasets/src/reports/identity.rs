//! Which selectable test a reported case belongs to: a file or class, or a function in Go and Rust.

use std::path::Path;

use shortlist_core::{TestKind, TestName, Unit, paths};

use super::document::{Document, Element, Producer};
use super::source_tree::SourceTree;

/// Runners of these languages select by class, even where the report names the source file.
const COMPILED_EXTENSIONS: [&str; 8] = ["c", "cc", "cpp", "cxx", "cs", "java", "kt", "scala"];
/// Go's reporters write a failure of a whole package as a case with one of these names.
const GO_PACKAGE_CASES: [&str; 4] = ["TestMain", "Failure", "[build failed]", "[setup failed]"];

/// What a reported case is a part of.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    /// A test that a runner can select, with its file if that is known.
    Test { name: TestName, file: Option<String> },
    /// A build step, set-up script or package: reported like a test, but not selectable.
    Harness(String),
}

impl Owner {
    fn without_file(name: TestName) -> Self {
        Self::Test { name, file: None }
    }
}

/// Bazel selects targets, and only a report's place names its target: `bazel-testlogs/cart/cart_test/test.xml`.
pub fn bazel_target(report: &Path) -> Option<Owner> {
    let path = report.to_string_lossy().replace('\\', "/");
    let (_, in_logs) = path.rsplit_once("bazel-testlogs/")?;
    let is_repeat = |folder: &str| {
        (folder.starts_with("shard_") || folder.starts_with("run_")) && folder.contains("_of_")
    };
    let folders: Vec<&str> =
        in_logs.strip_suffix("/test.xml")?.split('/').filter(|folder| !is_repeat(folder)).collect();
    Some(Owner::without_file(TestName::bazel_target(&folders)))
}

/// The test that an element of a document belongs to.
pub fn owner(document: &Document, element: &Element, tree: &SourceTree, unit: Unit) -> Owner {
    let Element { class, name, .. } = element;
    match document.producer {
        Producer::Go => Owner::without_file(TestName::go_function(class, name)),
        Producer::Ctest => Owner::without_file(TestName::new(TestKind::CtestName, name)),
        Producer::DotNet => dotnet_owner(element, tree),
        Producer::Nextest | Producer::Unknown => junit_owner(document, element, tree, unit),
    }
}

fn dotnet_owner(element: &Element, tree: &SourceTree) -> Owner {
    if element.class.is_empty() {
        return Owner::Harness(element.name.clone());
    }
    let name = TestName::dotnet_class(&element.class);
    let file = tree.find(&format!("{}.cs", name.identity().stem_hint()));
    Owner::Test { name, file: file.map(str::to_owned) }
}

/// JUnit XML seldom names the tool that wrote it, so each tool is recognised by its habits.
fn junit_owner(document: &Document, element: &Element, tree: &SourceTree, unit: Unit) -> Owner {
    let suite = document.suite_of(element);
    let suite_name = suite.map_or("", |suite| suite.name.as_str());
    let class = element.class.as_str();
    let name = element.name.as_str();

    if document.is_from_pytest(element) {
        return pytest_owner(element, tree, unit);
    }
    if class.starts_with("@setup-script:") {
        return Owner::Harness(class.to_owned());
    }
    if is_from_nextest(document, element, suite_name) {
        return Owner::without_file(TestName::rust_test(class, name));
    }
    if is_go_package(suite_name, class) {
        if GO_PACKAGE_CASES.contains(&name) {
            return Owner::Harness(format!("package {suite_name}"));
        }
        if TestKind::is_go_function(name) {
            return Owner::without_file(TestName::go_function(suite_name, name));
        }
    }
    let stated_file = element.file.as_deref().or(suite.and_then(|suite| suite.file.as_deref()));
    if let Some(file) = stated_file.or([suite_name, class].into_iter().find(|text| looks_like_path(text))) {
        return owner_in_file(file, class, tree);
    }
    // Mocha's own reporter has one suite, and the chain of titles as the class.
    if suite_name == "Mocha Tests" {
        return Owner::without_file(TestName::new(TestKind::Title, first_filled(&[class, name])));
    }
    // These put a title, or a constant, where the class belongs.
    if matches!(document.title.as_str(), "jest tests" | "Mocha Tests") || class == "test" {
        return Owner::without_file(TestName::new(TestKind::Title, first_filled(&[suite_name, name])));
    }
    let name = TestName::class(first_filled(&[class, suite_name, name]));
    let file = match tree.files_of_class(name.as_str())[..] {
        [only] => Some(only.to_owned()),
        _ => None,
    };
    Owner::Test { name, file }
}

/// pytest's `file` attribute is no help: for an inherited test it names the base class's file.
fn pytest_owner(element: &Element, tree: &SourceTree, unit: Unit) -> Owner {
    let parts: Vec<&str> = first_filled(&[&element.class, &element.name]).split('.').collect();
    let (module, length) = tree.python_module(&parts);
    let path = tree.normalize(&module);
    let file = Some(tree.complete(&path));
    match unit {
        Unit::File => Owner::Test { name: TestName::new(TestKind::File, path), file },
        // With no class, the whole file failed to load or skipped itself.
        Unit::Function if element.class.is_empty() => Owner::Harness(path),
        Unit::Function => {
            Owner::Test { name: TestName::pytest_function(&path, &parts[length..], &element.name), file }
        }
    }
}

fn owner_in_file(reported_path: &str, class: &str, tree: &SourceTree) -> Owner {
    let path = tree.normalize(reported_path);
    let file = Some(tree.complete(&path));
    if COMPILED_EXTENSIONS.contains(&paths::extension(reported_path)) && !class.is_empty() {
        Owner::Test { name: TestName::class_with_file(class), file }
    } else {
        Owner::Test { name: TestName::new(TestKind::File, path), file }
    }
}

/// Users may rename nextest's report, but its suites are still binaries and its cases Rust paths.
fn is_from_nextest(document: &Document, element: &Element, suite_name: &str) -> bool {
    if document.producer == Producer::Nextest || document.title == "nextest-run" {
        return true;
    }
    let is_rust_path = element.name.contains("::") && !element.name.contains(' ');
    let is_binary = element.class == suite_name && suite_name.starts_with(char::is_lowercase);
    is_rust_path && is_binary && element.file.is_none()
}

/// Go's reporters name the suite after the package, and the class after it or its last part.
fn is_go_package(suite: &str, class: &str) -> bool {
    let last_part = suite.rsplit(['/', '.']).next().unwrap_or_default();
    let is_import_path = suite.contains('/') || last_part.starts_with(char::is_lowercase);
    is_import_path
        && !suite.contains(' ')
        && !paths::has_source_extension(suite)
        && (class.is_empty() || paths::ends_with(suite, class))
}

/// A title may end with a file's name, so text with a space needs a folder too.
fn looks_like_path(text: &str) -> bool {
    paths::has_source_extension(text) && (!text.contains(' ') || text.contains(['/', '\\']))
}

fn first_filled<'a>(names: &[&'a str]) -> &'a str {
    names.iter().copied().find(|name| !name.is_empty()).unwrap_or("(unnamed)")
}
