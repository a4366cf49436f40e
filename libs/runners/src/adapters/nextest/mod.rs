//! cargo-nextest, through a copy of its configuration.

mod profile;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use profile::Profile;
use serde::Deserialize;
use shortlist_core::ListedTest;
use shortlist_datasets::reports::Producer;

use crate::command_line::CommandLine;
use crate::launcher::copy_report;
use crate::runner::{Execution, Launcher, Listing, RunRequest, Runner, cores};

/// The options of `run` that `list` refuses: without a value, and with one.
const RUN_FLAGS: &str = "--fail-fast --ff --no-fail-fast --nff --no-capture --nocapture --no-output-indent \
                         --hide-progress-bar --no-input-handler";
const RUN_OPTIONS: &str = "-R --rerun -j --jobs --test-threads --retries --flaky-result --max-fail --debugger --tracer \
                           --no-tests --stress-count --stress-duration --failure-output --success-output --status-level \
                           --final-status-level --show-progress --max-progress-running --message-format --message-format-version";

pub struct Nextest {
    words: CommandLine,
    /// For each listed test, its binary's id and its own name.
    parts: HashMap<String, (String, String)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Listed {
    rust_suites: BTreeMap<String, Binary>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Binary {
    binary_name: String,
    kind: String,
    cwd: PathBuf,
    #[serde(default)]
    testcases: BTreeMap<String, Case>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Case {
    filter_match: FilterMatch,
}

#[derive(Deserialize)]
struct FilterMatch {
    status: String,
}

impl Binary {
    /// The file of a module, by Cargo's usual layout: its own, else that of the nearest around it.
    fn file_of(&self, module: &str) -> Option<PathBuf> {
        let name = &self.binary_name;
        let beside = |folder: &str| vec![format!("{folder}/{name}.rs"), format!("{folder}/{name}/main.rs")];
        let roots = match self.kind.as_str() {
            "lib" | "proc-macro" => vec!["src/lib.rs".to_owned()],
            "bin" => [beside("src/bin"), vec!["src/main.rs".to_owned()]].concat(),
            "bench" => beside("benches"),
            kind => beside(&format!("{kind}s")),
        };
        let root = roots.iter().map(|root| self.cwd.join(root)).find(|root| root.exists())?;
        let path = PathBuf::from(module.replace("r#", "").replace("::", "/"));
        let modules = path
            .ancestors()
            .filter(|module| *module != Path::new(""))
            .map(|module| root.with_file_name(module));
        let own = modules
            .flat_map(|module| [module.with_extension("rs"), module.join("mod.rs")])
            .find(|file| file.exists());
        Some(own.unwrap_or(root))
    }
}

impl Nextest {
    pub fn new(mut words: CommandLine) -> Result<Self> {
        let nextest = words.head.iter().rposition(|word| word.ends_with("nextest"));
        ensure!(
            words.head.last().is_some_and(|word| word == "run" || word == "r")
                && !words.head.contains(&"llvm-cov".to_owned()),
            "nextest's command must be `cargo nextest run`, or a wrapper that takes `run` and `list` as that does"
        );
        // Options may also stand between `nextest` and `run`.
        if let Some(nextest) = nextest {
            let between: Vec<String> = words.head.drain(nextest + 1..words.head.len() - 1).collect();
            words.arguments.splice(..0, between);
        }
        Ok(Self { words, parts: HashMap::new() })
    }

    fn profile(&self, launcher: &Launcher<'_>) -> Result<Profile> {
        let root = match self.words.value(&["--workspace-remap"]) {
            Some(root) => launcher.folder.join(root),
            None if self.words.value(&["--archive-file"]).is_some() => launcher.folder.clone(),
            None => {
                let head = ["cargo", "locate-project", "--workspace", "--message-format=plain"]
                    .map(str::to_owned)
                    .to_vec();
                let arguments =
                    self.words.value(&["--manifest-path"]).map(|path| format!("--manifest-path={path}"));
                let manifest = launcher.capture_stdout(
                    &mut launcher.command(&CommandLine { head, arguments: Vec::from_iter(arguments) })?,
                );
                Path::new(manifest.context("cannot find the Cargo workspace")?.trim_end()).with_file_name("")
            }
        };
        let file = self.words.value(&["--config-file"]).map(|file| launcher.folder.join(file));
        let name = self.words.value(&["-P", "--profile"]).or(std::env::var("NEXTEST_PROFILE").ok());
        Profile::read(&root, file, name)
    }
}

impl Runner for Nextest {
    fn name(&self) -> &'static str {
        "nextest"
    }

    fn list(&mut self, launcher: &Launcher<'_>) -> Result<Listing> {
        self.words.ensure_tests_run(&["--no-run"])?;
        let mut words = self.words.clone();
        words.head.pop();
        words.head.push("list".to_owned());
        let is_serial = words.clone().take_flag(&["--no-capture", "--nocapture"]);
        let threads =
            words.value(&["-j", "--jobs", "--test-threads"]).and_then(|threads| threads.parse().ok());
        words.take_flag(&Vec::from_iter(RUN_FLAGS.split(' ')));
        words.take(&Vec::from_iter(RUN_OPTIONS.split(' ')));
        words.add("--message-format=json");
        let listed: Listed = serde_json::from_str(&launcher.capture_stdout(&mut launcher.command(&words)?)?)
            .context("nextest's list cannot be read")?;
        let mut tests = Vec::new();
        for (id, binary) in &listed.rust_suites {
            let mut files: HashMap<&str, Option<String>> = HashMap::new();
            for (case, _) in binary.testcases.iter().filter(|(_, case)| case.filter_match.status == "matches")
            {
                let module = case.rsplit_once("::").map_or("", |(module, _)| module);
                let file =
                    files.entry(module).or_insert_with(|| launcher.repository_path(&binary.file_of(module)?));
                let name = format!("{id}::{}", case.trim());
                self.parts.insert(name.clone(), (id.clone(), case.clone()));
                tests.push(ListedTest { name, kind: None, file: file.clone(), distance: None });
            }
        }
        Ok(Listing::exact(tests, if is_serial { 1 } else { threads.unwrap_or(cores()) }))
    }

    fn is_test_failure_code(&self, exit_code: i32) -> bool {
        exit_code == 100
    }

    fn run(&mut self, launcher: &Launcher<'_>, order: &RunRequest) -> Result<Execution> {
        let (folder, mut words, mut profile) =
            (launcher.fresh_folder()?, self.words.clone(), self.profile(launcher)?);
        let (report, config) = (folder.join("report.xml"), folder.join("nextest.toml"));
        let users_report = profile.redirect_report(&report);
        let selected: Vec<_> = order.selected.iter().filter_map(|test| self.parts.get(test)).collect();
        if order.is_partial() {
            // The selection is of tests that these let through, and they would now act on it again.
            words.take_flag(&["--ignore-default-filter"]);
            words.take(&["--partition"]);
            profile.run_only(&selected);
        }
        if !launcher.project.config.keep_order {
            profile.start_with(&selected);
        }
        std::fs::write(&config, profile.to_toml()?)?;
        words.take(&["--config-file"]);
        words.add(format!("--config-file={}", config.display()));
        let exit_code = launcher.run(&mut launcher.command(&words)?, order)?;
        if let Some(path) = users_report.filter(|_| !order.is_retry) {
            copy_report(&report, &path)?;
        }
        Ok(Execution {
            exit_code,
            parsed: launcher.read_reports(vec![report], Producer::Nextest, exit_code)?,
            threshold: None,
        })
    }
}
