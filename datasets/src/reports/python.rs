//! The habits of Python's reporters, whose dotted names say more about a test's file than their `file` does.

use shortlist_core::file_kind::{Kind, kind};
use shortlist_core::paths;

use super::document::{Document, Element};
use super::source_tree::SourceTree;

/// unittest reports a failure or a skip in one of these as a case, with its class or module in parentheses.
const FIXTURES: [&str; 4] = ["setUpClass", "tearDownClass", "setUpModule", "tearDownModule"];
/// The classes of the cases that stand for a module which unittest could not load start with this.
const LOADER: &str = "unittest.loader.";
/// nose and nose2 write reports like pytest's under these names, and select by class.
const NOSE_SUITES: [&str; 2] = ["nosetests", "nose2-junit"];

/// Marks the suites that pytest wrote, whatever `junit_suite_name` and `--junit-prefix` say.
pub fn recognize_pytest(document: &mut Document, tree: &SourceTree) {
    if !tree.has_python() {
        return;
    }
    let mut cases_by_suite: Vec<Vec<&Element>> = vec![Vec::new(); document.suites.len()];
    for element in &document.elements {
        if let Some(suite) = element.suite {
            cases_by_suite[suite].push(element);
        }
    }
    for (suite, mut cases) in document.suites.iter_mut().zip(cases_by_suite) {
        cases.dedup_by(|a, b| a.class == b.class && !a.class.is_empty());
        // unittest's reporters name each suite after its class, and give it a file.
        let is_other_tools = |case: &&Element| {
            let is_named_after_class = case.class.contains('.') && suite.name.starts_with(&case.class);
            is_named_after_class || case.file.as_deref().is_some_and(|file| paths::extension(file) != "py")
        };
        let is_other_tools_suite = suite.file.is_some() || NOSE_SUITES.contains(&suite.name.as_str());
        if suite.name != "pytest" && (is_other_tools_suite || cases.iter().any(is_other_tools)) {
            continue;
        }
        if let Some(parts) = prefix_parts(&cases, tree) {
            suite.is_pytest = true;
            suite.prefix_parts = parts;
        }
    }
}

/// How many parts all classes start with, before the path of a test module. None if no class leads to one.
fn prefix_parts(cases: &[&Element], tree: &SourceTree) -> Option<usize> {
    let first = class_parts(cases.first()?, 0);
    let shared_with_first =
        |case: &&Element| case.class.split('.').zip(&first).take_while(|(a, b)| a == *b).count();
    let shared = cases.iter().map(shared_with_first).min()?;
    (0..=shared).find(|&prefix| {
        cases.iter().any(|case| {
            let mut parts = class_parts(case, prefix);
            if parts.is_empty() {
                parts.extend(case.name.split('.'));
            }
            let Some((module, _)) = tree.known_python_module(&parts) else { return false };
            // A bare file name could be that of a namesake in any folder.
            let is_certain = prefix == 0 || module.contains('/') || tree.find(&module) == Some(&module);
            is_certain && kind(&module) == Kind::Test
        })
    })
}

/// The parts of a case's class, after the first `prefix_parts`. A file that failed to load has none.
pub fn class_parts(element: &Element, prefix_parts: usize) -> Vec<&str> {
    if element.class.is_empty() { Vec::new() } else { element.class.split('.').skip(prefix_parts).collect() }
}

/// The class or module that a case stands for, if unittest made the case up to report on that.
pub fn unittest_scope(element: &Element) -> Option<&str> {
    if element.class.starts_with(LOADER) {
        return Some(&element.name);
    }
    let (fixture, scope) = element.name.strip_suffix(')')?.split_once(" (")?;
    FIXTURES.contains(&fixture).then_some(scope)
}

/// The file of a unittest case, if that is not the `stated` one. The reporter states the file of the method,
/// which may be a base class's or a decorator's, and for a fixture that of the case before.
pub fn unittest_file(
    document: &Document,
    element: &Element,
    stated: &str,
    tree: &SourceTree,
) -> Option<String> {
    if paths::extension(stated) != "py" {
        return None;
    }
    let module = match unittest_scope(element) {
        Some(scope) => tree.python_module(&Vec::from_iter(scope.split('.'))).0,
        None => tree.known_python_module(&class_parts(element, 0))?.0,
    };
    let stated = tree.normalize(stated);
    if paths::ends_with(&stated, &module) || paths::ends_with(&module, &stated) {
        return None;
    }
    // The report's other paths start at the runner's folder, so this one must too.
    let runner_folder = document.elements.iter().find_map(|other| {
        let written = tree.normalize(other.file.as_deref()?);
        tree.find(&written)?.strip_suffix(&written)
    });
    let from_runner_folder = tree.find(&module).and_then(|file| file.strip_prefix(runner_folder?));
    Some(from_runner_folder.unwrap_or(&module).to_owned())
}
