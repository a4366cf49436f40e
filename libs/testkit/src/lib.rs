//! A scratch git repository in which tests run the real programs. The trainer's tests share it.
#![allow(dead_code, clippy::unwrap_used, clippy::panic)]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use git2::{Repository, Signature};
use serde_json::Value;
use tempfile::TempDir;

pub struct Sandbox {
    folder: TempDir,
    pub repo: Repository,
}

pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Output {
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(
            self.stdout.contains(words) || self.stderr.contains(words),
            "no `{words}` in: {}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("no JSON: {}{}", self.stdout, self.stderr))
    }

    #[track_caller]
    pub fn fails_with(&self, words: &[&str]) {
        assert!(matches!(self.code, 1 | 2), "exit {}: {}{}", self.code, self.stdout, self.stderr);
        for word in words {
            assert!(self.stderr.contains(word), "no `{word}` in: {}", self.stderr);
        }
    }
}

/// `cargo test` at the workspace's root builds both programs beside the tests.
pub fn program(name: &str) -> PathBuf {
    let own = option_env!("CARGO_BIN_EXE_shortlist").or(option_env!("CARGO_BIN_EXE_shortlist-trainer"));
    let path = Path::new(own.unwrap()).with_file_name(format!("{name}{}", std::env::consts::EXE_SUFFIX));
    assert!(path.exists(), "{name} is not built; run `cargo test` for the whole workspace");
    path
}

/// The data that is kept beside the checkout, for the ignored tests that need it.
pub fn shared(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared").join(path)
}

impl Sandbox {
    /// On `main`, with one commit.
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let repo = Repository::init_opts(
            folder.path(),
            git2::RepositoryInitOptions::new().initial_head("main").unwrap(),
        )
        .unwrap();
        let sandbox = Self { folder, repo };
        sandbox.commit("Start", &[("README.md", "start\n")]);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Empty content deletes the file.
    pub fn commit(&self, message: &str, files: &[(&str, &str)]) -> String {
        self.commit_merging(message, files, None)
    }

    pub fn commit_merging(&self, message: &str, files: &[(&str, &str)], other: Option<&str>) -> String {
        let mut index = self.repo.index().unwrap();
        for (name, content) in files {
            if content.is_empty() {
                fs::remove_file(self.path(name)).unwrap();
                index.remove_path(Path::new(name)).unwrap();
            } else {
                self.write(name, content);
                index.add_path(Path::new(name)).unwrap();
            }
        }
        index.write().unwrap();
        let tree = self.repo.find_tree(index.write_tree().unwrap()).unwrap();
        let commit = |revision| self.repo.revparse_single(revision).ok()?.peel_to_commit().ok();
        let parents: Vec<_> = ["HEAD"].into_iter().chain(other).filter_map(commit).collect();
        let author = Signature::now("test", "test@example.invalid").unwrap();
        let parents: Vec<_> = parents.iter().collect();
        self.repo.commit(Some("HEAD"), &author, &author, message, &tree, &parents).unwrap().to_string()
    }

    /// Starts the branch at `HEAD` if it is new.
    pub fn switch(&self, branch: &str) {
        let head = self.repo.head().unwrap().peel_to_commit().unwrap();
        let _ = self.repo.branch(branch, &head, false);
        let reference = format!("refs/heads/{branch}");
        let target = self.repo.revparse_single(&reference).unwrap();
        self.repo.checkout_tree(&target, Some(git2::build::CheckoutBuilder::new().force())).unwrap();
        self.repo.set_head(&reference).unwrap();
    }

    pub fn detach(&self) {
        self.repo.set_head_detached(self.repo.head().unwrap().target().unwrap()).unwrap();
    }

    /// Runs a command line such as `CI=true shortlist select`, with no other variables set.
    pub fn run(&self, line: &str) -> Output {
        self.run_in("", line)
    }

    pub fn run_in(&self, folder: &str, line: &str) -> Output {
        let mut words = line.split_whitespace().peekable();
        let variables: Vec<_> =
            std::iter::from_fn(|| words.next_if(|word| word.contains('='))?.split_once('=')).collect();
        let mut command = Command::new(program(words.next().unwrap()));
        command
            .args(words)
            .current_dir(self.path(folder))
            .env_clear()
            .envs(variables)
            .output()
            .unwrap()
            .into()
    }

    /// Writes a report with one case for each test file.
    pub fn report<'a>(&self, name: &str, tests: impl IntoIterator<Item = &'a String>, failed: &[&str]) {
        let case = |test: &String| {
            let failure =
                if failed.contains(&test.as_str()) { "<failure>secret output</failure>" } else { "" };
            format!(r#"<testcase classname="c" name="works" file="{test}" time="1.5">{failure}</testcase>"#)
        };
        self.write(
            name,
            format!("<testsuite>{}</testsuite>", tests.into_iter().map(case).collect::<String>()),
        );
    }

    pub fn records(&self) -> Vec<shortlist_core::Record> {
        records_in(&self.path(".shortlist"))
    }
}

/// Those that are not compacted.
pub fn records_in(history: &Path) -> Vec<shortlist_core::Record> {
    shortlist_datasets::RecordFolder::new(history)
        .list()
        .unwrap()
        .iter()
        .map(|stored| stored.read().unwrap())
        .collect()
}

/// The names in a plan's `selected` or `skipped`.
pub fn names(tests: &Value) -> Vec<&str> {
    tests.as_array().unwrap().iter().map(|test| test["test"].as_str().unwrap()).collect()
}

/// Why a test runs or is skipped.
#[track_caller]
pub fn reason_of<'a>(plan: &'a Value, test: &str) -> &'a str {
    let mut tests = ["selected", "skipped"].iter().flat_map(|list| plan[list].as_array().unwrap());
    tests.find(|planned| planned["test"] == test).unwrap_or_else(|| panic!("no {test} in {plan}"))["reason"]
        .as_str()
        .unwrap()
}
