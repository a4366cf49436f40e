//! Which selectable test a reported case belongs to: a file or class, or a function in Go and Rust.

use std::path::Path;

use shortlist_core::file_kind::{normalized_stem, tested_stem};
use shortlist_core::{TestIdentity, TestKind, TestName, Unit, paths};

use super::document::{Document, Element, Producer};
use super::producers::{is_from_nextest, is_go_package};
use super::python;
use super::source_tree::SourceTree;

/// Runners of these languages, and of C and C++, select by class, even where the report names the source file.
const CLASS_EXTENSIONS: [&str; 4] = ["cs", "java", "kt", "scala"];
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

fn junit_owner(document: &Document, element: &Element, tree: &SourceTree, unit: Unit) -> Owner {
    let suite = document.suite_of(element);
    let suite_name = suite.map_or("", |suite| suite.name.as_str());
    let class = element.class.as_str();
    let name = element.name.as_str();

    if document.is_from_pytest(element) {
        return pytest_owner(element, suite.map_or(0, |suite| suite.prefix_parts), tree, unit);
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
    let suite_file = suite.and_then(|suite| suite.file.as_deref());
    if let Some(stated) = element.file.as_deref().or(suite_file) {
        return match python::unittest_file(document, element, stated, tree) {
            Some(file) => owner_in_file(&file, class, tree),
            None => owner_in_file(file_of_class(class, stated, suite_file, tree), class, tree),
        };
    }
    if let Some(file) = [suite_name, class].into_iter().find(|text| looks_like_path(text)) {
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
    let class = python::unittest_scope(element).unwrap_or(first_filled(&[class, suite_name, name]));
    let name = TestName::class(without_suffix(class, tree));
    let file = match tree.files_of_class(name.as_str())[..] {
        [only] => Some(only.to_owned()),
        _ => None,
    };
    Owner::Test { name, file }
}

/// Surefire's `reportNameSuffix` follows the class in parentheses.
fn without_suffix<'a>(class: &'a str, tree: &SourceTree) -> &'a str {
    match class.split_once('(') {
        Some((plain, _)) if !tree.files_of_class(plain).is_empty() => plain,
        _ => class,
    }
}

/// For an inherited or shared case, PHPUnit and Minitest state the file of the method, which cannot be selected.
fn file_of_class<'a>(
    class: &str,
    stated: &'a str,
    suite_file: Option<&'a str>,
    tree: &'a SourceTree,
) -> &'a str {
    if !matches!(paths::extension(stated), "php" | "rb") || class.contains(' ') {
        return stated;
    }
    let own_name = paths::normalize_name(TestIdentity::bare(class).class_hint());
    if normalized_stem(stated) == own_name {
        return stated;
    }
    if let Some(file) = suite_file.filter(|file| normalized_stem(file) == own_name) {
        return file;
    }
    // A file that is itself named as a test may hold a second class.
    if tested_stem(stated).is_some() || stated.ends_with("_spec.rb") {
        return stated;
    }
    tree.ruby_file_of_class(class).unwrap_or(stated)
}

/// pytest's `file` attribute is no help: for an inherited test it names the base class's file.
fn pytest_owner(element: &Element, prefix_parts: usize, tree: &SourceTree, unit: Unit) -> Owner {
    let class = python::class_parts(element, prefix_parts);
    let has_class = !class.is_empty();
    let parts = if has_class { class } else { first_filled(&[&element.name]).split('.').collect() };
    let (module, length) = tree.python_module(&parts);
    let path = tree.normalize(&module);
    let file = Some(tree.complete(&path));
    match unit {
        Unit::File => Owner::Test { name: TestName::new(TestKind::File, path), file },
        // With no class, the whole file failed to load or skipped itself.
        Unit::Function if !has_class => Owner::Harness(path),
        Unit::Function => {
            Owner::Test { name: TestName::pytest_function(&path, &parts[length..], &element.name), file }
        }
    }
}

fn owner_in_file(reported_path: &str, class: &str, tree: &SourceTree) -> Owner {
    let path = tree.normalize(reported_path);
    let file = Some(tree.complete(&path));
    let selects_classes = paths::is_c_or_cpp(&path) || CLASS_EXTENSIONS.contains(&paths::extension(&path));
    if selects_classes && !class.is_empty() {
        Owner::Test { name: TestName::class_with_file(class), file }
    } else {
        Owner::Test { name: TestName::new(TestKind::File, path), file }
    }
}

/// A title may end with a file's name, so text with a space needs a folder too.
fn looks_like_path(text: &str) -> bool {
    paths::has_source_extension(text) && (!text.contains(' ') || text.contains(['/', '\\']))
}

fn first_filled<'a>(names: &[&'a str]) -> &'a str {
    names.iter().copied().find(|name| !name.is_empty()).unwrap_or("(unnamed)")
}
