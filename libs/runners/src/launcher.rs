//! Starts runners, and gives each start a folder that no other run has written to.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use shortlist_console::note;
use shortlist_core::{Name, Unit, paths};
use shortlist_datasets::reports::parsed::ParsedReports;
use shortlist_datasets::reports::{Producer, ReportSettings, SourceTree};
use shortlist_process::{Signals, start_own_group, stop_group};
use tempfile::TempDir;

use crate::command_line::CommandLine;
use crate::execution::{Case, CaseId, Execution, RunRequest};

/// This variable is set in a partial run, so that the user's own coverage checks can skip themselves.
const PARTIAL_VARIABLE: &str = "SHORTLIST_PARTIAL";
/// These variables name files that tests write: coverage.py's data, and the summary of a job on GitHub.
const OUTPUT_VARIABLES: [&str; 2] = ["COVERAGE_FILE", "GITHUB_STEP_SUMMARY"];

/// What the runner is started for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// It lists its tests, and runs none.
    ListOnly,
    /// It lists its tests, and then runs some or all.
    Run,
    /// As [`Self::Run`], and it measures the coverage of the tests that its request asks for.
    RunWithCoverage,
}

/// What every runner needs to know of the project and the job.
pub struct LaunchSettings {
    /// The folder that the runner starts in.
    pub folder: PathBuf,
    /// The root of the repository, which stored paths are relative to.
    pub repo_root: PathBuf,
    /// The suite's root, which the names of Jest's and Vitest's tests start from.
    pub suite_root: PathBuf,
    /// The suite's files.
    pub tree: SourceTree,
    /// How much of a pytest suite counts as one test.
    pub unit: Unit,
    /// The tests must run in the runner's own order, and not riskiest first.
    pub keep_order: bool,
    /// What the runner is started for.
    pub purpose: Purpose,
}

/// A process that starts a runner on Shortlist's behalf.
pub(crate) trait Delegate: Send + Sync {
    /// Starts the command with the delegate's own input and output, and gives its exit status.
    fn run_command(&self, command: &Command) -> i32;
}

/// The place in a package's script at which a runner starts.
pub(crate) struct Place {
    /// The script's working folder.
    pub folder: PathBuf,
    /// The script's environment variables.
    pub variables: BTreeMap<String, String>,
    /// The script's process that runs the tests.
    pub delegate: Arc<dyn Delegate>,
}

/// Starts a runner's processes and passes signals on to them. Dropping it deletes their temporary folders.
pub struct Launcher {
    pub(crate) settings: Arc<LaunchSettings>,
    scratch: Arc<TempDir>,
    signals: Arc<Signals>,
    /// This is `None` for the user's own command.
    place: Option<Place>,
}

impl Launcher {
    /// Makes the temporary folder, and starts to catch signals.
    pub fn new(settings: LaunchSettings) -> Result<Self> {
        let scratch = TempDir::with_prefix("shortlist-").context("cannot make a temporary folder")?;
        Ok(Self {
            settings: settings.into(),
            scratch: scratch.into(),
            signals: Signals::catch()?.into(),
            place: None,
        })
    }

    /// A launcher for a runner that a package's script starts.
    pub(crate) fn in_place(&self, place: Place) -> Self {
        Self {
            settings: Arc::clone(&self.settings),
            scratch: Arc::clone(&self.scratch),
            signals: Arc::clone(&self.signals),
            place: Some(place),
        }
    }

    /// The folder that the runner starts in.
    pub(crate) fn folder(&self) -> &Path {
        self.place.as_ref().map_or(&self.settings.folder, |place| &place.folder)
    }

    /// Whether the runner is started so that it can measure coverage.
    pub fn may_collect_coverage(&self) -> bool {
        self.settings.purpose == Purpose::RunWithCoverage
    }

    /// The signal that has asked this process to stop.
    pub fn interruption(&self) -> Option<i32> {
        self.signals.caught()
    }

