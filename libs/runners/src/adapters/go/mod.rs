//! `go test`, through its own flags and the events of `-json`.

mod arguments;
mod batches;
mod listing;
mod output;

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use arguments::Arguments;
use batches::{PackageOrder, batches};
use listing::{FunctionFinder, Package, output_by_package};
use output::Output;
use serde::Deserialize;
use shortlist_console::note;
use shortlist_core::wording::some_of;
use shortlist_core::{ListedTest, TestName};
use shortlist_datasets::reports::Producer;

use super::repeats::keep_failures;
use crate::command_line::CommandLine;
use crate::execution::{Execution, Listing, RunRequest};
use crate::launcher::Launcher;
use crate::runner::{Adapter, Confirms, Runner, cores};
use crate::version::Version;
use crate::wrappers;

/// How to recognise and start `go test`.
pub const ADAPTER: Adapter = Adapter {
    name: "go test",
    usual_command: "go test ./...",
    programs: &["go"],
    subcommands: &["test"],
    build: |words, _| Ok(Box::new(GoTest::new(words))),
};

/// The first Go that has `-skip`.
const OLDEST_VERSION: Version = Version(1, 20, 0);
/// Go's name for the package of the source files on a command line.
const PACKAGE_OF_FILES: &str = "command-line-arguments";

struct GoTest {
    arguments: Arguments,
    /// Go is too old for Shortlist's flags, or the command runs no test.
    runs_untouched: bool,
    /// The import paths of all packages, in Go's order.
    packages: Vec<String>,
    /// The packages whose lists cannot be trusted, and which therefore always run whole.
    whole_packages: Vec<String>,
    /// Where the command names source files, the import path of their folder.
    package_of_files: Option<String>,
}

/// The output of `go env -json`.
#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
struct Settings {
    goversion: String,
    goflags: String,
}

impl Settings {
    fn ensure_supported(&self) -> Result<()> {
        // Go tells its version in this way from 1.16 on.
        ensure!(!self.goversion.is_empty(), "Shortlist needs Go {OLDEST_VERSION} or later");
        Version::find_in(&self.goversion).map_or(Ok(()), |found| found.ensure_at_least(OLDEST_VERSION, "Go"))
    }
}

fn list_packages(launcher: &Launcher, words: &CommandLine) -> Result<Vec<Package>> {
    let output = launcher.capture_stdout(&mut launcher.command(words)?)?;
    let packages = serde_json::Deserializer::from_str(from_first_object(&output)).into_iter();
    packages.collect::<Result<_, _>>().context("the output of `go list` cannot be read")
}

/// A wrapper may print before Go does.
fn from_first_object(output: &str) -> &str {
    &output[output.find('{').unwrap_or(0)..]
}

impl GoTest {
    fn new(words: CommandLine) -> Self {
        Self {
            arguments: Arguments::new(words),
            runs_untouched: false,
            packages: Vec::new(),
            whole_packages: Vec::new(),
            package_of_files: None,
        }
    }

    /// Takes in `GOFLAGS`. Fails if no tests can be selected for this command with this Go.
    fn read_settings(&mut self, launcher: &Launcher) -> Result<()> {
        ensure!(
            self.arguments.given.head.last().is_some_and(|word| word == "test"),
            "a wrapper must take `test`, `list` and `env` as `go` does"
        );
        let output = launcher.capture_stdout(&mut launcher.command(&self.arguments.show_settings())?)?;
        let settings =
            Settings::deserialize(&mut serde_json::Deserializer::from_str(from_first_object(&output)))
                .context("the output of `go env` cannot be read")?;
        self.arguments.set_defaults(&settings.goflags)?;
        let supported = settings.ensure_supported();
        self.runs_untouched = supported.is_err() || self.arguments.runs_no_test();
        supported?;
        ensure!(!self.arguments.runs_no_test(), "with these flags, none would run");
        ensure!(!self.arguments.runs_more_than_tests(), "benchmarks and fuzzing cannot be selected");
        Ok(())
    }

    /// The package's name in the names of its tests, which is the same however the command gives the package.
    fn name_package(&mut self, launcher: &Launcher, package: &Package) -> String {
        // Outside a module, a folder has no import path either.
        if package.import_path == PACKAGE_OF_FILES
            && let Ok(mut found) = list_packages(launcher, &self.arguments.list_package_in(&package.dir))
            && let Some(Package { import_path, .. }) = found.pop()
        {
            self.package_of_files = Some(import_path.clone());
            return import_path;
        }
        package.import_path.clone()
    }

    /// Writes one line of Go's output to the report, under the package's name from [`Self::name_package`].
    fn write_event(&self, report: &mut impl Write, line: &[u8]) -> std::io::Result<()> {
        match &self.package_of_files {
            Some(name) => {
                let field = |package: &str| format!(r#""Package":"{package}""#);
                let renamed =
                    String::from_utf8_lossy(line).replacen(&field(PACKAGE_OF_FILES), &field(name), 1);
                report.write_all(renamed.as_bytes())?;
            }
            None => report.write_all(line)?,
        }
        report.write_all(b"\n")
    }

    /// Packages that run side by side have no order that their tests could rely on.
    fn package_order(&self, launcher: &Launcher) -> PackageOrder<'_> {
        if launcher.settings.keep_order && self.arguments.packages_at_a_time() == Some(1) {
            PackageOrder::Fixed(&self.packages)
        } else {
            PackageOrder::Free
        }
    }

