//! CTest, through a file of exclusions.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;
use shortlist_core::{ListedTest, TestKind, TestName, paths};
use shortlist_datasets::files::read_text;
use shortlist_datasets::reports::Producer;

use super::repeats::keep_failures;
use crate::command_line::CommandLine;
use crate::execution::{Execution, Listing, RunRequest};
use crate::launcher::{Launcher, copy_report};
use crate::runner::{Adapter, Confirms, Runner, cores};
use crate::version::Version;
use crate::wrappers;

/// How to recognise and start CTest.
pub const ADAPTER: Adapter = Adapter {
    name: "CTest",
    usual_command: "ctest",
    programs: &["ctest"],
    subcommands: &[],
    build: |words, _| Ok(Box::new(Ctest { words, runs_untouched: false, dependencies: HashMap::new() })),
};

/// The first CTest that has `--exclude-from-file`.
const OLDEST_VERSION: Version = Version(3, 29, 0);
/// With these options CTest runs a script, a build or a dashboard's steps, even when it is asked only to list.
const OPTIONS_WITH_OTHER_STEPS: [&str; 9] = [
    "-S",
    "-SP",
    "--script",
    "--script-new-process",
    "--build-and-test",
    "-D",
    "--dashboard",
    "-M",
    "--test-model",
];
/// With these options CTest writes a report that Shortlist cannot keep.
const OPTIONS_WITH_REPORTS: [&str; 4] = ["-T", "--test-action", "-O", "--output-log"];
/// Every start of CTest writes these files in the build's folder. `--rerun-failed` reads the second.
const LOGS: [&str; 2] = ["Testing/Temporary/LastTest.log", "Testing/Temporary/LastTestsFailed.log"];
/// CTest's exit status when tests have failed.
const TESTS_FAILED: i32 = 8;
const SOURCE_EXTENSIONS: [&str; 4] = ["c", "cc", "cpp", "cxx"];

struct Ctest {
    words: CommandLine,
    /// CTest is too old for Shortlist's options, or the command does more than run tests.
    runs_untouched: bool,
    /// The tests that each test names in its property `DEPENDS`.
    dependencies: HashMap<String, Vec<String>>,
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
    #[serde(default)]
    properties: Vec<Property>,
}

#[derive(Deserialize)]
struct Property {
    name: String,
    value: Value,
}

impl ShownTest {
    /// The items of a property that is a list.
    fn items<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let named = self.properties.iter().filter(move |property| property.name == name);
        named.filter_map(|property| property.value.as_array()).flatten().filter_map(Value::as_str)
    }

    /// The tests whose effects it may need. CTest makes a clean-up depend on all users of its fixture.
    fn dependencies(&self) -> Vec<String> {
        if self.items("FIXTURES_CLEANUP").next().is_some() {
            return Vec::new();
        }
        self.items("DEPENDS").map(str::to_owned).collect()
    }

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
    /// Fails if the command must run as it is.
    fn ensure_supported(&self, launcher: &Launcher) -> Result<()> {
        let words = &self.words.arguments;
        let has_other_action = words.windows(2).any(|pair| {
            ["-T", "--test-action"].contains(&pair[0].as_str()) && !pair[1].eq_ignore_ascii_case("test")
        });
        ensure!(
            !has_other_action && !self.words.has_flag(&OPTIONS_WITH_OTHER_STEPS),
            "the command has other steps than testing"
        );
        self.words.ensure_tests_run(&["-N", "--show-only", "--show-only=human", "--show-only=json-v1"])?;
        let mut words = self.words.without_arguments();
        words.add("--version");
        let output = launcher.capture_stdout(&mut launcher.command(&words)?)?;
        match output.split_once(" version ").and_then(|(_, after)| Version::find_in(after)) {
            Some(version) => version.ensure_at_least(OLDEST_VERSION, ADAPTER.name),
            None => Ok(()),
        }
    }

    /// Where a path leads that the user gave to CTest, which takes it from the build folder.
    fn resolve(&self, launcher: &Launcher, path: &str) -> Result<PathBuf> {
        let mut folder = self.words.value(&["--test-dir", "--build-dir"]);
        if folder.is_none() && self.words.value(&["--preset"]).is_some() {
            let output = self.show(launcher, "--show-only")?;
            folder = output.lines().find_map(|line| line.strip_prefix("Test project ")).map(str::to_owned);
        }
        Ok(launcher.resolve(folder.unwrap_or_default()).join(path))
    }

    /// What CTest prints under an option that makes it run no test.
    fn show(&self, launcher: &Launcher, option: &str) -> Result<String> {
        let mut words = self.words.clone();
        words.take(&["--output-junit"]);
        words.add(option);
        launcher.capture_stdout(&mut launcher.command(&words)?)
    }

    /// The skipped tests that no selected one depends on, directly or not.
    fn unneeded<'a>(&self, request: &'a RunRequest) -> impl Iterator<Item = &'a String> {
        let mut needed = HashSet::new();
        let mut pending = Vec::from_iter(&request.selected);
        while let Some(test) = pending.pop() {
            for dependency in self.dependencies.get(test).into_iter().flatten() {
                if needed.insert(dependency) {
                    pending.push(dependency);
                }
            }
        }
        request.skipped.iter().filter(move |test| !needed.contains(test))
    }

    /// Writes a file with the user's own exclusions and the request's, and makes the command read it.
    fn exclude(&self, launcher: &Launcher, words: &mut CommandLine, request: &RunRequest) -> Result<()> {
        let mut lines = String::new();
        if let Some(users_file) = words.take(&["--exclude-from-file"]) {
            lines = read_text(&self.resolve(launcher, &users_file)?)? + "\n";
        }
        // A name with a line break would exclude two other tests.
        for test in self.unneeded(request).filter(|test| !test.contains(['\n', '\r'])) {
            lines.extend([test, "\n"]);
        }
        let file = launcher.fresh_folder()?.join("exclusions.txt");
        std::fs::write(&file, lines)?;
        words.take(&["--no-tests"]);
        words.add("--no-tests=error");
        words.add("--exclude-from-file");
        words.add(file.to_string_lossy());
        Ok(())
    }

    fn workers(&self) -> usize {
        match self.words.value(&["-j", "--parallel"]).or(self.words.variable("CTEST_PARALLEL_LEVEL")) {
            Some(level) => level.parse().unwrap_or(cores()),
            None => 1,
        }
    }
}

