//! The user's own `git`, which has their credentials.

use std::io::{Read, Seek};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use shortlist_process::{ends_by, terminate};

pub struct Git {
    pub checkout: PathBuf,
    pub deadline: Instant,
}

impl Git {
    /// Fetches nothing but what `arguments` name.
    pub fn fetch(&self, arguments: &[&str]) -> Result<()> {
        self.run(
            &[
                &["fetch", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc"],
                arguments,
            ]
            .concat(),
        )
    }

    /// The repository's hooks are for its code, and some run its tests.
    pub fn push(&self, arguments: &[&str]) -> Result<()> {
        self.run(
            &[&["push", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"], arguments].concat(),
        )
    }

    fn run(&self, arguments: &[&str]) -> Result<()> {
        // A file, since git's helpers could hold a pipe open past the deadline.
        let mut errors = tempfile::tempfile()?;
        let mut command = Command::new("git");
        command
            .args(arguments)
            .current_dir(&self.checkout)
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("LC_ALL", "C");
        let mut child = command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(errors.try_clone()?)
            .spawn()
            .context("cannot start git")?;
        if !ends_by(&mut child, self.deadline) {
            terminate(&mut child);
            bail!("git {} did not end in time", arguments[0]);
        }
        let status = child.wait()?;
        let mut bytes = Vec::new();
        errors.rewind()?;
        errors.take(1 << 20).read_to_end(&mut bytes)?;
        // Traces, which may hold headers, start otherwise.
        let text = String::from_utf8_lossy(&bytes);
        let causes = text.lines().map(str::trim).filter(|line| {
            ["fatal:", "error:", "remote:", "!", "ssh:"].iter().any(|start| line.starts_with(start))
        });
        ensure!(status.success(), "git {}: {}", arguments[0], causes.take(4).collect::<Vec<_>>().join("; "));
        Ok(())
    }
}
