//! A plan in the forms that runners take. A name that an exclusion cannot hold is left out, so its test runs.

use anyhow::{Result, bail, ensure};
use shortlist_core::identity::BazelLabel;
use shortlist_core::{SelectionFormat, TestIdentity};

/// Maven's folders of test sources. A file's path below one of them is the path of its class.
const MAVEN_TEST_FOLDERS: [&str; 4] =
    ["src/test/java/", "src/test/kotlin/", "src/test/scala/", "src/test/groovy/"];
/// An exclusion file replaces Surefire's own exclusion of nested classes, so it must repeat that.
const NESTED_CLASSES: &str = "**/*$*";

/// The text that makes a runner run `selected`, or leave out `skipped`, whichever its format can say.
pub fn write_names(format: SelectionFormat, selected: &[String], skipped: &[String]) -> Result<String> {
    let skipped_tests = skipped.iter().map(|name| TestIdentity::bare(name));
    let lines: Vec<String> = match format {
        SelectionFormat::Json => bail!("`json` is a format for plans, not for runners"),
        SelectionFormat::Text => selected.to_vec(),
        SelectionFormat::Skip => skipped.to_vec(),
        SelectionFormat::Surefire if skipped.is_empty() => Vec::new(),
        SelectionFormat::Surefire => std::iter::once(NESTED_CLASSES.to_owned())
            .chain(skipped_tests.filter_map(surefire_pattern))
            .collect(),
        SelectionFormat::Gtest => {
            let patterns: Vec<String> = skipped_tests.filter_map(gtest_pattern).collect();
            vec![format!("--gtest_filter=-{}", patterns.join(":"))]
        }
        SelectionFormat::Rspec => selected.iter().map(|file| shell_argument(file)).collect(),
        SelectionFormat::Bazel => selected.iter().map(|label| bazel_pattern(label)).collect(),
    };
    ensure!(
        !lines.iter().any(|line| line.contains(['\n', '\r'])),
        "a test's name holds a line break; ask for --format json"
    );
    Ok(lines.iter().flat_map(|line| [line, "\n"]).collect())
}

/// A regular expression, since Surefire lets any other pattern match in every package.
fn surefire_pattern(test: TestIdentity<'_>) -> Option<String> {
    let class = if test.is_source_file() { class_path(test.name())? } else { test.name() };
    if !class.chars().all(|c| c.is_alphanumeric() || "_./".contains(c)) {
        return None;
    }
    Some(format!("%regex[{}\\.class]", class.replace('.', "/")))
}

/// `com/shop/CartTest` for `app/src/test/java/com/shop/CartTest.java`.
fn class_path(file: &str) -> Option<&str> {
    let (_, below) = MAVEN_TEST_FOLDERS.iter().find_map(|folder| file.split_once(folder))?;
    below.rsplit_once('.').map(|(class, _)| class)
}

fn gtest_pattern(test: TestIdentity<'_>) -> Option<String> {
    let name = test.name();
    if test.is_source_file() || name.contains([':', '*', '?', '-', ' ']) {
        None
    } else if test.namespace().is_some() {
        // It is one case, within its suite.
        Some(name.to_owned())
    } else {
        Some(format!("{name}.*"))
    }
}

/// Backslashes are the quoting that `xargs` and the shell share.
fn shell_argument(file: &str) -> String {
    let mut argument = String::from(if file.starts_with('-') { "./" } else { "" });
    for c in file.chars() {
        if c.is_ascii() && !c.is_alphanumeric() && !"_-./".contains(c) {
            argument.push('\\');
        }
        argument.push(c);
    }
    argument
}

/// Bazel takes a `#` for the start of a comment, so such a target's whole package runs, or else everything.
fn bazel_pattern(label: &str) -> String {
    if !label.contains('#') {
        return label.to_owned();
    }
    match BazelLabel::whole_package(label) {
        Some(package) if !package.contains('#') => package,
        _ => "//...".to_owned(),
    }
}