    /// Runs a part of the tests through `start`, batch by batch, and gives the highest exit status.
    fn run_batches(
        &self,
        launcher: &Launcher,
        request: &RunRequest,
        mut start: impl FnMut(CommandLine) -> Result<i32>,
    ) -> Result<i32> {
        let folder = launcher.fresh_folder()?;
        let mut exit_code = 0;
        // Each start would replace the coverage profile of the one before, so each has its own.
        let mut profiles = Vec::new();
        let arguments = if request.is_confirmation() { &self.arguments.uncached() } else { &self.arguments };
        let batches = batches(request, &self.whole_packages, self.package_order(launcher));
        for (number, batch) in batches.into_iter().enumerate() {
            if launcher.interruption().is_some() {
                break;
            }
            let profile = folder.join(format!("{number}.cover"));
            let words = arguments.run_part(&batch.packages, &Vec::from_iter(batch.skipped), &profile);
            exit_code = exit_code.max(start(words)?);
            profiles.push(profile);
        }
        if !request.is_retry
            && let Some(wanted_at) = self.arguments.cover_profile()
        {
            join_profiles(&profiles, &launcher.resolve(wanted_at))?;
        }
        Ok(exit_code)
    }
}

fn join_profiles(parts: &[PathBuf], wanted_at: &Path) -> Result<()> {
    let mut joined = String::new();
    for (number, text) in parts.iter().filter_map(|part| std::fs::read_to_string(part).ok()).enumerate() {
        // Each part starts with a line that names the mode, and a profile may have only one.
        let repeated_lines = if number == 0 { 0 } else { 1 };
        joined.extend(text.split_inclusive('\n').skip(repeated_lines));
    }
    std::fs::write(wanted_at, joined).with_context(|| wanted_at.display().to_string())
}

impl Runner for GoTest {
    fn name(&self) -> &'static str {
        ADAPTER.name
    }

    fn list(&mut self, launcher: &Launcher) -> Result<Listing> {
        self.read_settings(launcher)?;
        let is_wanted = self.arguments.name_filter()?;
        // This also builds and vets every package, so those that a subset leaves out are still checked.
        let events = launcher.capture_stdout(&mut launcher.command(&self.arguments.list_tests())?)?;
        let mut printed = output_by_package(&events);
        let finder = FunctionFinder::new()?;
        let mut tests = Vec::new();
        for package in list_packages(launcher, &self.arguments.list_packages())? {
            let found = finder.tests_of(&package, &printed.remove(&package.import_path).unwrap_or_default());
            let name = self.name_package(launcher, &package);
            let mut paths: HashMap<&PathBuf, Option<String>> = HashMap::new();
            for (function, file) in found.functions.iter().filter(|(function, _)| is_wanted(function)) {
                let path = paths.entry(file).or_insert_with(|| launcher.repository_path(file));
                tests.push(ListedTest::new(TestName::go_function(&name, function), path.clone()));
            }
            if !found.is_complete {
                self.whole_packages.push(name.clone());
            }
            self.packages.push(name);
        }
        if !self.whole_packages.is_empty() {
            note!(
                "`go test -list` may not show all that these packages check, so they run whole: {}",
                some_of(&self.whole_packages)
            );
        }
        Ok(Listing::exact(tests, self.arguments.packages_at_a_time().unwrap_or(cores())))
    }

    fn confirms(&self, _: &Launcher) -> Confirms {
        let is_plain = wrappers::start_only(&self.arguments.given.head, &ADAPTER);
        Confirms::whole_tests_if(is_plain && !self.arguments.writes_other_profiles())
    }

    fn has_other_work(&self) -> bool {
        !self.whole_packages.is_empty()
    }

    fn run(&mut self, launcher: &Launcher, request: &RunRequest) -> Result<Execution> {
        if self.runs_untouched {
            return launcher.run_untouched(&self.arguments.given);
        }
        let report = launcher.fresh_folder()?.join("events.jsonl");
        let mut events = BufWriter::new(File::create(&report)?);
        let mut output = Output::new(self.arguments.style());
        let mut start = |words: CommandLine| {
            launcher.run_reading(&mut launcher.command(&words)?, request, |line| {
                self.write_event(&mut events, line)?;
                if request.is_confirmation() { Ok(()) } else { output.show(line) }
            })
        };
        let exit_code = if request.is_partial() {
            self.run_batches(launcher, request, start)?
        } else {
            start(self.arguments.run_all())?
        };
        events.flush()?;
        output.finish()?;
        // An empty file would count as a report that cannot be read.
        let has_events = report.metadata().is_ok_and(|file| file.len() > 0);
        let reports = if has_events { vec![report] } else { Vec::new() };
        let mut execution = launcher.read_reports(reports, Producer::Go, exit_code)?;
        // Go never retries. A name repeats under `-count` or `-cpu`, or in a package and its `_test` package.
        keep_failures(&mut execution);
        Ok(execution)
    }
}
