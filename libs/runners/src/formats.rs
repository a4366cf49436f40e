//! A plan in the forms that runners take. A name that an exclusion cannot hold is left out, so its test runs.

use anyhow::{Result, ensure};
use shortlist_core::{SelectionFormat, paths};

pub fn write_names(format: SelectionFormat, selected: &[String], skipped: &[String]) -> Result<String> {
    let lines: Vec<String> = match format {
        SelectionFormat::Json => anyhow::bail!("`json` is a format for plans, not for runners"),
        SelectionFormat::Text => selected.to_vec(),
        SelectionFormat::Skip => skipped.to_vec(),
        SelectionFormat::Surefire if skipped.is_empty() => Vec::new(),
        // An exclusion file replaces Surefire's own exclusion of nested classes.
        SelectionFormat::Surefire => ["**/*$*".to_owned()]
            .into_iter()
            .chain(skipped.iter().filter_map(|test| class_file(test)))
            .collect(),
        SelectionFormat::Gtest => {
            let patterns: Vec<String> = skipped.iter().filter_map(|test| gtest_pattern(test)).collect();
            vec![format!("--gtest_filter=-{}", patterns.join(":"))]
        }
        SelectionFormat::Rspec => selected.iter().map(|test| spec_argument(test)).collect(),
        SelectionFormat::Bazel => selected.iter().map(|test| target_pattern(test)).collect(),
    };
    ensure!(
        !lines.iter().any(|line| line.contains(['\n', '\r'])),
        "a test's name holds a line break; ask for --format json"
    );
    Ok(lines.iter().flat_map(|line| [line, "\n"]).collect())
}

/// A regular expression, since Surefire lets any other pattern match in every package.
fn class_file(test: &str) -> Option<String> {
    let class = match paths::has_source_extension(test) {
        true => {
            ["java/", "kotlin/", "scala/", "groovy/"]
                .iter()
                .find_map(|language| test.split_once(&format!("src/test/{language}"))?.1.rsplit_once('.'))?
                .0
        }
        false => test,
    };
    let is_plain = class.chars().all(|c| c.is_alphanumeric() || "_./".contains(c));
    is_plain.then(|| format!("%regex[{}\\.class]", class.replace('.', "/")))
}

fn gtest_pattern(test: &str) -> Option<String> {
    let is_plain = !test.contains([':', '*', '?', '-', ' ']) && !paths::has_source_extension(test);
    is_plain.then(|| if test.contains('.') { test.to_owned() } else { format!("{test}.*") })
}

/// Backslashes are the quoting that `xargs` and the shell share.
fn spec_argument(test: &str) -> String {
    let escaped = test.chars().flat_map(|c| {
        (c.is_ascii() && !c.is_alphanumeric() && !"_-./".contains(c)).then_some('\\').into_iter().chain([c])
    });
    (if test.starts_with('-') { "./" } else { "" }).chars().chain(escaped).collect()
}

/// Bazel takes a `#` for the start of a comment, so such a target's whole package runs.
fn target_pattern(test: &str) -> String {
    match test.split_once(':') {
        _ if !test.contains('#') => test.to_owned(),
        Some((package, _)) if !package.contains('#') => format!("{package}:all"),
        _ => "//...".to_owned(),
    }
}
