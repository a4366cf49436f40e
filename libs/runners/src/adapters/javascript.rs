//! Jest and Vitest, started directly or by a script of `package.json`.

use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::command_line::CommandLine;
use crate::detect::Script;
use crate::hook::Hook;
use crate::runner::{Execution, Launcher, Listing, RunRequest, Runner};

const EXCHANGE: (&str, &str) = ("exchange.cjs", include_str!("../hooks/exchange.cjs"));
const JEST_SEQUENCER: (&str, &str) = ("jest-sequencer.cjs", include_str!("../hooks/jest-sequencer.cjs"));
const JEST_REPORTER: (&str, &str) = ("jest-reporter.cjs", include_str!("../hooks/jest-reporter.cjs"));
const VITEST_REPORTER: (&str, &str) = ("vitest-reporter.mjs", include_str!("../hooks/vitest-reporter.mjs"));

/// A question is no reason to run `pretest` and `posttest`.
fn question(launcher: &Launcher<'_>, words: &CommandLine) -> Result<Command> {
    let mut command = launcher.command(words)?;
    command.env("npm_config_ignore_scripts", "true");
    Ok(command)
}

pub struct Jest {
    words: CommandLine,
    script: Script,
    /// None until Jest has shown it.
    config: Option<JestConfig>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestConfig {
    root_dir: String,
    test_sequencer: String,
    max_workers: usize,
    collect_coverage: bool,
    coverage_threshold: Option<serde_json::Map<String, Value>>,
    reporters: Option<Vec<(String, Value)>>,
}

impl Jest {
    pub fn new(words: CommandLine, script: Script) -> Self {
        Self { words, script, config: None }
    }

    /// Options on the command line replace the configured sequencer and reporters, so the hooks call on those.
    fn prepare(
        &self,
        launcher: &Launcher<'_>,
        config: &JestConfig,
        order: Option<&RunRequest>,
    ) -> Result<(Hook, CommandLine)> {
        let settings = json!({ "root": config.root_dir, "sequencer": config.test_sequencer, "workers": config.max_workers });
        let hook = Hook::install(launcher, &[EXCHANGE, JEST_SEQUENCER, JEST_REPORTER], order, settings)?;
        let mut words = self.words.clone();
        words.take(&["--testSequencer"]);
        words.add(format!("--testSequencer={}", hook.path(JEST_SEQUENCER.0)));
        Ok((hook, words))
    }

    fn add_reporters(
        &self,
        words: &mut CommandLine,
        config: &JestConfig,
        hook: &Hook,
        order: &RunRequest,
    ) -> Result<()> {
        let is_named = self.words.all().chain([&self.script.text]).any(|word| word.contains("--reporters"));
        let default = [("default".to_owned(), json!({}))];
        let configured = config.reporters.as_deref().filter(|_| !order.is_retry).unwrap_or(&default);
        for (number, (module, options)) in configured.iter().enumerate().filter(|_| !is_named) {
            let mut reporter = module.clone();
            // The command line has no place for a reporter's options.
            if std::path::Path::new(module).is_absolute() && *options != json!({}) {
                reporter = hook.path(&format!("reporter-{number}.mjs"));
                let shim = format!("const [file, options] = {};\n", json!([module, options]));
                std::fs::write(&reporter, shim + include_str!("../hooks/jest-configured-reporter.mjs"))?;
            }
            words.add(format!("--reporters={reporter}"));
        }
        words.add(format!("--reporters={}", hook.path(JEST_REPORTER.0)));
        Ok(())
    }
}

impl Runner for Jest {
    fn name(&self) -> &'static str {
        "Jest"
    }

    fn list(&mut self, launcher: &Launcher<'_>) -> Result<Listing> {
        self.words.ensure_tests_run(&["--listTests", "--showConfig", "--clearCache"])?;
        let mut words = self.words.clone();
        words.add("--showConfig");
        let output = launcher.capture_stdout(&mut question(launcher, &words)?)?;
        // A wrapper may print before and after it.
        let start = output.rfind("\"globalConfig\":").context("Jest did not show its configuration")?;
        let mut shown = serde_json::Deserializer::from_str(&output[start + "\"globalConfig\":".len()..]);
        let config = JestConfig::deserialize(&mut shown).context("Jest's configuration cannot be read")?;
        let (hook, mut words) = self.prepare(launcher, &config, None)?;
        self.config = Some(config);
        words.add("--listTests");
        hook.list(launcher, &mut question(launcher, &words)?)
    }

    fn run(&mut self, launcher: &Launcher<'_>, order: &RunRequest) -> Result<Execution> {
        let Some(config) = &self.config else { return launcher.run_untouched(&self.words) };
        let (hook, mut words) = self.prepare(launcher, config, Some(order))?;
        self.add_reporters(&mut words, config, &hook, order)?;
        let has_threshold =
            config.collect_coverage && config.coverage_threshold.as_ref().is_some_and(|set| !set.is_empty());
        if order.is_partial() && has_threshold {
            words.take(&["--coverageThreshold"]);
            words.add("--coverageThreshold={}");
        }
        if order.is_retry && config.collect_coverage {
            words.add(format!("--coverageDirectory={}", hook.path("coverage")));
        }
        if order.is_partial() && order.selected.is_empty() {
            words.add("--passWithNoTests");
        }
        let execution = hook.run(launcher, &mut launcher.command(&words)?, order)?;
        Ok(Execution { threshold: has_threshold.then(|| "Jest's coverageThreshold".to_owned()), ..execution })
    }

    fn has_other_work(&self) -> bool {
        self.script.has_other_steps
    }
}

pub struct Vitest {
    pub words: CommandLine,
    pub script: Script,
}

impl Vitest {
    fn prepare(&self, launcher: &Launcher<'_>, order: Option<&RunRequest>) -> Result<(Hook, CommandLine)> {
        let hook = Hook::install(launcher, &[EXCHANGE, VITEST_REPORTER], order, Value::Null)?;
        let mut words = self.words.clone();
        if !self.script.text.contains("--run") {
            words.take_flag(&["--run"]);
            words.add("--run");
        }
        words.add(format!("--reporter={}", hook.path(VITEST_REPORTER.0)));
        Ok((hook, words))
    }
}

impl Runner for Vitest {
    fn name(&self) -> &'static str {
        "Vitest"
    }

    fn list(&mut self, launcher: &Launcher<'_>) -> Result<Listing> {
        let (hook, words) = self.prepare(launcher, None)?;
        hook.list(launcher, &mut question(launcher, &words)?)
    }

    fn run(&mut self, launcher: &Launcher<'_>, order: &RunRequest) -> Result<Execution> {
        let (hook, mut words) = self.prepare(launcher, Some(order))?;
        if order.is_retry {
            words.take(&["--coverage.reportsDirectory"]);
            words.add(format!("--coverage.reportsDirectory={}", hook.path("coverage")));
        }
        hook.run(launcher, &mut launcher.command(&words)?, order)
    }

    fn has_other_work(&self) -> bool {
        self.script.has_other_steps
    }
}
