//! pytest, through a plugin. One session lists, waits for its order and runs, so tests are collected once.

use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde_json::json;
use shortlist_graph::coverage::PerTestCoverage;
use shortlist_process::kill_after;

use crate::command_line::CommandLine;
use crate::hook::Hook;
use crate::runner::{Execution, Launcher, Listing, RunRequest, Runner};

const PLUGIN: (&str, &str) = ("shortlist_pytest.py", include_str!("../hooks/shortlist_pytest.py"));

const COLLECTOR: (&str, &str) =
    ("shortlist_pytest_coverage.py", include_str!("../hooks/shortlist_pytest_coverage.py"));

const USAGE_ERROR: i32 = 4;

pub struct Pytest {
    words: CommandLine,
    /// The one that listed, until it has been given its order.
    session: Option<Session>,
    loads_plugin: bool,
    /// Of the hook that listed.
    first_folder: PathBuf,
}

struct Session {
    hook: Hook,
    process: Child,
}

/// A session that gets no order must not wait for one.
impl Drop for Session {
    fn drop(&mut self) {
        let _ = std::fs::write(self.hook.path("stop"), "");
        kill_after(&mut self.process, Duration::from_secs(10));
    }
}

impl Pytest {
    pub fn new(words: CommandLine) -> Self {
        Self { words, session: None, loads_plugin: false, first_folder: PathBuf::new() }
    }

    fn prepare(&self, launcher: &Launcher<'_>, order: Option<&RunRequest>) -> Result<(Hook, Command)> {
        let settings = json!({ "unit": launcher.project.config.unit, "lists_only": launcher.lists_only, "parent": std::process::id(), "top": launcher.project.repo_root() });
        let hook = Hook::install(launcher, &[PLUGIN, COLLECTOR], order, settings)?;
        let mut words = self.words.clone();
        words.add("-pshortlist_pytest");
        if launcher.may_collect_coverage && order.is_none() {
            words.add("-pshortlist_pytest_coverage");
        }
        if launcher.lists_only {
            words.add("--collect-only");
            words.add("--verbosity=-2");
        }
        let mut command = launcher.command(&words)?;
        let own = command.get_envs().find(|(name, _)| *name == "PYTHONPATH").and_then(|(_, value)| value);
        let earlier =
            own.map(ToOwned::to_owned).or(std::env::var_os("PYTHONPATH")).filter(|paths| !paths.is_empty());
        let folders = earlier.iter().flat_map(std::env::split_paths).chain([hook.folder.clone()]);
        command.env("PYTHONPATH", std::env::join_paths(folders)?);
        Ok((hook, command))
    }
}

impl Runner for Pytest {
    fn name(&self) -> &'static str {
        "pytest"
    }

    fn list(&mut self, launcher: &Launcher<'_>) -> Result<Listing> {
        self.words.ensure_tests_run(&[
            "--collect-only",
            "--co",
            "--setup-only",
            "--setup-plan",
            "--fixtures",
        ])?;
        let (hook, mut command) = self.prepare(launcher, None)?;
        if launcher.lists_only {
            return hook.list(launcher, &mut command);
        }
        self.first_folder.clone_from(&hook.folder);
        let listed = hook.folder.join("listed");
        let mut process = launcher.start_and_wait_until(&mut command, || listed.exists())?;
        self.loads_plugin = hook.folder.join("loaded").exists();
        // Unless pytest stopped at the missing plugin, that was the run, and its status stands.
        let has_run = self.loads_plugin || launcher.wait_for(&mut process)? != USAGE_ERROR;
        let session = Session { hook, process };
        let listing = session.hook.listing(launcher);
        self.session = has_run.then_some(session);
        ensure!(
            self.loads_plugin,
            "it did not load Shortlist's plugin; a wrapper must hand on its arguments, and keep what PYTHONPATH holds"
        );
        listing
    }

    fn run(&mut self, launcher: &Launcher<'_>, order: &RunRequest) -> Result<Execution> {
        match self.session.take() {
            Some(mut session) => {
                session.hook.send(order)?;
                session.hook.execution(launcher.wait_for(&mut session.process)?)
            }
            None if self.loads_plugin => {
                let (hook, mut command) = self.prepare(launcher, Some(order))?;
                hook.run(launcher, &mut command, order)
            }
            None => launcher.run_untouched(&self.words),
        }
    }

    fn coverage(&self) -> Result<Vec<PerTestCoverage>> {
        if let Ok(cause) = std::fs::read_to_string(self.first_folder.join("no-coverage")) {
            bail!(cause);
        }
        let mut parts = Vec::new();
        for entry in self.first_folder.read_dir()?.flatten() {
            if entry.file_name().to_string_lossy().starts_with("coverage-") {
                parts.push(serde_json::from_slice(&std::fs::read(entry.path())?)?);
            }
        }
        ensure!(!parts.is_empty(), "pytest left none");
        Ok(parts)
    }

    fn is_test_failure_code(&self, exit_code: i32) -> bool {
        // xdist ends with 2 where it stops at a failure.
        (1..=2).contains(&exit_code)
    }

    fn has_other_work(&self) -> bool {
        self.session.is_some()
    }
}