impl Runner for Ctest {
    fn name(&self) -> &'static str {
        ADAPTER.name
    }

    fn list(&mut self, launcher: &Launcher) -> Result<Listing> {
        let supported = self.ensure_supported(launcher);
        self.runs_untouched = supported.is_err();
        supported?;
        let output = self.show(launcher, "--show-only=json-v1")?;
        // CTest may first say which folder it changes to.
        let json = &output[output.find('{').context("CTest showed no tests")?..];
        let shown: Shown = serde_json::from_str(json).context("CTest's list cannot be read")?;
        let mut tests = Vec::new();
        let mut seen = HashSet::new();
        for test in &shown.tests {
            let name = test.name.trim();
            self.dependencies.entry(name.to_owned()).or_default().extend(test.dependencies());
            // Tests of one name, in several folders, can only be excluded together.
            if seen.insert(name) {
                tests.push(ListedTest::new(TestName::new(TestKind::CtestName, name), test.file(launcher)));
            }
        }
        Ok(Listing::exact(tests, self.workers()))
    }

    fn confirms(&self, launcher: &Launcher) -> Confirms {
        let writes_reports = self.words.value(&OPTIONS_WITH_REPORTS).is_some()
            || self.words.variable("GTEST_OUTPUT").is_some();
        // Only a start of CTest tells a preset's folder, and that start would replace the logs.
        let knows_logs = self.words.value(&["--preset"]).is_none()
            && self.resolve(launcher, LOGS[0]).is_ok_and(|log| log.exists());
        Confirms::whole_tests_if(
            !writes_reports && knows_logs && wrappers::start_only(&self.words.head, &ADAPTER),
        )
    }

    fn is_test_failure_code(&self, exit_code: i32) -> bool {
        exit_code == TESTS_FAILED
    }

    fn run(&mut self, launcher: &Launcher, request: &RunRequest) -> Result<Execution> {
        if self.runs_untouched {
            return launcher.run_untouched(&self.words);
        }
        let report = launcher.fresh_folder()?.join("report.xml");
        let mut words = self.words.clone();
        let users_report =
            words.take(&["--output-junit"]).map(|path| self.resolve(launcher, &path)).transpose()?;
        words.add("--output-junit");
        words.add(report.to_string_lossy());
        if !request.skipped.is_empty() {
            self.exclude(launcher, &mut words, request)?;
        }
        let mut kept_logs = Vec::new();
        if request.is_confirmation() {
            for log in LOGS {
                let copy = launcher.fresh_folder()?.join("log");
                let path = self.resolve(launcher, log)?;
                copy_report(&path, &copy)?;
                kept_logs.push((copy, path));
            }
        }
        let exit_code = launcher.run(&mut launcher.command(&words)?, request)?;
        for (copy, path) in kept_logs {
            copy_report(&copy, &path)?;
        }
        if !request.is_retry
            && let Some(path) = users_report
        {
            copy_report(&report, &path)?;
        }
        let mut execution = launcher.read_reports([report], Producer::Ctest, exit_code)?;
        // CTest reports only a test's last attempt, so a name that repeats is that of two tests.
        keep_failures(&mut execution);
        Ok(execution)
    }
}
