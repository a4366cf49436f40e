//! A repository whose commands can find the installed runners.

use std::ops::Deref;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use shortlist_core::Record;
use shortlist_models::cut::Reason;
use shortlist_selection::Plan;

use shortlist_testkit::{Output, Sandbox, program};

pub type File = (String, String);

pub fn file(path: impl Into<String>, content: impl Into<String>) -> File {
    (path.into(), content.into())
}

pub fn installed(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join("target").join(path)
}

pub struct Project(Sandbox);

impl Deref for Project {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl Project {
    pub const CONFIG: &str = "full_run_share = 0\nmin_tests = 1\nignore = ['docs/']\n";

    pub fn new(files: &[File]) -> Self {
        let project = Self(Sandbox::new());
        project.add(files);
        project.write("shortlist.toml", Self::CONFIG);
        project
    }

    pub fn add(&self, files: &[File]) {
        self.commit(
            "Edit",
            &files.iter().map(|(path, content)| (path.as_str(), content.as_str())).collect::<Vec<_>>(),
        );
    }

    /// A new branch from `main`, with one commit.
    pub fn propose(&self, branch: &str, files: &[File]) {
        self.switch("main");
        self.switch(branch);
        self.add(files);
    }

    fn command(&self, line: &str) -> Command {
        let folders =
            [program("shortlist").with_file_name(""), installed("venv/bin"), installed("runners/conda/bin")];
        let path = folders
            .into_iter()
            .chain(std::env::split_paths(&std::env::var_os("PATH").unwrap()).collect::<Vec<_>>());
        let mut command = Command::new("sh");
        command.args(["-c", line]).current_dir(self.path("")).env_clear().stdin(Stdio::null());
        command.envs(std::env::vars().filter(|(name, _)| {
            ["HOME", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"].contains(&name.as_str())
        }));
        command
            .env("PATH", std::env::join_paths(path).unwrap())
            .env("GRADLE_USER_HOME", installed("runners/gradle-home"));
        let quiet = [
            ("npm_config_update_notifier", "false"),
            ("GOTOOLCHAIN", "local"),
            ("GOPROXY", "off"),
            ("CGO_ENABLED", "0"),
        ];
        command
            .envs([("CI", "true"), ("LANG", "C.UTF-8"), ("PYTHONDONTWRITEBYTECODE", "1"), ("NO_COLOR", "1")])
            .envs(quiet);
        command
    }

    /// Runs a line of shell, as a CI job would.
    pub fn sh(&self, line: &str) -> Output {
        self.command(line).output().unwrap().into()
    }

    /// Runs a job until a test writes the file `started`. In `kill`, `PID` stands for the job's process.
    pub fn interrupt(&self, line: &str, kill: &str) -> Output {
        let mut command = self.command(&format!("exec {line}"));
        let mut job = command.process_group(0).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        while !self.path("started").exists() && job.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(50));
        }
        self.sh(&format!("/bin/{} && rm started", kill.replace("PID", &job.id().to_string()))).ok();
        job.wait_with_output().unwrap().into()
    }

    /// Makes a plan skip this many tests, spread evenly. Gives the outcomes that the others should have.
    pub fn skip_in_plan(&self, path: &str, tests: usize) -> Vec<String> {
        let mut plan = Plan::read(&self.path(path)).unwrap();
        let mut planned = plan.take_tests();
        planned.sort_by(|a, b| a.test.cmp(&b.test));
        let step = planned.len() / tests;
        planned.iter_mut().step_by(step).for_each(|test| test.reason = Reason::BelowCutoff);
        plan.set_tests(planned);
        self.write(path, serde_json::to_vec(&plan).unwrap());
        plan.selected.iter().map(|test| format!("{} passed", test.test)).collect()
    }

    pub fn last_record(&self) -> Record {
        let store = shortlist_datasets::RecordFolder::new(&self.path(".shortlist"));
        let written = |record: &Record| store.path_of(record).metadata().unwrap().modified().unwrap();
        self.records().into_iter().max_by_key(written).unwrap()
    }

    /// Each test of the last record, as `name outcome`.
    pub fn outcomes(&self) -> Vec<String> {
        self.last_record()
            .results
            .iter()
            .map(|result| format!("{} {}", result.test, result.outcome.name()))
            .collect()
    }
}
