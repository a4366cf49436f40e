//! What a command of Jest or Vitest says of its traces, and of when it need not start at all.

use anyhow::Result;
use shortlist_core::file_kind::{Kind, kind};
use shortlist_core::{hash, paths};
use shortlist_graph::IndirectInput;
use shortlist_graph::coverage::is_script;

use crate::execution::{Execution, Listing, RunRequest};
use crate::launcher::Launcher;
use crate::runner::{Needless, Runner, Shortcuts};
use crate::wrappers::is_among;

/// A command's id has this many digits, which is enough to keep any two apart.
const ID_DIGITS: usize = 16;
/// The options that only change the output, or how many tests run at a time.
const NEUTRAL_OPTIONS: &str = "--reporter --outputFile --json --coverage --collectCoverage --no-coverage --verbose \
    --silent --color --no-color --maxWorkers --minWorkers --runInBand --run --watch --no-watch --passWithNoTests \
    --bail --cacheDirectory --no-cache --logHeapUsage --forceExit --stream --aggregate-output --reporters \
    --coverageDirectory --coverageReporters --coverageProvider --coverageThreshold --coveragePathIgnorePatterns \
    --collectCoverageFrom --colors --no-colors --watchAll --no-watchAll --watchman --no-watchman";
/// A script with one of these in its name may hold tests, under some configuration.
const TEST_WORDS: [&str; 5] = ["test", "spec", "e2e", "bench", "stories"];

/// Leaves out of a command's words the options that cannot change which cases run, or what they do.
pub fn words_that_select<'a>(words: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let is_neutral = |word: &str| is_among(NEUTRAL_OPTIONS, word.split(['=', '.']).next().unwrap_or(word));
    words.into_iter().filter(|word| !is_neutral(word)).map(str::to_owned).collect()
}

/// A command that starts Jest or Vitest, once or in several packages.
pub trait NodeCommand: Runner {
    /// All its words.
    fn words(&self) -> Vec<&String>;
}

impl<T: NodeCommand> Shortcuts for T {
    fn command_id(&self, launcher: &Launcher) -> String {
        let folder = launcher.repository_path(launcher.folder());
        hash::hex(serde_json::json!([folder, self.words()]).to_string().as_bytes(), ID_DIGITS)
    }

    fn collects_files(&self) -> bool {
        false
    }

    fn list_without(&mut self, launcher: &Launcher, _: Needless) -> Result<Listing> {
        let listing = self.list(launcher)?;
        // A stored list does not say which tests are browser tests.
        let has_browser_test = listing.test_list.tests.iter().any(|test| test.browser_test.is_some());
        // The same command may list another shard in the next job, unless its own words name this one.
        let may_list_others =
            listing.shard.is_some() && !self.words().iter().any(|word| word.starts_with("--shard"));
        Ok(Listing {
            is_separable: !self.has_other_work() && !has_browser_test && !may_list_others,
            ..listing
        })
    }

    fn may_hold_tests<'p>(&self, _: &Launcher, paths: &[&'p str], listed: &[&str]) -> Vec<&'p str> {
        let mut listed = listed.to_vec();
        listed.sort_unstable();
        let is_listed = |path: &str| listed.binary_search(&path).is_ok();
        let has_usual_name =
            |path: &str| [".test.", ".spec."].iter().any(|mark| paths::file_name(path).contains(mark));
        let goes_by_folder = listed.iter().any(|path| !has_usual_name(path));
        let is_left_out = |path: &&str| {
            is_script(path)
                && !is_listed(path)
                && (has_usual_name(path) || goes_by_folder && path.contains("__tests__/"))
        };
        // What leaves a test out, such as a variable or `--changed`, may list it in another job.
        if paths.iter().any(is_left_out) || listed.iter().any(|path| kind(path) != Kind::Test) {
            return paths.to_vec();
        }
        let may_hold = |path: &&str| {
            let is_named_so = TEST_WORDS.iter().any(|word| path.contains(word));
            is_listed(path) || is_script(path) && is_named_so || IndirectInput::is_for_scripts(path)
        };
        paths.iter().copied().filter(may_hold).collect()
    }

    /// A command with other work stores no test list, and a change of its scripts makes a stored one unusable.
    fn only_runs_tests(&self, _: &Launcher) -> bool {
        true
    }

    fn write_empty_reports(&self, _: &Launcher) -> Result<()> {
        Ok(())
    }

    fn run_quietly(&self, _: &Launcher, _: &RunRequest) -> Result<Option<Execution>> {
        Ok(None)
    }

    fn repeat_quietly(&mut self, _: &Launcher, _: &RunRequest) -> Result<Option<Execution>> {
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::words_that_select;

    #[test]
    fn an_option_is_neutral_only_under_its_whole_name() {
        let words = "--run --runner=a --coverage.enabled --runTestsByPath --reporters=b".split(' ');
        assert_eq!(words_that_select(words), ["--runner=a", "--runTestsByPath"]);
    }
}
