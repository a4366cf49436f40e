//! Puts other tools' reports of per-test coverage together under git's paths and the history's test names.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use shortlist_core::identity::pytest_id_of_context;
use shortlist_core::paths;
use shortlist_core::wording::some_of;
use shortlist_graph::Graph;
use shortlist_graph::coverage::PerTestCoverage;
use shortlist_project::{Matcher, Project};

/// The coverage in the reports of tools such as lcov and coverage.py.
pub fn read_reports(reports: &[PathBuf], project: &Project) -> Result<PerTestCoverage> {
    let files = tracked_files(project)?;
    let matcher = Matcher::among(project, std::iter::empty());
    let folder = project.path_from_repo_root("");
    let locate = |path: &str| {
        let file = files.locate(&paths::normalize(path, project.repo_root()), &[&folder, ""])?;
        Some(files.name(file).to_owned())
    };
    let mut all = PerTestCoverage::default();
    for report in reports {
        let coverage = PerTestCoverage::read(report)?
            .with_context(|| format!("{}: is neither LCOV nor coverage.py's JSON", report.display()))?;
        let named: Vec<&String> = coverage.files.keys().collect();
        ensure!(
            named.iter().any(|path| locate(path).is_some()),
            "{}: names none of this repository's files, but {}",
            report.display(),
            some_of(&named)
        );
        all.absorb(coverage, |test| matcher.tests_of(&as_pytest_id(test, &files, &folder)), locate);
    }
    Ok(all)
}

fn tracked_files(project: &Project) -> Result<Graph> {
    let repo = project.repo().context("coverage needs a git repository")?;
    Ok(Graph::new(repo.tracked_files()?))
}

/// coverage.py's own `dynamic_context` writes `test_cart.TestCart.test_add`.
fn as_pytest_id(test: &str, files: &Graph, folder: &str) -> String {
    let find_file = |module: &str| {
        let [file] = files.files_ending_with(module).collect::<Vec<_>>()[..] else { return None };
        let path = files.name(file);
        Some(path.strip_prefix(folder).unwrap_or(path))
    };
    pytest_id_of_context(test, find_file).unwrap_or(test.to_owned())
}
