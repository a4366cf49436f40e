//! What Shortlist needs from a test runner, and how a runner introduces itself.

use anyhow::{Result, bail};
use shortlist_graph::coverage::PerTestCoverage;

use crate::command_line::CommandLine;
use crate::execution::{Execution, Listing, RunRequest};
use crate::launcher::Launcher;
use crate::package_script::Script;

/// A test runner, together with the user's command for it.
pub trait Runner {
    /// What messages call the runner.
    fn name(&self) -> &'static str;

    /// The tests that the user's command would run, under the names that their results will have.
    fn list(&mut self, launcher: &Launcher) -> Result<Listing>;

    /// Runs tests. With nothing to skip it must run everything, also when `list` has failed.
    fn run(&mut self, launcher: &Launcher, request: &RunRequest) -> Result<Execution>;

    /// Whether a run that exits with this has failed tests, and no other fault that the runner knows of.
    fn is_test_failure_code(&self, exit_code: i32) -> bool {
        exit_code == 1
    }

    /// The coverage that each process of the first attempt collected.
    fn coverage(&self) -> Result<Vec<PerTestCoverage>> {
        bail!("it is collected only for pytest; give {}'s own to `shortlist coverage`", self.name())
    }

    /// Whether the command does more than run tests, and so is needed even with none selected.
    fn has_other_work(&self) -> bool {
        false
    }

    /// What it can run again after its last start, without overwriting a report or repeating another step.
    fn confirms(&self, launcher: &Launcher) -> Confirms;
}

/// What a runner runs to confirm failures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Confirms {
    /// The command cannot be repeated without a trace.
    Nothing,
    /// It runs every case of the failed tests.
    WholeTests,
    /// It runs only the cases that failed.
    FailedCases,
}

impl Confirms {
    /// For a runner that takes whole tests, if nothing stands in the way.
    pub(crate) fn whole_tests_if(is_possible: bool) -> Self {
        if is_possible { Self::WholeTests } else { Self::Nothing }
    }
}

/// All that it takes to recognise a runner in a command, and to make its [`Runner`].
pub struct Adapter {
    /// What messages call the runner.
    pub name: &'static str,
    /// The command for a user who gives none.
    pub usual_command: &'static str,
    /// The words that start the runner, without a folder or an ending such as `.exe`.
    pub programs: &'static [&'static str],
    /// The spellings of the subcommand that runs tests, the usual one first. Most runners have none.
    pub subcommands: &'static [&'static str],
    /// Makes the runner. The script is empty unless the command starts one from `package.json`.
    pub build: fn(CommandLine, Script) -> Result<Box<dyn Runner>>,
}

/// How many tests run at a time in a runner that uses every core.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
