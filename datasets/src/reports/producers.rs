//! JUnit XML seldom names the tool that wrote it, so each tool is recognised by its habits.

use shortlist_core::{TestKind, paths};

use super::document::{Document, Element, Producer};

/// The titles of the reports whose tools write only the last attempt at a case.
const TITLES_WITHOUT_RETRIES: [&str; 3] = ["vitest tests", "jest tests", "Mocha Tests"];

/// What it means when a tool writes a case's name more than once.
pub enum Repeats {
    /// Its cases have distinct names, so the same case ran again.
    Attempts,
    /// It never writes a retry like that, so these are different cases.
    Namesakes,
    /// It could be either.
    Unclear,
}

/// What a repeat of this element means.
pub fn repeats(document: &Document, element: &Element) -> Repeats {
    let suite = document.suite_of(element).map_or("", |suite| suite.name.as_str());
    let is_go_function = is_go_package(suite, &element.class) && TestKind::is_go_function(&element.name);
    let is_python_function = element.file.as_deref().is_some_and(|file| file.ends_with(".py"))
        && element.name.chars().all(|c| c.is_alphanumeric() || c == '_');
    if document.producer == Producer::Ctest || TITLES_WITHOUT_RETRIES.contains(&document.title.as_str()) {
        Repeats::Namesakes
    } else if document.producer == Producer::Go
        || is_go_function
        || is_python_function
        || is_from_nextest(document, element, suite)
    {
        Repeats::Attempts
    } else {
        Repeats::Unclear
    }
}

/// Users may rename nextest's report, but its suites are still binaries and its cases Rust paths.
pub fn is_from_nextest(document: &Document, element: &Element, suite_name: &str) -> bool {
    if document.producer == Producer::Nextest || document.title == "nextest-run" {
        return true;
    }
    let is_rust_path = element.name.contains("::") && !element.name.contains(' ');
    let is_binary = element.class == suite_name && suite_name.starts_with(char::is_lowercase);
    is_rust_path && is_binary && element.file.is_none()
}

/// Go's reporters name the suite after the package, and the class after it or its last part.
pub fn is_go_package(suite: &str, class: &str) -> bool {
    let last_part = suite.rsplit(['/', '.']).next().unwrap_or_default();
    let is_import_path = suite.contains('/') || last_part.starts_with(char::is_lowercase);
    is_import_path
        && !suite.contains(' ')
        && !paths::has_source_extension(suite)
        && (class.is_empty() || paths::ends_with(suite, class))
}
