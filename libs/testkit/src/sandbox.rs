//! A scratch git repository in which tests run the programs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use git2::build::CheckoutBuilder;
use git2::{BranchType, Commit, Repository, RepositoryInitOptions, Signature};
use shortlist_core::Record;
use shortlist_datasets::RecordFolder;
use tempfile::TempDir;

use crate::output::Output;
use crate::programs::program;

/// A git repository in a temporary folder, which is deleted when this is dropped.
pub struct Sandbox {
    folder: TempDir,
    /// The repository, for what the methods here do not cover.
    pub repo: Repository,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox {
    /// Makes a repository that is on `main` and has one commit.
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let mut options = RepositoryInitOptions::new();
        let repo = Repository::init_opts(folder.path(), options.initial_head("main").unwrap()).unwrap();
        let sandbox = Self { folder, repo };
        sandbox.commit("Start", &[("README.md", "start\n")]);
        sandbox
    }

    /// The absolute path of a file in the working tree.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes a file and any folders above it, without committing it.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Reads a text file in the working tree.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Commits pairs of a path and its content, and returns the commit's id. Empty content deletes the file.
    pub fn commit(&self, message: &str, files: &[(&str, &str)]) -> String {
        self.commit_merging(message, files, None)
    }

    /// Commits as [`Self::commit`] does, with the revision `other` as a second parent.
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
        // The first commit has no `HEAD` before it.
        let head = self.find_commit("HEAD");
        let other = other.map(|revision| self.find_commit(revision).unwrap());
        let parents: Vec<&Commit> = head.iter().chain(&other).collect();
        let author = Signature::now("test", "test@example.invalid").unwrap();
        self.repo.commit(Some("HEAD"), &author, &author, message, &tree, &parents).unwrap().to_string()
    }

    fn find_commit(&self, revision: &str) -> Option<Commit<'_>> {
        self.repo.revparse_single(revision).ok()?.peel_to_commit().ok()
    }

    /// Checks out a branch, which starts at `HEAD` if it is new.
    pub fn switch(&self, branch: &str) {
        if self.repo.find_branch(branch, BranchType::Local).is_err() {
            self.repo.branch(branch, &self.find_commit("HEAD").unwrap(), false).unwrap();
        }
        let reference = format!("refs/heads/{branch}");
        let target = self.repo.revparse_single(&reference).unwrap();
        self.repo.checkout_tree(&target, Some(CheckoutBuilder::new().force())).unwrap();
        self.repo.set_head(&reference).unwrap();
    }

    /// Leaves the branch and stays on its commit, as most CI services do.
    pub fn detach(&self) {
        self.repo.set_head_detached(self.repo.head().unwrap().target().unwrap()).unwrap();
    }

    /// Runs a command line such as `CI=true shortlist select`, with no other variables set.
    pub fn run(&self, line: &str) -> Output {
        self.run_in("", line)
    }

    /// Runs a command line as [`Self::run`] does, from a folder of the working tree.
    pub fn run_in(&self, folder: &str, line: &str) -> Output {
        let words: Vec<&str> = line.split_whitespace().collect();
        let variables: Vec<(&str, &str)> = words.iter().map_while(|word| word.split_once('=')).collect();
        let (name, arguments) = words[variables.len()..].split_first().unwrap();
        let mut command = Command::new(program(name));
        command.args(arguments).current_dir(self.path(folder)).env_clear().envs(variables);
        command.output().unwrap().into()
    }

    /// Writes a JUnit report with one case for each test file.
    pub fn report<'a>(&self, name: &str, tests: impl IntoIterator<Item = &'a String>, failed: &[&str]) {
        let case = |test: &String| {
            let failure =
                if failed.contains(&test.as_str()) { "<failure>secret output</failure>" } else { "" };
            format!(r#"<testcase classname="c" name="works" file="{test}" time="1.5">{failure}</testcase>"#)
        };
        let cases: String = tests.into_iter().map(case).collect();
        self.write(name, format!("<testsuite>{cases}</testsuite>"));
    }

    /// The records in `.shortlist` that are not compacted.
    pub fn records(&self) -> Vec<Record> {
        records_in(&self.path(".shortlist"))
    }
}

/// The records in a history folder that are not compacted.
pub fn records_in(history: &Path) -> Vec<Record> {
    RecordFolder::new(history).list().unwrap().iter().map(|stored| stored.read().unwrap()).collect()
}