    /// Where a path leads that was written for the runner.
    pub(crate) fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        self.folder().join(path)
    }

    /// Git's spelling of a file in the repository.
    pub(crate) fn repository_path(&self, file: &Path) -> Option<String> {
        let file = self.resolve(file).canonicalize().ok()?;
        let root = self.settings.repo_root.canonicalize().ok()?;
        Some(paths::normalize(file.strip_prefix(root).ok()?.to_str()?, Path::new("")))
    }

    /// A new, empty folder that lasts as long as the launcher.
    pub(crate) fn fresh_folder(&self) -> Result<PathBuf> {
        let folder = TempDir::with_prefix_in("start-", self.scratch.path());
        Ok(folder.context("cannot make a temporary folder")?.keep())
    }

    /// Takes leading `NAME=value` words, with or without `env`, as variables.
    pub(crate) fn command(&self, words: &CommandLine) -> Result<Command> {
        let mut words: Vec<&str> = words.all().map(String::as_str).collect();
        if words.first() == Some(&"env") && words.get(1).is_some_and(|next| !next.starts_with('-')) {
            words.remove(0);
        }
        let own: Vec<(&str, &str)> = words.iter().map_while(|word| word.split_once('=')).collect();
        let (program, arguments) = words[own.len()..].split_first().context("the test command is empty")?;
        let of_script = self.place.iter().flat_map(|place| &place.variables);
        let variables: Vec<(&str, &str)> =
            of_script.map(|(name, value)| (name.as_str(), value.as_str())).chain(own).collect();
        let search_path = match variables.iter().rfind(|(name, _)| *name == "PATH") {
            Some((_, own)) => Some(OsString::from(own)),
            None => std::env::var_os("PATH"),
        };
        let folder = self.folder();
        let found = which::which_in(program, search_path, folder).map_err(|_| {
            anyhow!("cannot start `{program}` in {}: there is no such program", folder.display())
        })?;
        let mut command = Command::new(found);
        command.args(arguments).envs(variables).current_dir(folder);
        Ok(command)
    }

    /// Runs tests, with the runner's output where the user expects it, and gives the exit status.
    pub(crate) fn run(&self, command: &mut Command, request: &RunRequest) -> Result<i32> {
        if let Some(place) = &self.place {
            return Ok(place.delegate.run_command(command));
        }
        if request.is_confirmation() {
            self.hide(command)?;
        }
        self.wait_for_tests(&mut start_tests(command, request)?, request)
    }

    /// Runs a command whose output nobody is to see, and gives the exit status.
    pub(crate) fn run_hidden(&self, command: &mut Command) -> Result<i32> {
        self.wait_for(&mut start(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()))?)
    }

    /// Keeps a confirmation's output, and the files that variables name, apart from the first attempt's.
    fn hide(&self, command: &mut Command) -> Result<()> {
        let folder = self.fresh_folder()?;
        for variable in OUTPUT_VARIABLES {
            command.env(variable, folder.join(variable));
        }
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        start_own_group(command);
        Ok(())
    }

    /// As [`Self::wait_for`], but a confirmation is stopped at its deadline, or at a signal.
    fn wait_for_tests(&self, child: &mut Child, request: &RunRequest) -> Result<i32> {
        if let Some(deadline) = request.confirm_by {
            self.signals.wait_until(child, || Instant::now() >= deadline || self.interruption().is_some())?;
            if child.try_wait()?.is_none() {
                stop_group(child);
            }
        }
        self.wait_for(child)
    }

    /// Starts a runner that goes on after it has listed. Returns once it is ready, or has ended.
    pub(crate) fn start_and_wait_until(
        &self,
        command: &mut Command,
        is_ready: impl Fn() -> bool,
    ) -> Result<Child> {
        let mut child = start_tests(command, &RunRequest::default())?;
        self.signals.wait_until(&mut child, is_ready)?;
        Ok(child)
    }

    /// Waits for a runner to end, and gives its exit status.
    pub(crate) fn wait_for(&self, child: &mut Child) -> Result<i32> {
        self.signals.wait_for(child)
    }

    /// Runs the user's command as it is. This is for a runner that took no hook, and so reports nothing.
    pub(crate) fn run_untouched(&self, words: &CommandLine) -> Result<Execution> {
        let exit_code = self.run(&mut self.command(words)?, &RunRequest::default())?;
        Ok(Execution::untouched(exit_code))
    }

    /// Runs tests, and shows each line of standard output to `read` instead of the user.
    pub(crate) fn run_reading(
        &self,
        command: &mut Command,
        request: &RunRequest,
        mut read: impl FnMut(&[u8]) -> Result<()> + Send,
    ) -> Result<i32> {
        if request.is_confirmation() {
            self.hide(command)?;
        }
        let mut child = start_tests(command.stdout(Stdio::piped()), request)?;
        let output = BufReader::new(child.stdout.take().context("the runner has no output")?);
        std::thread::scope(|scope| {
            let reader = scope.spawn(move || output.split(b'\n').try_for_each(|line| read(&line?)));
            let status = self.wait_for_tests(&mut child, request);
            reader.join().map_err(|_| anyhow!("the runner's output could not be read"))??;
            status
        })
    }

    /// The standard output of a command that must succeed. Its errors, and a compiler's progress, go to the user.
    pub(crate) fn capture_stdout(&self, command: &mut Command) -> Result<String> {
        let output = self.fresh_folder()?.join("output");
        command.stdin(Stdio::null()).stdout(File::create(&output)?);
        let status = self.wait_for(&mut start(command)?)?;
        ensure!(status == 0, "the runner exited with {status}");
        Ok(String::from_utf8_lossy(&std::fs::read(output)?).into_owned())
    }

    /// What came of a run that left its results in `reports`. Those that it did not write are passed over.
    pub(crate) fn read_reports(
        &self,
        reports: impl IntoIterator<Item = PathBuf>,
        producer: Producer,
        exit_code: i32,
    ) -> Result<Execution> {
        let settings = ReportSettings { producer, unit: self.settings.unit, exit_code: Some(exit_code) };
        let written = reports.into_iter().filter(|path| path.exists());
        let mut cases: HashMap<Name, Vec<Case>> = HashMap::new();
        let parsed = ParsedReports::read_with_cases(written, &self.settings.tree, settings, |case| {
            let id = CaseId { name: case.name_hash, namesake: case.namesake };
            cases.entry(case.test.into()).or_default().push(Case { id, outcome: case.outcome });
        })?;
        for warning in &parsed.warnings {
            note!("{warning}");
        }
        Ok(Execution { exit_code, parsed, cases, ..Execution::default() })
    }
}

fn start_tests(command: &mut Command, request: &RunRequest) -> Result<Child> {
    if request.is_partial() {
        command.env(PARTIAL_VARIABLE, "1");
    } else {
        command.env_remove(PARTIAL_VARIABLE);
    }
    start(command)
}

fn start(command: &mut Command) -> Result<Child> {
    command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))
}

/// Gives the user the report that their own options asked for, if the runner wrote one.
pub(crate) fn copy_report(report: &Path, wanted_at: &Path) -> Result<()> {
    if report.exists() {
        let place = || wanted_at.display().to_string();
        std::fs::create_dir_all(wanted_at.parent().unwrap_or(Path::new("."))).with_context(place)?;
        std::fs::copy(report, wanted_at).with_context(place)?;
    }
    Ok(())
}
