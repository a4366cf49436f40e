//! Finds the tests that a change edits where paths and names do not show it, by looking at the working tree.

use std::path::Path;

use shortlist_core::file_kind::{is_compiled_test, is_test_helper, is_test_or_test_class};
use shortlist_core::{Change, TestIdentity, TestKind, paths};

use super::declarations::{Declarations, has_shared_go_code};

/// In these languages a class may lie in a file of another name, or in several files.
const CLASS_EXTENSIONS: [&str; 7] = ["cs", "fs", "vb", "java", "kt", "scala", "groovy"];

/// The index of each such test, with a changed file that holds some of its code.
pub fn find<'c>(root: &Path, change: &'c Change, tests: &[TestIdentity<'_>]) -> Vec<(usize, &'c str)> {
    let mut edited = Vec::new();
    if !change.is_scorable() {
        return edited;
    }
    let mut declarations = Declarations::default();
    let mut compiled_tests = Vec::new();
    for path in change.paths() {
        let read =
            || std::fs::read(root.join(path)).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        if paths::file_name(path) == "conftest.py" {
            let below = (0..tests.len()).filter(|index| is_below(root, paths::folder(path), tests[*index]));
            edited.extend(below.map(|index| (index, path)));
        } else if path.ends_with("_test.go") && read().is_ok_and(|text| has_shared_go_code(&text)) {
            let beside =
                (0..tests.len()).filter(|index| is_in_go_package(paths::folder(path), tests[*index]));
            edited.extend(beside.map(|index| (index, path)));
        } else if paths::is_c_or_cpp(path) {
            // A file that is gone has no tests left to run.
            let Ok(text) = read() else { continue };
            let macros = declarations.add_test_macros(path, &text);
            if macros > 0 && path.to_lowercase().contains("test")
                || is_compiled_test(path) && !is_test_helper(path)
            {
                compiled_tests.push(path);
            }
        } else if CLASS_EXTENSIONS.contains(&paths::extension(path))
            && (is_test_or_test_class(path) || path.contains("Test"))
            && let Ok(text) = read()
        {
            declarations.add_classes(path, &text);
        }
    }
    if declarations.is_empty() && compiled_tests.is_empty() {
        return edited;
    }
    for (index, test) in tests.iter().enumerate() {
        // Other projects have classes of this name, so only its own file says that it is edited.
        if test.kind() == TestKind::GradleClass && test.stated_file().is_some() {
            continue;
        }
        let files = declarations.files_of(*test);
        compiled_tests.retain(|path| !files.contains(path) && !is_program_of(path, *test));
        if let Some(file) = files.first() {
            edited.push((index, *file));
        }
    }
    // No test is named after anything in this file, so it is part of a program that is listed as a whole.
    if let Some(path) = compiled_tests.first() {
        let programs = (0..tests.len()).filter(|index| may_be_compiled_program(tests[*index]));
        edited.extend(programs.map(|index| (index, *path)));
    }
    edited
}

/// Whether a Python test lies in `folder`, though its path starts at a subfolder in which pytest ran.
fn is_below(root: &Path, folder: &str, test: TestIdentity<'_>) -> bool {
    let file = test.file_hint();
    let is_inside = |start: &str| {
        let path = paths::resolve(start, file);
        Path::new(&path).starts_with(folder) && root.join(path).is_file()
    };
    (file.ends_with(".py") || paths::is_doctest_file(file)) && paths::ancestors(folder).any(is_inside)
}

fn is_in_go_package(folder: &str, test: TestIdentity<'_>) -> bool {
    test.stated_file().is_some_and(|file| file.ends_with("_test.go") && paths::folder(file) == folder)
}

/// Whether a test is the program that is built from this source file.
fn is_program_of(source: &str, test: TestIdentity<'_>) -> bool {
    test.file_hint() == source || test.name() == paths::stem(source)
}

fn may_be_compiled_program(test: TestIdentity<'_>) -> bool {
    match test.file() {
        Some(file) => test.kind() == TestKind::CtestName && paths::is_c_or_cpp(file),
        None => test.kind() == TestKind::CtestName || test.is_unqualified(),
    }
}
