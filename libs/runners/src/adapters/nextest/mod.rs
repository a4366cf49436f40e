//! cargo-nextest, through a copy of its configuration.

mod profile;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use profile::{Profile, TestAddress};
use serde::Deserialize;
use shortlist_core::identity::rust_module_of;
use shortlist_core::{ListedTest, TestName};
use shortlist_datasets::reports::Producer;

use crate::command_line::CommandLine;
use crate::execution::{Execution, Listing, RunRequest};
use crate::launcher::{Launcher, copy_report};
use crate::runner::{Adapter, Runner, cores};

/// How to recognise and start nextest.
pub const ADAPTER: Adapter = Adapter {
    name: "nextest",
    usual_command: "cargo nextest run",
    programs: &["nextest"],
    subcommands: &["run", "r"],
    build: |words, _| Ok(Box::new(Nextest::new(words)?)),
};

/// nextest's exit status when tests have failed.
const TESTS_FAILED: i32 = 100;
/// The flags of `run` that `list` refuses.
const RUN_FLAGS: &str = "--fail-fast --ff --no-fail-fast --nff --no-capture --nocapture --no-output-indent \
                         --hide-progress-bar --no-input-handler";
/// The options of `run` that take a value, and that `list` refuses.
const RUN_OPTIONS: &str = "-R --rerun -j --jobs --test-threads --retries --flaky-result --max-fail --debugger --tracer \
                           --no-tests --stress-count --stress-duration --failure-output --success-output --status-level \
                           --final-status-level --show-progress --max-progress-running --message-format --message-format-version";

struct Nextest {
    words: CommandLine,
    /// By stored name. The name alone does not show where a binary's id ends.
    addresses: HashMap<String, TestAddress>,
}

/// The output of `list --message-format=json`.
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
    fn new(mut words: CommandLine) -> Result<Self> {
        let nextest = words.head.iter().rposition(|word| word.ends_with("nextest"));
        ensure!(
            words.head.last().is_some_and(|word| ADAPTER.subcommands.contains(&word.as_str()))
                && !words.head.contains(&"llvm-cov".to_owned()),
            "nextest's command must be `cargo nextest run`, or a wrapper that takes `run` and `list` as that does"
        );
        // Options may also stand between `nextest` and `run`.
        if let Some(nextest) = nextest {
            let between: Vec<String> = words.head.drain(nextest + 1..words.head.len() - 1).collect();
            words.arguments.splice(..0, between);
        }
        Ok(Self { words, addresses: HashMap::new() })
    }

    fn workspace_root(&self, launcher: &Launcher) -> Result<PathBuf> {
        if let Some(root) = self.words.value(&["--workspace-remap"]) {
            return Ok(launcher.resolve(root));
        }
        if self.words.value(&["--archive-file"]).is_some() {
            return Ok(launcher.settings.folder.clone());
        }
        let head = ["cargo", "locate-project", "--workspace", "--message-format=plain"].map(str::to_owned);
        let mut words = CommandLine { head: head.to_vec(), arguments: Vec::new() };
        if let Some(path) = self.words.value(&["--manifest-path"]) {
            words.add(format!("--manifest-path={path}"));
        }
        let manifest = launcher
            .capture_stdout(&mut launcher.command(&words)?)
            .context("cannot find the Cargo workspace")?;
        Ok(Path::new(manifest.trim_end()).with_file_name(""))
    }

    fn profile(&self, launcher: &Launcher) -> Result<Profile> {
        let root = self.workspace_root(launcher)?;
        let file = self.words.value(&["--config-file"]).map(|file| launcher.resolve(file));
        let name = self.words.value(&["-P", "--profile"]).or(std::env::var("NEXTEST_PROFILE").ok());
        Profile::read(&root, file, name)
    }
}

impl Runner for Nextest {
    fn name(&self) -> &'static str {
        ADAPTER.name
    }

    fn list(&mut self, launcher: &Launcher) -> Result<Listing> {
        self.words.ensure_tests_run(&["--no-run"])?;
        let mut words = self.words.clone();
        words.head.pop();
        words.head.push("list".to_owned());
        let is_serial = words.has_flag(&["--no-capture", "--nocapture"]);
        let threads =
            words.value(&["-j", "--jobs", "--test-threads"]).and_then(|threads| threads.parse().ok());
        words.remove_flag(&Vec::from_iter(RUN_FLAGS.split(' ')));
        words.take(&Vec::from_iter(RUN_OPTIONS.split(' ')));
        words.add("--message-format=json");
        let listed: Listed = serde_json::from_str(&launcher.capture_stdout(&mut launcher.command(&words)?)?)
            .context("nextest's list cannot be read")?;
        let mut tests = Vec::new();
        for (id, binary) in &listed.rust_suites {
            let mut files: HashMap<&str, Option<String>> = HashMap::new();
            for (case, _) in binary.testcases.iter().filter(|(_, case)| case.filter_match.status == "matches")
            {
                let module = rust_module_of(case);
                let file =
                    files.entry(module).or_insert_with(|| launcher.repository_path(&binary.file_of(module)?));
                let name = TestName::rust_test(id, case.trim());
                let address = TestAddress { binary_id: id.clone(), path: case.clone() };
                self.addresses.insert(name.as_str().to_owned(), address);
                tests.push(ListedTest::new(name, file.clone()));
            }
        }
        Ok(Listing::exact(tests, if is_serial { 1 } else { threads.unwrap_or(cores()) }))
    }

    fn is_test_failure_code(&self, exit_code: i32) -> bool {
        exit_code == TESTS_FAILED
    }

    fn run(&mut self, launcher: &Launcher, request: &RunRequest) -> Result<Execution> {
        let folder = launcher.fresh_folder()?;
        let report = folder.join("report.xml");
        let config = folder.join("nextest.toml");
        let mut words = self.words.clone();
        let mut profile = self.profile(launcher)?;
        let users_report = profile.redirect_report(&report);
        let selected: Vec<_> = request.selected.iter().filter_map(|test| self.addresses.get(test)).collect();
        if request.is_partial() {
            // The selection is of tests that these let through, and they would now act on it again.
            words.remove_flag(&["--ignore-default-filter"]);
            words.take(&["--partition"]);
            profile.run_only(&selected);
        }
        if !launcher.settings.keep_order {
            profile.start_with(&selected);
        }
        std::fs::write(&config, profile.to_toml()?)?;
        words.take(&["--config-file"]);
        words.add(format!("--config-file={}", config.display()));
        let exit_code = launcher.run(&mut launcher.command(&words)?, request)?;
        if !request.is_retry
            && let Some(path) = users_report
        {
            copy_report(&report, &path)?;
        }
        launcher.read_reports([report], Producer::Nextest, exit_code)
    }
}
