//! A hosted repository, and jobs that each start from a fresh, shallow clone of it.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::process::Command;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use shortlist_testkit::{Output, installed, program_folders};
use tempfile::TempDir;

pub const MODULES: [&str; 12] =
    ["ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen", "jay", "koi", "owl", "pig"];
/// A test fails while its module holds the word `broken`, or while `FLAKE` names it.
const CONFIG: &str = r#"recall = 0.8
full_run_share = 0
full_run_every = "36h"
[commands]
list = "ls tests/*"
run = '''
status=0
while read -r test; do
    mark=
    if grep -q broken "src/${test#tests/test_}" || [ "$test" = "$FLAKE" ]; then mark='<failure/>' status=1; fi
    echo "<testcase name='it' file='$test' time='2'>$mark</testcase>"
done < "$SHORTLIST_SELECTION" > "$SHORTLIST_REPORTS/report.xml"
exit $status
'''
"#;

pub struct Forge {
    folder: TempDir,
    /// `SHORTLIST_STORE`, and what else the store needs.
    pub variables: Vec<(String, String)>,
    pub now: Cell<Timestamp>,
    pub runs: Cell<u32>,
}

pub struct Job<'a> {
    pub folder: PathBuf,
    pub variables: Vec<(String, String)>,
    forge: &'a Forge,
}

pub fn command(line: &str, folder: &Path, variables: &[(String, String)]) -> Command {
    let mut folders = program_folders();
    if variables.iter().any(|(_, value)| value.starts_with("s3://")) {
        // `.ci/install-tools` builds this one.
        folders.insert(0, installed("with-s3"));
    }
    folders.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap()));
    let path = std::env::join_paths(folders).unwrap();
    let author = ["GIT_AUTHOR", "GIT_COMMITTER"]
        .map(|who| [(format!("{who}_NAME"), "test"), (format!("{who}_EMAIL"), "test@example.invalid")]);
    let mut command = Command::new("sh");
    command
        .args(["-ec", line])
        .current_dir(folder)
        .env_clear()
        .env("PATH", path)
        .envs(author.concat())
        .envs(variables.iter().cloned());
    command
}

