//! CTest, through a file of exclusions.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use shortlist_core::{ListedTest, paths};
use shortlist_datasets::files::read_text;
use shortlist_datasets::reports::Producer;

use crate::command_line::CommandLine;
use crate::launcher::copy_report;
use crate::runner::{Execution, Launcher, Listing, RunRequest, Runner, cores};

pub struct Ctest(pub CommandLine);

#[derive(Deserialize)]
struct Shown {
    tests: Vec<ShownTest>,
}

#[derive(Deserialize)]
struct ShownTest {
    name: String,
    #[serde(default)]
    command: Vec<String>,
}

/// A script on its command line, else the source file that its program is named after.
fn file_of(test: &ShownTest, launcher: &Launcher<'_>) -> Option<String> {
    let scripts =
        test.command.iter().filter(|word| paths::has_source_extension(word) && Path::new(word).is_absolute());
    let mut scripts = scripts.filter_map(|script| launcher.repository_path(Path::new(script)));
    scripts.next().or_else(|| {
        let program = paths::stem(test.command.first()?);
        let source = ["c", "cc", "cpp", "cxx"]
            .iter()
            .find_map(|ending| launcher.tree.find(&format!("{program}.{ending}")));
        source.map(str::to_owned)
    })
}

impl Runner for Ctest {
    fn name(&self) -> &'static str {
        "CTest"
    }

    fn list(&mut self, launcher: &Launcher<'_>) -> Result<Listing> {
        self.0.ensure_tests_run(&["-N", "--show-only"])?;
        let mut words = self.0.clone();
        words.take(&["--output-junit"]);
        words.add("--show-only=json-v1");
        let output = launcher.capture_stdout(&mut launcher.command(&words)?)?;
        // CTest may first say which folder it changes to.
        let json = &output[output.find('{').context("CTest showed no tests")?..];
        let shown: Shown = serde_json::from_str(json).context("CTest's list cannot be read")?;
        // Tests of one name, in several folders, can only be excluded together.
        let mut seen = std::collections::HashSet::new();
        let tests = shown.tests.iter().filter(|test| seen.insert(test.name.trim()));
        let tests = tests.map(|test| ListedTest {
            name: test.name.trim().to_owned(),
            file: file_of(test, launcher),
            kind: None,
            distance: None,
        });
        let level = self.0.value(&["-j", "--parallel"]).or(std::env::var("CTEST_PARALLEL_LEVEL").ok());
        Ok(Listing::exact(tests.collect(), level.map_or(1, |level| level.parse().unwrap_or(cores()))))
    }

    fn is_test_failure_code(&self, exit_code: i32) -> bool {
        exit_code == 8
    }

    fn run(&mut self, launcher: &Launcher<'_>, order: &RunRequest) -> Result<Execution> {
        let (folder, mut words) = (launcher.fresh_folder()?, self.0.clone());
        let (report, exclusions) = (folder.join("report.xml"), folder.join("exclusions.txt"));
        let build_folder = launcher.folder.join(words.value(&["--test-dir"]).unwrap_or_default());
        let users_report = words.take(&["--output-junit"]);
        words.add("--output-junit");
        words.add(report.to_string_lossy());
        if !order.skipped.is_empty() {
            let users = words
                .take(&["--exclude-from-file"])
                .map(|file| read_text(&build_folder.join(file)))
                .transpose()?;
            let ours = order.skipped.iter().filter(|test| !test.contains(['\n', '\r']));
            std::fs::write(
                &exclusions,
                users.iter().chain(ours).flat_map(|lines| [lines, "\n"]).collect::<String>(),
            )?;
            words.take(&["--no-tests"]);
            words.add("--no-tests=error");
            words.add("--exclude-from-file");
            words.add(exclusions.to_string_lossy());
        }
        let exit_code = launcher.run(&mut launcher.command(&words)?, order)?;
        if let Some(path) = users_report.filter(|_| !order.is_retry) {
            copy_report(&report, &build_folder.join(path))?;
        }
        Ok(Execution {
            exit_code,
            parsed: launcher.read_reports(vec![report], Producer::Ctest, exit_code)?,
            threshold: None,
        })
    }
}
