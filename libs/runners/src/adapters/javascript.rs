//! Jest and Vitest, started directly or by a script of `package.json`.

use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use shortlist_core::TestKind;

use crate::command_line::CommandLine;
use crate::execution::{Execution, Listing, RunRequest};
use crate::hook::{Hook, HookFile, Task};
use crate::launcher::Launcher;
use crate::package_script::Script;
use crate::runner::{Adapter, Runner};

/// How to recognise and start Jest.
pub const JEST: Adapter = Adapter {
    name: "Jest",
    usual_command: "npx --no -- jest",
    programs: &["jest"],
    subcommands: &[],
    build: |words, script| Ok(Box::new(Jest { words, script, config: None })),
};

/// How to recognise and start Vitest.
pub const VITEST: Adapter = Adapter {
    name: "Vitest",
    usual_command: "npx --no -- vitest",
    programs: &["vitest"],
    subcommands: &[],
    build: |words, script| Ok(Box::new(Vitest { words, script })),
};

const EXCHANGE: HookFile = HookFile { name: "exchange.cjs", text: include_str!("../hooks/exchange.cjs") };
const JEST_SEQUENCER: HookFile =
    HookFile { name: "jest-sequencer.cjs", text: include_str!("../hooks/jest-sequencer.cjs") };
const JEST_REPORTER: HookFile =
    HookFile { name: "jest-reporter.cjs", text: include_str!("../hooks/jest-reporter.cjs") };
const VITEST_REPORTER: HookFile =
    HookFile { name: "vitest-reporter.mjs", text: include_str!("../hooks/vitest-reporter.mjs") };

/// A command that only asks the runner something, which is no reason to run `pretest` and `posttest`.
fn query(launcher: &Launcher, words: &CommandLine) -> Result<Command> {
    let mut command = launcher.command(words)?;
    command.env("npm_config_ignore_scripts", "true");
    Ok(command)
}

struct Jest {
    words: CommandLine,
    script: Script,
    /// This is `None` until Jest has shown it.
    config: Option<JestConfig>,
}

/// The part of the output of `--showConfig` that Shortlist needs.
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
    /// Options on the command line replace the configured sequencer and reporters, so the hooks call on those.
    fn prepare(
        &self,
        launcher: &Launcher,
        config: &JestConfig,
        task: Task<'_>,
    ) -> Result<(Hook, CommandLine)> {
        let settings = json!({ "root": config.root_dir, "sequencer": config.test_sequencer, "workers": config.max_workers });
        let hook = Hook::install(
            launcher,
            &[EXCHANGE, JEST_SEQUENCER, JEST_REPORTER],
            TestKind::File,
            task,
            settings,
        )?;
        let mut words = self.words.clone();
        words.take(&["--testSequencer"]);
        words.add(format!("--testSequencer={}", hook.path(JEST_SEQUENCER.name)));
        Ok((hook, words))
    }

    fn names_reporters(&self) -> bool {
        self.words.all().chain([&self.script.text]).any(|word| word.contains("--reporters"))
    }
}

impl JestConfig {
    /// The user's reporters, as values for `--reporters`. A retry must not replace the files that they wrote.
    fn reporter_arguments(&self, hook: &Hook, request: &RunRequest) -> Result<Vec<String>> {
        let reporters = match &self.reporters {
            Some(reporters) if !request.is_retry => reporters,
            _ => return Ok(vec!["default".to_owned()]),
        };
        let mut arguments = Vec::new();
        for (number, (module, options)) in reporters.iter().enumerate() {
            if std::path::Path::new(module).is_absolute() && *options != json!({}) {
                // The command line has no place for a reporter's options, so a wrapper holds them.
                let wrapper = hook.path(&format!("reporter-{number}.mjs"));
                let settings = format!("const [file, options] = {};\n", json!([module, options]));
                std::fs::write(&wrapper, settings + include_str!("../hooks/jest-configured-reporter.mjs"))?;
                arguments.push(wrapper);
            } else {
                arguments.push(module.clone());
            }
        }
        Ok(arguments)
    }
}