impl Forge {
    pub fn new(variables: &[(&str, &str)]) -> Self {
        let variables =
            variables.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())).collect();
        let now = Cell::new("2025-03-01T00:00:00Z".parse().unwrap());
        let forge = Self { folder: TempDir::new().unwrap(), variables, now, runs: Cell::new(0) };
        forge.sh("", "git init -q --bare -b main origin; git clone -q origin developer; mkdir developer/src developer/tests").ok();
        std::fs::write(forge.path("developer/shortlist.toml"), CONFIG).unwrap();
        let files = format!(
            "for m in {}; do echo $m > src/$m.py; echo $m > tests/test_$m.py; done",
            MODULES.join(" ")
        );
        forge
            .as_developer(&format!(
                "git checkout -qb main; {files}; git add -A; git commit -qm Start; git push -q origin main"
            ))
            .ok();
        forge
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn sh(&self, folder: &str, line: &str) -> Output {
        command(line, &self.path(folder), &self.variables).output().unwrap().into()
    }

    /// Runs a line of shell in a developer's full clone, outside CI.
    pub fn as_developer(&self, line: &str) -> Output {
        self.sh("developer", line)
    }

    pub fn wait(&self, hours: i64) {
        self.now.set(self.now.get() + SignedDuration::from_hours(hours));
    }

    /// Adds a commit to a pull request, which starts from `main` if it is new. Gives the commit.
    pub fn edit(&self, number: usize, module: &str, content: &str) -> String {
        let switch = format!("git switch -q pr-{number} 2>/dev/null || git switch -qc pr-{number} main");
        let edit = format!(
            "{switch}; echo '{content} {number}' > src/{module}.py; git commit -qam Edit; git rev-parse HEAD"
        );
        self.as_developer(&edit).ok().stdout.trim().to_owned()
    }

    /// The commit that merging the pull request would give.
    fn merge(&self, number: usize, reference: &str) -> String {
        let merge = format!(
            "git switch -q --detach main; git merge -q --no-ff -m Merge pr-{number}; git push -qf origin HEAD:{reference}; git rev-parse HEAD"
        );
        self.as_developer(&merge).ok().stdout.trim().to_owned()
    }

    fn main(&self) -> String {
        self.as_developer("git rev-parse main").ok().stdout.trim().to_owned()
    }

    pub fn pull_request(&self, number: usize, from: &str) -> Job<'_> {
        let commit = self.merge(number, &format!("refs/pull/{number}/merge"));
        let side = |name: &str| json!({ "ref": "main", "repo": { "full_name": name } });
        let event =
            json!({ "pull_request": { "number": number, "head": side(from), "base": side("team/shop") } });
        self.job("pull_request", &format!("{number}/merge"), &commit, event).with("GITHUB_BASE_REF", "main")
    }

    pub fn merge_queue(&self, number: usize) -> Job<'_> {
        let branch = format!("gh-readonly-queue/main/pr-{number}");
        let commit = self.merge(number, &format!("refs/heads/{branch}"));
        self.job("merge_group", &branch, &commit, json!({ "merge_group": { "base_sha": self.main() } }))
    }

    pub fn land(&self, number: usize) {
        self.as_developer(&format!(
            "git switch -q main; git merge -q --no-ff -m Merge pr-{number}; git push -q origin main"
        ))
        .ok();
    }

    pub fn on_main(&self, event_name: &str) -> Job<'_> {
        self.job(event_name, "main", &self.main(), json!({}))
    }

    fn job(&self, event_name: &str, reference: &str, commit: &str, mut event: Value) -> Job<'_> {
        self.runs.set(self.runs.get() + 1);
        let run = self.runs.get().to_string();
        let folder = self.path(&format!("job-{run}"));
        let origin = self.path("origin");
        let clone = format!(
            "git remote add origin file://{}; git fetch -q --depth=1 origin {commit}; git switch -q --detach {commit}",
            origin.display()
        );
        self.sh("", &format!("git init -q job-{run}; cd job-{run}; {clone}")).ok();
        event["repository"] = json!({ "default_branch": "main" });
        std::fs::write(folder.join(".git/event.json"), event.to_string()).unwrap();
        Job { folder, variables: self.variables.clone(), forge: self }
            .with("GITHUB_ACTIONS", "true")
            .with("GITHUB_EVENT_NAME", event_name)
            .with("GITHUB_EVENT_PATH", ".git/event.json")
            .with("GITHUB_REF_NAME", reference)
            .with("GITHUB_RUN_ID", &run)
            .with("GITHUB_JOB", "tests")
    }
}

impl Job<'_> {
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.to_owned(), value.to_owned()));
        self
    }

    /// `NOW` stands for the forge's time.
    pub fn sh(&self, line: &str) -> Output {
        command(&line.replace("NOW", &self.forge.now.get().to_string()), &self.folder, &self.variables)
            .output()
            .unwrap()
            .into()
    }

    /// The recipes' test step, and its plan.
    pub fn test(&self) -> (Output, Value) {
        self.forge.wait(1);
        let output = self.sh("shortlist run --at NOW --plan .git/plan.json");
        let plan =
            std::fs::read(self.folder.join(".git/plan.json")).unwrap_or_else(|_| panic!("{}", output.stderr));
        (output, serde_json::from_slice(&plan).unwrap())
    }

    /// The recipes' nightly step.
    pub fn train(&self) -> Output {
        self.sh("shortlist pull --all; shortlist-trainer train --at NOW; shortlist push --model")
    }

    pub fn records(&self) -> Vec<shortlist_core::Record> {
        shortlist_testkit::records_in(&self.folder.join(".shortlist"))
    }
}
