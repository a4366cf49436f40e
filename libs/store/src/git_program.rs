//! Runs the user's own `git`, which has their credentials.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, bail};
use shortlist_process::{ends_by, terminate};

/// How the lines start in which git gives the cause of a failure. Its traces, which may hold HTTP headers,
/// start otherwise.
const CAUSE_PREFIXES: [&str; 5] = ["fatal:", "error:", "remote:", "!", "ssh:"];
/// A message quotes no more of those lines than this.
const MAX_CAUSE_LINES: usize = 4;
/// No more of git's standard error than this is searched for them.
const MAX_STDERR_BYTES: u64 = 1 << 20;

/// The `git` program, run in one clone and without prompts.
pub struct Git {
    /// The clone's working tree.
    pub checkout: PathBuf,
    /// A command that is still running at this time is stopped.
    pub deadline: Instant,
}

impl Git {
    /// Runs `git fetch`, for nothing but what `arguments` name.
    pub fn fetch(&self, arguments: &[&str]) -> Result<()> {
        let options = ["--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc"];
        self.run("fetch", &options, arguments, Stdio::null())
    }

    /// Runs `git push` without the repository's hooks, which are meant for its code and may run its tests.
    pub fn push(&self, arguments: &[&str]) -> Result<()> {
        self.run(
            "push",
            &["--no-verify", "--no-follow-tags", "--recurse-submodules=no"],
            arguments,
            Stdio::null(),
        )
    }

    /// Gives the names of the remote's references that match a pattern, without fetching them.
    pub fn remote_references(&self, remote: &str, patterns: &[&str]) -> Result<Vec<String>> {
        let mut stdout = tempfile::tempfile()?;
        self.run("ls-remote", &["--refs", remote], patterns, stdout.try_clone()?.into())?;
        let mut bytes = Vec::new();
        stdout.rewind()?;
        stdout.read_to_end(&mut bytes)?;
        let listing = String::from_utf8_lossy(&bytes);
        Ok(listing.lines().filter_map(|line| Some(line.split_once('\t')?.1.to_owned())).collect())
    }

    fn run(&self, subcommand: &str, options: &[&str], arguments: &[&str], stdout: Stdio) -> Result<()> {
        // It is a file, since programs that git starts could hold a pipe open past the deadline.
        let stderr = tempfile::tempfile()?;
        let mut child = Command::new("git")
            .arg(subcommand)
            .args(options)
            .args(arguments)
            .current_dir(&self.checkout)
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("LC_ALL", "C")
            .stdin(Stdio::null())
            .stdout(stdout)
            .stderr(stderr.try_clone()?)
            .spawn()
            .context("cannot start git")?;
        if !ends_by(&mut child, self.deadline) {
            terminate(&mut child);
            bail!("git {subcommand} did not end in time");
        }
        if !child.wait()?.success() {
            bail!("git {subcommand}: {}", read_causes(stderr)?);
        }
        Ok(())
    }
}

fn read_causes(mut stderr: File) -> Result<String> {
    let mut bytes = Vec::new();
    stderr.rewind()?;
    stderr.take(MAX_STDERR_BYTES).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    let is_cause = |line: &&str| CAUSE_PREFIXES.iter().any(|prefix| line.starts_with(prefix));
    let causes: Vec<&str> = text.lines().map(str::trim).filter(is_cause).take(MAX_CAUSE_LINES).collect();
    Ok(causes.join("; "))
}
