//! pytest, through a plugin. One session lists, waits for its request and runs, so tests are collected once.

use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde_json::json;
use shortlist_core::{TestKind, Unit};
use shortlist_graph::coverage::PerTestCoverage;
use shortlist_process::kill_after;

use crate::command_line::CommandLine;
use crate::execution::{Execution, Listing, RunRequest};
use crate::hook::{Hook, HookFile, Task};
use crate::launcher::{Launcher, Purpose};
use crate::runner::{Adapter, Runner};

/// How to recognise and start pytest.
pub const ADAPTER: Adapter = Adapter {
    name: "pytest",
    usual_command: "pytest",
    programs: &["pytest", "py.test", "pytest-3", "-mpytest"],
    subcommands: &[],
    build: |words, _| Ok(Box::new(Pytest { words, plugin: Plugin::NotLoaded, session: None })),
};

const PLUGIN: HookFile =
    HookFile { name: "shortlist_pytest.py", text: include_str!("../hooks/shortlist_pytest.py") };

const COLLECTOR: HookFile = HookFile {
    name: "shortlist_pytest_coverage.py",
    text: include_str!("../hooks/shortlist_pytest_coverage.py"),
};

/// pytest's exit status when tests have failed.
const TESTS_FAILED: i32 = 1;
/// pytest's exit status when it stops early. xdist uses it where it stops at a failure.
const INTERRUPTED: i32 = 2;
/// pytest's exit status for a bad command line, such as one that names a plugin that it cannot find.
const USAGE_ERROR: i32 = 4;
/// How long a session that was asked to stop has before it is killed.
const TIME_TO_STOP: Duration = Duration::from_secs(10);

struct Pytest {
    words: CommandLine,
    plugin: Plugin,
    /// The session that listed, until it has been given its request.
    session: Option<Session>,
}

/// Whether the session that listed has loaded Shortlist's plugin.
enum Plugin {
    NotLoaded,
    /// It has, from this folder. That is also where the session leaves its coverage.
    Loaded(PathBuf),
}

struct Session {
    hook: Hook,
    process: Child,
}

/// A session that gets no request must not wait for one.
impl Drop for Session {
    fn drop(&mut self) {
        // If this cannot be written, the kill still ends the session.
        let _ = std::fs::write(self.hook.path("stop"), "");
        kill_after(&mut self.process, TIME_TO_STOP);
    }
}

impl Pytest {
    fn prepare(&self, launcher: &Launcher, task: Task<'_>) -> Result<(Hook, Command)> {
        let lists_only = launcher.settings.purpose == Purpose::ListOnly;
        let settings = json!({
            "unit": launcher.settings.unit,
            "lists_only": lists_only,
            "parent": std::process::id(),
            "top": launcher.settings.repo_root,
        });
        let kind = match launcher.settings.unit {
            Unit::File => TestKind::File,
            Unit::Function => TestKind::PytestFunction,
        };
        let hook = Hook::install(launcher, &[PLUGIN, COLLECTOR], kind, task, settings)?;
        let mut words = self.words.clone();
        words.add("-pshortlist_pytest");
        if launcher.may_collect_coverage() && matches!(task, Task::List) {
            words.add("-pshortlist_pytest_coverage");
        }
        if lists_only {
            words.add("--collect-only");
            words.add("--verbosity=-2");
        }
        let mut command = launcher.command(&words)?;
        add_to_python_path(&mut command, hook.folder.clone())?;
        Ok((hook, command))
    }
}

/// Keeps the folders that the command sets itself, or else those that it would inherit.
fn add_to_python_path(command: &mut Command, folder: PathBuf) -> Result<()> {
    let own = command.get_envs().find(|(name, _)| *name == "PYTHONPATH").and_then(|(_, value)| value);
    let earlier = own.map(ToOwned::to_owned).or(std::env::var_os("PYTHONPATH")).unwrap_or_default();
    let mut folders = if earlier.is_empty() { Vec::new() } else { std::env::split_paths(&earlier).collect() };
    folders.push(folder);
    command.env("PYTHONPATH", std::env::join_paths(folders)?);
    Ok(())
}

impl Runner for Pytest {
    fn name(&self) -> &'static str {
        ADAPTER.name
    }

    fn list(&mut self, launcher: &Launcher) -> Result<Listing> {
        self.words.ensure_tests_run(&[
            "--collect-only",
            "--co",
            "--setup-only",
            "--setup-plan",
            "--fixtures",
        ])?;
        let (hook, mut command) = self.prepare(launcher, Task::List)?;
        if launcher.settings.purpose == Purpose::ListOnly {
            return hook.list(launcher, &mut command);
        }
        let listed = hook.folder.join("listed");
        let mut process = launcher.start_and_wait_until(&mut command, || listed.exists())?;
        if !hook.folder.join("loaded").exists() {
            // Unless pytest stopped at the missing plugin, that was the run, and its status stands.
            if launcher.wait_for(&mut process)? != USAGE_ERROR {
                self.session = Some(Session { hook, process });
            }
            bail!(
                "it did not load Shortlist's plugin; a wrapper must hand on its arguments, and keep what PYTHONPATH holds"
            );
        }
        self.plugin = Plugin::Loaded(hook.folder.clone());
        self.session.insert(Session { hook, process }).hook.listing(launcher)
    }

    fn run(&mut self, launcher: &Launcher, request: &RunRequest) -> Result<Execution> {
        if let Some(mut session) = self.session.take() {
            session.hook.send(request)?;
            return session.hook.execution(launcher.wait_for(&mut session.process)?);
        }
        match self.plugin {
            Plugin::Loaded(_) => {
                let (hook, mut command) = self.prepare(launcher, Task::Run(request))?;
                hook.run(launcher, &mut command, request)
            }
            Plugin::NotLoaded => launcher.run_untouched(&self.words),
        }
    }

    fn coverage(&self) -> Result<Vec<PerTestCoverage>> {
        let Plugin::Loaded(folder) = &self.plugin else { bail!("pytest left none") };
        if let Ok(cause) = std::fs::read_to_string(folder.join("no-coverage")) {
            bail!(cause);
        }
        let mut parts = Vec::new();
        for entry in folder.read_dir()?.flatten() {
            if entry.file_name().to_string_lossy().starts_with("coverage-") {
                parts.push(serde_json::from_slice(&std::fs::read(entry.path())?)?);
            }
        }
        ensure!(!parts.is_empty(), "pytest left none");
        Ok(parts)
    }

    fn is_test_failure_code(&self, exit_code: i32) -> bool {
        matches!(exit_code, TESTS_FAILED | INTERRUPTED)
    }

    fn has_other_work(&self) -> bool {
        self.session.is_some()
    }
}
