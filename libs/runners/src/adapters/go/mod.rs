//! `go test`, through its own flags and the events of `-json`.

mod arguments;
mod batches;
mod output;

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use arguments::Arguments;
use batches::batches;
use indexmap::IndexSet;
use output::Output;
use regex::Regex;
use shortlist_core::{ListedTest, TestName};
use shortlist_datasets::reports::{GoEvent, Producer};

use crate::command_line::CommandLine;
use crate::execution::{Execution, Listing, RunRequest};
use crate::launcher::Launcher;
use crate::runner::{Adapter, Runner, cores};

/// How to recognise and start `go test`.
pub const ADAPTER: Adapter = Adapter {
    name: "go test",
    usual_command: "go test ./...",
    programs: &["go"],
    subcommands: &["test"],
    build: |words, _| Ok(Box::new(GoTest { arguments: Arguments::new(words) })),
};

/// This finds the test functions in a source file.
const DECLARATION: &str = r"(?m)^func\s+((?:Test|Example|Fuzz)\w*)\s*\(";
/// This tells the lines of `-list` that name a test function from whatever else a package prints.
const LISTED_FUNCTION: &str = r"^((?:Test|Example|Fuzz)(?:[^\p{Ll}\W]\w*)?)\n$";

struct GoTest {
    arguments: Arguments,
}

impl GoTest {
    /// The file that declares each test function.
    fn files(&self, launcher: &Launcher) -> Result<HashMap<TestName, String>> {
        let declaration = Regex::new(DECLARATION)?;
        let mut files = HashMap::new();
        for line in launcher.capture_stdout(&mut launcher.command(&self.arguments.list_files())?)?.lines() {
            let fields: Vec<&str> = line.split('\t').collect();
            let [package, folder, ref names @ ..] = fields[..] else { continue };
            for file in names.iter().map(|name| Path::new(folder).join(name)) {
                let Ok(source) = std::fs::read_to_string(&file) else { continue };
                let Some(path) = launcher.repository_path(&file) else { continue };
                for found in declaration.captures_iter(&source) {
                    files.insert(TestName::go_function(package, &found[1]), path.clone());
                }
            }
        }
        Ok(files)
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
        for (number, batch) in batches(request).into_iter().enumerate() {
            if launcher.interruption().is_some() {
                break;
            }
            let profile = folder.join(format!("{number}.cover"));
            let words = self.arguments.run_part(&batch.packages, &Vec::from_iter(batch.skipped), &profile);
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
        ensure!(!self.arguments.runs_more_than_tests(), "benchmarks and fuzzing cannot be selected");
        let is_wanted = self.arguments.name_filter()?;
        let listed_function = Regex::new(LISTED_FUNCTION)?;
        let output = launcher.capture_stdout(&mut launcher.command(&self.arguments.list_tests())?)?;
        let mut names = IndexSet::new();
        for event in output.lines().filter_map(|line| GoEvent::parse(line.as_bytes())) {
            if let Some(found) = event.output.as_deref().and_then(|line| listed_function.captures(line))
                && is_wanted(&found[1])
            {
                names.insert(TestName::go_function(&event.package, &found[1]));
            }
        }
        let files = self.files(launcher)?;
        let with_file = |name: TestName| {
            let file = files.get(&name).cloned();
            ListedTest::new(name, file)
        };
        let workers = self.arguments.packages_at_a_time().unwrap_or(cores());
        Ok(Listing::exact(names.into_iter().map(with_file).collect(), workers))
    }

    fn run(&mut self, launcher: &Launcher, request: &RunRequest) -> Result<Execution> {
        let report = launcher.fresh_folder()?.join("events.jsonl");
        let mut events = BufWriter::new(File::create(&report)?);
        let mut output = Output::new(self.arguments.style());
        let mut start = |words: CommandLine| {
            launcher.run_reading(&mut launcher.command(&words)?, request, |line| {
                events.write_all(&[line, b"\n"].concat())?;
                output.show(line)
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
        launcher.read_reports(reports, Producer::Go, exit_code)
    }
}