impl Runner for Jest {
    fn name(&self) -> &'static str {
        JEST.name
    }

    fn list(&mut self, launcher: &Launcher) -> Result<Listing> {
        self.words.ensure_tests_run(&["--listTests", "--showConfig", "--clearCache"])?;
        let mut words = self.words.clone();
        words.add("--showConfig");
        let output = launcher.capture_stdout(&mut query(launcher, &words)?)?;
        // A wrapper may print before and after it.
        let (_, json) =
            output.rsplit_once("\"globalConfig\":").context("Jest did not show its configuration")?;
        let mut shown = serde_json::Deserializer::from_str(json);
        let config = JestConfig::deserialize(&mut shown).context("Jest's configuration cannot be read")?;
        let (hook, mut words) = self.prepare(launcher, &config, Task::List)?;
        self.config = Some(config);
        words.add("--listTests");
        hook.list(launcher, &mut query(launcher, &words)?)
    }

    fn run(&mut self, launcher: &Launcher, request: &RunRequest) -> Result<Execution> {
        let Some(config) = &self.config else { return launcher.run_untouched(&self.words) };
        let (hook, mut words) = self.prepare(launcher, config, Task::Run(request))?;
        if !self.names_reporters() {
            for reporter in config.reporter_arguments(&hook, request)? {
                words.add(format!("--reporters={reporter}"));
            }
        }
        words.add(format!("--reporters={}", hook.path(JEST_REPORTER.name)));
        let has_threshold =
            config.collect_coverage && config.coverage_threshold.as_ref().is_some_and(|set| !set.is_empty());
        if request.is_partial() && has_threshold {
            words.take(&["--coverageThreshold"]);
            words.add("--coverageThreshold={}");
        }
        if request.is_retry && config.collect_coverage {
            words.add(format!("--coverageDirectory={}", hook.path("coverage")));
        }
        if request.is_partial() && request.selected.is_empty() {
            words.add("--passWithNoTests");
        }
        let execution = hook.run(launcher, &mut launcher.command(&words)?, request)?;
        Ok(Execution { threshold: has_threshold.then(|| "Jest's coverageThreshold".to_owned()), ..execution })
    }

    fn has_other_work(&self) -> bool {
        self.script.has_other_steps
    }
}

struct Vitest {
    words: CommandLine,
    script: Script,
}

impl Vitest {
    fn prepare(&self, launcher: &Launcher, task: Task<'_>) -> Result<(Hook, CommandLine)> {
        let hook = Hook::install(launcher, &[EXCHANGE, VITEST_REPORTER], TestKind::File, task, Value::Null)?;
        let mut words = self.words.clone();
        if !self.script.text.contains("--run") {
            words.remove_flag(&["--run"]);
            words.add("--run");
        }
        words.add(format!("--reporter={}", hook.path(VITEST_REPORTER.name)));
        Ok((hook, words))
    }
}

impl Runner for Vitest {
    fn name(&self) -> &'static str {
        VITEST.name
    }

    fn list(&mut self, launcher: &Launcher) -> Result<Listing> {
        let (hook, words) = self.prepare(launcher, Task::List)?;
        hook.list(launcher, &mut query(launcher, &words)?)
    }

    fn run(&mut self, launcher: &Launcher, request: &RunRequest) -> Result<Execution> {
        let (hook, mut words) = self.prepare(launcher, Task::Run(request))?;
        if request.is_retry {
            words.take(&["--coverage.reportsDirectory"]);
            words.add(format!("--coverage.reportsDirectory={}", hook.path("coverage")));
        }
        hook.run(launcher, &mut launcher.command(&words)?, request)
    }

    fn has_other_work(&self) -> bool {
        self.script.has_other_steps
    }
}
