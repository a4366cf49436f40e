//! Any other runner, through the shell commands of `[commands]`.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use shortlist_core::{Commands, SelectionFormat};
use shortlist_datasets::reports::Producer;
use shortlist_datasets::reports::parsed::{expand, modified, within};
use shortlist_datasets::tables::lists::read_test_list;

use crate::command_line::CommandLine;
use crate::execution::{Execution, Listing, RunRequest};
use crate::formats::{Consumer, write_names};
use crate::launcher::Launcher;
use crate::runner::{Confirms, Runner};

/// From this exit status up, it is `timeout`, the shell or a signal that speaks, and not the tests.
const FIRST_SHELL_STATUS: i32 = 124;

/// The shell's commands that prepare for a run, and check nothing.
const PREPARATIONS: [&str; 6] = ["cd", "export", "mkdir", "rm", "source", "."];

/// A runner that the user has described with two shell commands.
pub struct Custom {
    commands: Commands,
    arguments: Vec<String>,
    has_listed: bool,
}

impl Custom {
    /// `arguments` are the words after `--`, which both commands get as `"$@"`.
    pub fn new(commands: Commands, arguments: &[String]) -> Result<Self> {
        ensure!(
            arguments.is_empty() || commands.run.contains("$@"),
            "`run` in [commands] has no \"$@\", so `{}` would be lost; leave it out, or pass --runner",
            arguments.join(" ")
        );
        ensure!(
            commands.format != SelectionFormat::Json,
            "`format` in [commands] must be one that a runner takes, not `json`"
        );
        Ok(Self { commands, arguments: arguments.to_vec(), has_listed: false })
    }

    fn shell(&self, launcher: &Launcher, script: &str) -> Result<Command> {
        let head = ["sh", "-c", script, "shortlist"].map(str::to_owned).to_vec();
        launcher.command(&CommandLine { head, arguments: self.arguments.clone() })
    }

    /// The text of the file that `run` reads.
    fn selection(&self, launcher: &Launcher, request: &RunRequest) -> Result<String> {
        let arguments = shlex::try_join(self.arguments.iter().map(String::as_str))?;
        let command = format!("{} {arguments}", self.commands.run);
        let consumer = Consumer { repo_root: &launcher.settings.repo_root, command: &command };
        let (selected, skipped) = match request.skipped.split_at_checked(1) {
            // The command starts only for its other steps. Runners take an empty selection for all tests, or for an error.
            Some(one_and_rest) if request.selected.is_empty() => one_and_rest,
            _ => (&request.selected[..], &request.skipped[..]),
        };
        write_names(self.commands.format, selected, skipped, consumer)
    }

    /// The files that may be reports: those in the configured places, and those in `own_folder`.
    fn reports(&self, launcher: &Launcher, own_folder: &Path) -> Result<BTreeSet<PathBuf>> {
        let mut places: Vec<PathBuf> =
            self.commands.reports.iter().map(|pattern| within(&launcher.settings.folder, pattern)).collect();
        places.push(own_folder.to_owned());
        expand(&places)
    }
}

/// Knows `coverage`, `--cov` and `kcov`, among others.
fn is_word_for_coverage(word: &str) -> bool {
    let word = word.to_lowercase();
    word.starts_with("cov") || word.ends_with("cov")
}

impl Runner for Custom {
    fn name(&self) -> &'static str {
        "[commands]"
    }

    fn list(&mut self, launcher: &Launcher) -> Result<Listing> {
        let path = launcher.fresh_folder()?.join("the output of `list`");
        std::fs::write(&path, launcher.capture_stdout(&mut self.shell(launcher, &self.commands.list)?)?)?;
        let test_list = read_test_list(&path)?;
        self.has_listed = !test_list.tests.is_empty();
        Ok(Listing { cases: test_list.tests.len(), test_list, workers: 1, is_separable: false, shard: None })
    }

    fn is_test_failure_code(&self, exit_code: i32) -> bool {
        (1..FIRST_SHELL_STATUS).contains(&exit_code)
    }

    /// Only reports in `$SHORTLIST_REPORTS` are each start's own, and nothing tells where coverage goes.
    fn confirms(&self, _: &Launcher) -> Confirms {
        let mut texts = self.arguments.iter().chain([&self.commands.run]);
        let names_coverage =
            texts.any(|text| text.split(|c: char| !c.is_alphabetic()).any(is_word_for_coverage));
        Confirms::whole_tests_if(
            self.commands.reports.is_empty() && !names_coverage && !self.has_other_work(),
        )
    }

    fn has_other_work(&self) -> bool {
        let is_step = |command: &&str| {
            command.split_whitespace().next().is_some_and(|program| !PREPARATIONS.contains(&program))
        };
        self.commands.run.split("&&").filter(is_step).count() > 1
    }

    fn run(&mut self, launcher: &Launcher, request: &RunRequest) -> Result<Execution> {
        ensure!(
            self.has_listed || !self.commands.format.lists_tests_to_run(),
            "`list` in [commands] gave no tests, so no list of tests to run can be right"
        );
        let selection = launcher.fresh_folder()?.join("selection.txt");
        std::fs::write(&selection, self.selection(launcher, request)?)
            .with_context(|| selection.display().to_string())?;
        let own_folder = launcher.fresh_folder()?;
        // A report that the run leaves untouched is left over from another run.
        let earlier = self.reports(launcher, &own_folder)?;
        let earlier: HashMap<&PathBuf, _> = earlier.iter().map(|path| (path, modified(path))).collect();

        let mut command = self.shell(launcher, &self.commands.run)?;
        command.env("SHORTLIST_SELECTION", selection).env("SHORTLIST_REPORTS", &own_folder);
        let exit_code = launcher.run(&mut command, request)?;
        let mut written = self.reports(launcher, &own_folder)?;
        written.retain(|path| earlier.get(path) != Some(&modified(path)));
        launcher.read_reports(written, Producer::Unknown, exit_code)
    }
}
