//! pytest, through a plugin that is loaded for one run.

use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::json;

use super::hook::Hook;
use super::words::Words;
use super::{Execution, Launcher, Listing, Order, Runner};

const PLUGIN: (&str, &str) = ("shortlist_pytest.py", include_str!("hooks/shortlist_pytest.py"));

pub struct Pytest {
    words: Words,
    /// Something dropped cases from the listing. It may go by their places, so it must see the same ones again.
    collects_all: bool,
    loads_plugin: bool,
}

impl Pytest {
    pub fn new(words: Words) -> Self {
        Self { words, collects_all: true, loads_plugin: false }
    }

    fn prepare(&self, launcher: &Launcher<'_>, order: Option<&Order>) -> Result<(Hook, Command)> {
        let hook = Hook::install(
            launcher,
            &[PLUGIN],
            order,
            json!({ "unit": launcher.project.config.unit, "collects_all": self.collects_all }),
        )?;
        let mut words = self.words.clone();
        words.add("-pshortlist_pytest");
        if order.is_none() {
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
        let listing = hook.list(launcher, &mut command);
        [self.loads_plugin, self.collects_all] =
            ["loaded", "cases-were-dropped"].map(|mark| hook.folder.join(mark).exists());
        ensure!(
            self.loads_plugin,
            "it did not load Shortlist's plugin; a wrapper must keep what PYTHONPATH holds"
        );
        listing
    }

    fn blames_tests(&self, exit_code: i32) -> bool {
        // xdist ends with 2 where it stops at a failure.
        (1..=2).contains(&exit_code)
    }

    fn run(&self, launcher: &Launcher<'_>, order: &Order) -> Result<Execution> {
        if !self.loads_plugin {
            return launcher.run_untouched(&self.words);
        }
        let (hook, mut command) = self.prepare(launcher, Some(order))?;
        hook.run(launcher, &mut command, order)
    }
}
