//! CTest, through a file of exclusions.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use shortlist_core::{ListedTest, TestKind, TestName, paths};
use shortlist_datasets::files::read_text;
use shortlist_datasets::reports::Producer;

use crate::command_line::CommandLine;
use crate::execution::{Execution, Listing, RunRequest};
use crate::launcher::{Launcher, copy_report};
use crate::runner::{Adapter, Runner, cores};

/// How to recognise and start CTest.
pub const ADAPTER: Adapter = Adapter {
    name: "CTest",
    usual_command: "ctest",
    programs: &["ctest"],
    subcommands: &[],
    build: |words, _| Ok(Box::new(Ctest { words })),
};

/// CTest's exit status when tests have failed.
const TESTS_FAILED: i32 = 8;
const SOURCE_EXTENSIONS: [&str; 4] = ["c", "cc", "cpp", "cxx"];

struct Ctest {
    words: CommandLine,
}

/// The output of `--show-only=json-v1`.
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

impl ShownTest {
    /// A script on its command line, else the source file that its program is named after.
    fn file(&self, launcher: &Launcher) -> Option<String> {
        let is_script = |word: &&String| paths::has_source_extension(word) && Path::new(word).is_absolute();
        let mut scripts = self.command.iter().filter(is_script);
        if let Some(script) = scripts.find_map(|script| launcher.repository_path(Path::new(script))) {
            return Some(script);
        }
        let program = paths::stem(self.command.first()?);
        let source = |extension: &&str| launcher.settings.tree.find(&format!("{program}.{extension}"));
        SOURCE_EXTENSIONS.iter().find_map(source).map(str::to_owned)
    }
}

impl Ctest {
    fn workers(&self) -> usize {
        match self.words.value(&["-j", "--parallel"]).or(std::env::var("CTEST_PARALLEL_LEVEL").ok()) {
            Some(level) => level.parse().unwrap_or(cores()),
            None => 1,
        }
    }
}

/// Writes `file` with the user's own exclusions and `skipped`, and makes the command read it.
fn exclude(words: &mut CommandLine, skipped: &[String], build_folder: &Path, file: &Path) -> Result<()> {
    let mut lines = String::new();
    if let Some(users_file) = words.take(&["--exclude-from-file"]) {
        lines = read_text(&build_folder.join(users_file))? + "\n";
    }
    // A name with a line break would exclude two other tests.
    for test in skipped.iter().filter(|test| !test.contains(['\n', '\r'])) {
        lines.extend([test, "\n"]);
    }
    std::fs::write(file, lines)?;
    words.take(&["--no-tests"]);
    words.add("--no-tests=error");
    words.add("--exclude-from-file");
    words.add(file.to_string_lossy());
    Ok(())
}

impl Runner for Ctest {
    fn name(&self) -> &'static str {
        ADAPTER.name
    }

    fn list(&mut self, launcher: &Launcher) -> Result<Listing> {
        self.words.ensure_tests_run(&["-N", "--show-only"])?;
        let mut words = self.words.clone();
        words.take(&["--output-junit"]);
        words.add("--show-only=json-v1");
        let output = launcher.capture_stdout(&mut launcher.command(&words)?)?;
        // CTest may first say which folder it changes to.
        let json = &output[output.find('{').context("CTest showed no tests")?..];
        let shown: Shown = serde_json::from_str(json).context("CTest's list cannot be read")?;
        let mut tests = Vec::new();
        let mut seen = HashSet::new();
        for test in &shown.tests {
            let name = test.name.trim();
            // Tests of one name, in several folders, can only be excluded together.
            if seen.insert(name) {
                tests.push(ListedTest::new(TestName::new(TestKind::CtestName, name), test.file(launcher)));
            }
        }
        Ok(Listing::exact(tests, self.workers()))
    }

    fn is_test_failure_code(&self, exit_code: i32) -> bool {
        exit_code == TESTS_FAILED
    }

    fn run(&mut self, launcher: &Launcher, request: &RunRequest) -> Result<Execution> {
        let folder = launcher.fresh_folder()?;
        let report = folder.join("report.xml");
        let mut words = self.words.clone();
        let build_folder = launcher.resolve(words.value(&["--test-dir"]).unwrap_or_default());
        let users_report = words.take(&["--output-junit"]);
        words.add("--output-junit");
        words.add(report.to_string_lossy());
        if !request.skipped.is_empty() {
            exclude(&mut words, &request.skipped, &build_folder, &folder.join("exclusions.txt"))?;
        }
        let exit_code = launcher.run(&mut launcher.command(&words)?, request)?;
        if !request.is_retry
            && let Some(path) = users_report
        {
            copy_report(&report, &build_folder.join(path))?;
        }
        launcher.read_reports([report], Producer::Ctest, exit_code)
    }
}
