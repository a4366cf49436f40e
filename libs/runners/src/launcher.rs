//! Starts runners, and gives each start a folder that no other run has written to.

use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use shortlist_core::paths;
use shortlist_datasets::reports::parsed::ParsedReports;
use shortlist_datasets::reports::{Producer, Reports, SourceTree};
use shortlist_process::Signals;
use shortlist_project::Project;
use tempfile::TempDir;

use crate::command_line::CommandLine;
use crate::runner::{Execution, RunRequest};

pub struct Launcher<'a> {
    pub(crate) project: &'a Project,
    pub(crate) folder: PathBuf,
    pub(crate) tree: SourceTree,
    /// No test will be run.
    pub(crate) lists_only: bool,
    /// If the run turns out to be a full one.
    pub may_collect_coverage: bool,
    scratch: TempDir,
    signals: Signals,
}

impl<'a> Launcher<'a> {
    pub fn new(project: &'a Project, lists_only: bool, may_collect_coverage: bool) -> Result<Self> {
        let scratch = TempDir::with_prefix("shortlist-").context("cannot make a temporary folder")?;
        Ok(Self {
            project,
            folder: project.runner_folder(),
            tree: project.source_tree(),
            lists_only,
            may_collect_coverage,
            scratch,
            signals: Signals::catch()?,
        })
    }

    /// The signal that has asked this process to stop.
    pub fn interruption(&self) -> Option<i32> {
        self.signals.caught()
    }

    pub(crate) fn fresh_folder(&self) -> Result<PathBuf> {
        Ok(TempDir::with_prefix_in("start-", self.scratch.path())
            .context("cannot make a temporary folder")?
            .keep())
    }

    /// Takes leading `NAME=value` words, with or without `env`, as variables.
    pub(crate) fn command(&self, words: &CommandLine) -> Result<Command> {
        let mut words: Vec<&str> = words.all().map(String::as_str).collect();
        if words.first() == Some(&"env") && words.get(1).is_some_and(|next| !next.starts_with('-')) {
            words.remove(0);
        }
        let variables: Vec<(&str, &str)> = words.iter().map_while(|word| word.split_once('=')).collect();
        let (program, arguments) =
            words[variables.len()..].split_first().context("the test command is empty")?;
        let own_path =
            variables.iter().rfind(|(name, _)| *name == "PATH").map(|(_, path)| OsString::from(path));
        let found =
            which::which_in(program, own_path.or(std::env::var_os("PATH")), &self.folder).map_err(|_| {
                anyhow!("cannot start `{program}` in {}: there is no such program", self.folder.display())
            })?;
        let mut command = Command::new(found);
        command.args(arguments).envs(variables).current_dir(&self.folder);
        Ok(command)
    }

    /// Runs tests, with the runner's output where the user expects it.
    pub(crate) fn run(&self, command: &mut Command, order: &RunRequest) -> Result<i32> {
        self.signals.wait_for(&mut start(marked(command, order))?)
    }

    pub(crate) fn start_and_wait_until(
        &self,
        command: &mut Command,
        is_ready: impl Fn() -> bool,
    ) -> Result<Child> {
        let mut child = start(marked(command, &RunRequest::default()))?;
        self.signals.wait_until(&mut child, is_ready)?;
        Ok(child)
    }

    pub(crate) fn wait_for(&self, child: &mut Child) -> Result<i32> {
        self.signals.wait_for(child)
    }

    /// For a runner that took no hook, and so reports nothing.
    pub(crate) fn run_untouched(&self, words: &CommandLine) -> Result<Execution> {
        let exit_code = self.run(&mut self.command(words)?, &RunRequest::default())?;
        Ok(Execution { exit_code, parsed: ParsedReports::default(), threshold: None })
    }

    /// Runs tests, and shows each line of standard output to `read` instead of the user.
    pub(crate) fn run_reading(
        &self,
        command: &mut Command,
        order: &RunRequest,
        mut read: impl FnMut(&[u8]) -> Result<()> + Send,
    ) -> Result<i32> {
        let mut child = start(marked(command, order).stdout(Stdio::piped()))?;
        let output = BufReader::new(child.stdout.take().context("the runner has no output")?);
        std::thread::scope(|scope| {
            let reader = scope.spawn(move || output.split(b'\n').try_for_each(|line| read(&line?)));
            let status = self.signals.wait_for(&mut child);
            reader.join().map_err(|_| anyhow!("the runner's output could not be read"))?.and(status)
        })
    }

    /// The standard output of a command that must succeed. Its errors, and a compiler's progress, go to the user.
    pub(crate) fn capture_stdout(&self, command: &mut Command) -> Result<String> {
        let output = self.fresh_folder()?.join("output");
        let status = self
            .signals
            .wait_for(&mut start(command.stdin(Stdio::null()).stdout(File::create(&output)?))?)?;
        ensure!(status == 0, "the runner exited with {status}");
        Ok(String::from_utf8_lossy(&std::fs::read(output)?).into_owned())
    }

    pub(crate) fn read_reports(
        &self,
        paths: Vec<PathBuf>,
        producer: Producer,
        exit_code: i32,
    ) -> Result<ParsedReports> {
        let mut reports = Reports::new(&self.tree, exit_code == 0);
        (reports.producer, reports.unit) = (producer, self.project.config.unit);
        ParsedReports::new(paths.into_iter().filter(|path| path.exists()), reports)
    }

    /// Git's spelling of a file in the repository.
    pub(crate) fn repository_path(&self, file: &Path) -> Option<String> {
        let (file, top) =
            (self.folder.join(file).canonicalize().ok()?, self.project.repo_root().canonicalize().ok()?);
        Some(paths::normalize(file.strip_prefix(top).ok()?.to_str()?, Path::new("")))
    }
}

/// Tells coverage gates further down to stand down.
fn marked<'c>(command: &'c mut Command, order: &RunRequest) -> &'c mut Command {
    if order.is_partial() {
        command.env("SHORTLIST_PARTIAL", "1")
    } else {
        command.env_remove("SHORTLIST_PARTIAL")
    }
}

fn start(command: &mut Command) -> Result<Child> {
    command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))
}

/// Gives the user the report that their own options asked for.
pub(crate) fn copy_report(report: &Path, wanted_at: &Path) -> Result<()> {
    let copy = || {
        std::fs::create_dir_all(wanted_at.parent().unwrap_or(Path::new(".")))?;
        std::fs::copy(report, wanted_at).map(drop)
    };
    if report.exists() { copy().with_context(|| wanted_at.display().to_string()) } else { Ok(()) }
}
