//! pytest, through a plugin that is loaded for one run.

use std::process::Command;

use anyhow::Result;
use serde_json::json;

use super::hook::Hook;
use super::words::Words;
use super::{Execution, Launcher, Listing, Order, Runner};

const PLUGIN: (&str, &str) = ("shortlist_pytest.py", include_str!("hooks/shortlist_pytest.py"));

pub struct Pytest(pub Words);

impl Pytest {
    fn prepare(&self, launcher: &Launcher<'_>, order: Option<&Order>) -> Result<(Hook, Command)> {
        let hook =
            Hook::install(launcher, &[PLUGIN], order, json!({ "unit": launcher.project.config.unit }))?;
        let mut words = self.0.clone();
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
        let (hook, mut command) = self.prepare(launcher, None)?;
        hook.list(launcher, &mut command)
    }

    fn run(&self, launcher: &Launcher<'_>, order: &Order) -> Result<Execution> {
        let (hook, mut command) = self.prepare(launcher, Some(order))?;
        hook.run(launcher, &mut command, order)
    }
}
