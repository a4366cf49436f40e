//! A project with a folder store, in which a job runs nothing but what a known failure asks for.
//!
//! The file `faults/TEST-PLATFORM` makes that test fail there, and `faults/crash-PLATFORM` ends the runner.

use std::cell::Cell;
use std::ops::Deref;

use git2::build::CheckoutBuilder;
use git2::{Oid, Signature};
use shortlist_testkit::{Output, Sandbox};
use tempfile::TempDir;

pub const TESTS: [&str; 4] = ["a", "b", "c", "d"];

/// Every path is ignored and no full run falls due. The last test is the one that crashes the runner.
const CONFIG: &str = r#"
budget = "1%"
ignore = ["faults/", "notes/"]
full_run_share = 0
full_run_every = "1000d"
full_run_every_runs = 20000
[commands]
list = "ls tests/*.sh"
run = '''
status=0
while read -r test; do
    name=${test#tests/}; name=${name%.sh}; mark=
    if [ "$name" = d ] && [ -e "faults/crash-$PLATFORM" ]; then exit 3; fi
    if [ -e "faults/$name-$PLATFORM" ]; then mark='<failure/>' status=1; fi
    cases="$cases<testcase name='it' file='$test' time='1'>$mark</testcase>"
done < "$SHORTLIST_SELECTION"
echo "<testsuite>$cases</testsuite>" > "$SHORTLIST_REPORTS/report.xml"
exit $status
'''
"#;

pub struct FaultyProject {
    sandbox: Sandbox,
    pub store: TempDir,
    /// The commit that `main` starts at.
    pub start: String,
    made: Cell<usize>,
}

impl Deref for FaultyProject {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl FaultyProject {
    /// It has had a full run on `main` for each of these flags, such as a variant's.
    pub fn new(first_jobs: &[&str]) -> Self {
        let sandbox = Sandbox::new();
        let store = TempDir::new().unwrap();
        let config = format!("store = '{}'{CONFIG}", store.path().display());
        let tests = TESTS.map(|test| format!("tests/{test}.sh"));
        let mut files = vec![("shortlist.toml", config.as_str())];
        files.extend(tests.iter().map(|test| (test.as_str(), test.as_str())));
        let start = sandbox.commit("Add the project", &files);
        let project = Self { sandbox, store, start, made: Cell::new(0) };
        for flags in first_jobs {
            project.job(&project.start, "main", "linux", &format!("--run first {flags}")).ok();
        }
        project
    }

    /// A number that no other call gives.
    pub fn unique(&self) -> usize {
        self.made.replace(self.made.get() + 1)
    }

    /// Commits on `parent`. Each file is added, or deleted if its content is empty.
    pub fn commit_on(&self, parent: &str, files: &[(&str, &str)]) -> String {
        self.check_out(parent);
        let note = format!("notes/{}", self.unique());
        self.commit(&note, &[files, &[(&note, "a note")]].concat())
    }

    /// A commit on `parent` with what `from..=to` changed. It keeps the author and message of `like`, as a rebase does.
    pub fn replay(&self, from: &str, to: &str, parent: &str, like: Option<&str>) -> String {
        let find = |id: &str| self.repo.find_commit(Oid::from_str(id).unwrap()).unwrap();
        let tree_of = |id: &str| find(id).tree().unwrap();
        let before = find(from).parent(0).unwrap().tree().unwrap();
        let mut options = git2::MergeOptions::new();
        options.file_favor(git2::FileFavor::Theirs).find_renames(false);
        let mut merged =
            self.repo.merge_trees(&before, &tree_of(parent), &tree_of(to), Some(&options)).unwrap();
        let tree = self.repo.find_tree(merged.write_tree_to(&self.repo).unwrap()).unwrap();
        let name = format!("commit {}", self.unique());
        let committer = Signature::now(&name, "test@example.invalid").unwrap();
        let original = like.map(find);
        let author = original.as_ref().map_or(committer.clone(), |original| original.author());
        let message = original.as_ref().map_or(name.as_str(), |original| original.message().unwrap());
        self.repo.commit(None, &author, &committer, message, &tree, &[&find(parent)]).unwrap().to_string()
    }

    pub fn move_main(&self, commit: &str) {
        self.repo.reference("refs/heads/main", Oid::from_str(commit).unwrap(), true, "").unwrap();
    }

    pub fn check_out(&self, commit: &str) {
        let commit = self.repo.revparse_single(commit).unwrap();
        self.repo.checkout_tree(&commit, Some(CheckoutBuilder::new().force())).unwrap();
        self.repo.set_head_detached(commit.id()).unwrap();
    }

    /// Runs a command line in a fresh workspace of CI.
    pub fn in_ci(&self, line: &str) -> Output {
        if self.path(".shortlist").exists() {
            std::fs::remove_dir_all(self.path(".shortlist")).unwrap();
        }
        self.run(&format!("CI=true PATH=/usr/bin:/bin {line}"))
    }

    /// One job. It is a run of its own, unless `flags` name one.
    pub fn job(&self, commit: &str, branch: &str, platform: &str, flags: &str) -> Output {
        self.check_out(commit);
        let run = if flags.contains("--run") { String::new() } else { format!("--run {}", self.unique()) };
        self.in_ci(&format!("PLATFORM={platform} shortlist run --branch {branch} {run} {flags}"))
    }

    /// The nightly job.
    pub fn train(&self) {
        self.check_out("main");
        self.in_ci("shortlist pull --all").ok();
        self.run("shortlist-trainer train --allow-shrink").ok();
        self.run("shortlist push --model --allow-shrink").ok();
    }
}
