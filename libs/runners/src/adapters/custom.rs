//! Any other runner, through the shell commands of `[commands]`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use shortlist_core::{Commands, SelectionFormat};
use shortlist_datasets::reports::Producer;
use shortlist_datasets::reports::parsed::{expand, modified, within};
use shortlist_datasets::tables::lists::read_test_list;

use crate::command_line::CommandLine;
use crate::formats::write_names;
use crate::runner::{Execution, Launcher, Listing, RunRequest, Runner};

pub struct Custom {
    commands: Commands,
    arguments: Vec<String>,
    has_listed: bool,
}

impl Custom {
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

    fn shell(&self, launcher: &Launcher<'_>, script: &str) -> Result<Command> {
        let head = ["sh", "-c", script, "shortlist"].map(str::to_owned).to_vec();
        launcher.command(&CommandLine { head, arguments: self.arguments.clone() })
    }

    fn reports(&self, launcher: &Launcher<'_>, own_folder: &Path) -> Result<impl Iterator<Item = PathBuf>> {
        let places: Vec<PathBuf> = self
            .commands
            .reports
            .iter()
            .map(|pattern| within(&launcher.folder, pattern))
            .chain([own_folder.to_owned()])
            .collect();
        Ok(expand(&places)?.into_iter())
    }
}

impl Runner for Custom {
    fn name(&self) -> &'static str {
        "[commands]"
    }

    fn list(&mut self, launcher: &Launcher<'_>) -> Result<Listing> {
        let path = launcher.fresh_folder()?.join("the output of `list`");
        std::fs::write(&path, launcher.capture_stdout(&mut self.shell(launcher, &self.commands.list)?)?)?;
        let test_list = read_test_list(&path)?;
        self.has_listed = !test_list.tests.is_empty();
        Ok(Listing { cases: test_list.tests.len(), test_list, workers: 1 })
    }

    fn is_test_failure_code(&self, exit_code: i32) -> bool {
        (1..124).contains(&exit_code)
    }

    fn run(&mut self, launcher: &Launcher<'_>, order: &RunRequest) -> Result<Execution> {
        ensure!(
            self.has_listed || !self.commands.format.lists_tests_to_run(),
            "`list` in [commands] gave no tests, so no list of tests to run can be right"
        );
        let (selection, reports) = (launcher.fresh_folder()?.join("selection.txt"), launcher.fresh_folder()?);
        let text = write_names(self.commands.format, &order.selected, &order.skipped)?;
        std::fs::write(&selection, text).with_context(|| selection.display().to_string())?;
        let earlier: HashMap<PathBuf, _> =
            self.reports(launcher, &reports)?.map(|path| (path.clone(), modified(&path))).collect();
        let mut command = self.shell(launcher, &self.commands.run)?;
        let exit_code = launcher
            .run(command.env("SHORTLIST_SELECTION", selection).env("SHORTLIST_REPORTS", &reports), order)?;
        let written =
            self.reports(launcher, &reports)?.filter(|path| earlier.get(path) != Some(&modified(path)));
        Ok(Execution {
            exit_code,
            parsed: launcher.read_reports(written.collect(), Producer::Unknown, exit_code)?,
            threshold: None,
        })
    }
}
