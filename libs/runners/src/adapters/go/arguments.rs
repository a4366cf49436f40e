//! `go test [flags] [packages] [flags] [-args ...]`, taken apart and put together again.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use regex::Regex;

use super::output::Style;
use crate::command_line::CommandLine;

/// The flags that take a value, and that `go list` knows too.
const BUILD_OPTIONS: &str = "C p asmflags buildmode compiler gccgoflags gcflags installsuffix ldflags mod modfile overlay pgo pkgdir tags toolexec";
/// The flags that take a value, and that only `go test` knows.
const TEST_OPTIONS: &str = "bench benchtime blockprofile blockprofilerate count covermode coverpkg coverprofile cpu cpuprofile exec fuzz \
                            fuzzminimizetime fuzztime list memprofile memprofilerate mutexprofile mutexprofilefraction o outputdir \
                            parallel run shuffle skip timeout trace vet";
/// The flags that take no value.
const FLAGS: &str = "a artifacts asan benchmem buildvcs c cover failfast fullpath json linkshared modcacherw msan n race short trimpath v work x";

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

/// The user's `go test` command, from which each command that Shortlist starts is made.
#[derive(Clone)]
pub struct Arguments {
    /// The words up to and including `test`.
    head: Vec<String>,
    /// Each flag's name without its dashes, and its value.
    flags: Vec<(String, Option<String>)>,
    packages: Vec<String>,
    /// The words that Go hands on to the test binaries.
    rest: Vec<String>,
}

impl Arguments {
    /// Sorts the words as Go would.
    pub fn new(CommandLine { head, arguments }: CommandLine) -> Self {
        let mut parsed = Self { head, flags: Vec::new(), packages: Vec::new(), rest: Vec::new() };
        let mut words = arguments.into_iter();
        while let Some(word) = words.next() {
            match parse_flag(&word) {
                None if parsed.rest.is_empty() => parsed.packages.push(word),
                Some(("args" | "", _)) => {
                    parsed.rest.push(word);
                    parsed.rest.extend(&mut words);
                }
                Some((name, value)) if is_among(FLAGS, name) => parsed.flags.push((name.to_owned(), value)),
                Some((name, value)) if is_among(BUILD_OPTIONS, name) || is_among(TEST_OPTIONS, name) => {
                    parsed.flags.push((name.to_owned(), value.or_else(|| words.next())));
                }
                // A flag that Go does not know ends the packages.
                _ => parsed.rest.push(word),
            }
        }
        parsed
    }

    /// The output that the user's flags ask for.
    pub fn style(&self) -> Style {
        let is_on = |wanted: &str| {
            self.flags.iter().any(|(name, value)| name == wanted && value.as_deref() != Some("false"))
        };
        if is_on("json") {
            Style::Json
        } else if is_on("v") || self.runs_more_than_tests() {
            Style::Verbose
        } else {
            Style::Quiet
        }
    }

    /// Whether the command also runs benchmarks or fuzzing.
    pub fn runs_more_than_tests(&self) -> bool {
        self.value("bench").or(self.value("fuzz")).is_some()
    }

    /// The value of `-p`.
    pub fn packages_at_a_time(&self) -> Option<usize> {
        self.value("p")?.parse().ok()
    }

    /// Where the user wants the coverage profile.
    pub fn cover_profile(&self) -> Option<PathBuf> {
        Some(Path::new(self.value("outputdir").unwrap_or_default()).join(self.value("coverprofile")?))
    }

    /// Whether the user's `-run` and `-skip` let a top-level test through, which `-list` does not heed.
    pub fn name_filter(&self) -> Result<impl Fn(&str) -> bool> {
        let compile =
            |flag: &str, level: &str| Regex::new(level).with_context(|| format!("-{flag} cannot be read"));
        let mut run = Vec::new();
        for levels in self.alternatives("run") {
            run.push(compile("run", levels[0])?);
        }
        let mut skip = Vec::new();
        for levels in self.alternatives("skip") {
            // With more levels it skips only subtests, and their parent still runs.
            if let [whole_test] = levels[..] {
                skip.push(compile("skip", whole_test)?);
            }
        }
        Ok(move |name: &str| {
            let matches = |patterns: &[Regex]| patterns.iter().any(|pattern| pattern.is_match(name));
            (run.is_empty() || matches(&run)) && !matches(&skip)
        })
    }

    /// The command that lists the test functions.
    pub fn list_tests(&self) -> CommandLine {
        let mut listing = self.with("list", ".").with("json", "true");
        for flag in &mut listing.flags {
            // Coverage changes the build, which the run can then reuse.
            if flag.0 == "coverprofile" {
                *flag = ("cover".to_owned(), None);
            }
        }
        listing.flags.retain(|(name, _)| !name.ends_with("profile"));
        listing.words()
    }

    /// Asks for a line for each package: its import path, its folder and its test files.
    pub fn list_files(&self) -> CommandLine {
        let mut listing = self.clone();
        listing.head.pop();
        listing.head.push("list".to_owned());
        listing.flags.retain(|(name, _)| is_among(BUILD_OPTIONS, name) || name == "race");
        listing.rest.clear();
        listing.with("f", "{{.ImportPath}}\t{{.Dir}}{{range .TestGoFiles}}\t{{.}}{{end}}{{range .XTestGoFiles}}\t{{.}}{{end}}").words()
    }

    /// The command that runs all that the user asked for.
    pub fn run_all(&self) -> CommandLine {
        self.with("json", "true").words()
    }

    /// The command that runs these packages without the `skipped` functions.
    pub fn run_part(&self, packages: &[&str], skipped: &[&str], cover_profile: &Path) -> CommandLine {
        let mut part = self.clone();
        // Files on the command line make a package that has no import path.
        if packages != ["command-line-arguments"] && !self.packages.is_empty() {
            part.packages = packages.iter().map(|package| (*package).to_owned()).collect();
        }
        if !skipped.is_empty() {
            let users =
                self.value("skip").filter(|pattern| !pattern.is_empty()).map(|pattern| format!("{pattern}|"));
            part = part.with("skip", &format!("{}^({})$", users.unwrap_or_default(), skipped.join("|")));
        }
        if self.cover_profile().is_some() {
            part = part.with("coverprofile", &cover_profile.to_string_lossy());
        }
        part.run_all()
    }

    /// Each alternative of a flag's pattern, as one pattern for each level of subtests.
    fn alternatives(&self, flag: &str) -> Vec<Vec<&str>> {
        match self.value(flag) {
            None | Some("") => Vec::new(),
            Some(pattern) => {
                split(pattern, '|').into_iter().map(|alternative| split(alternative, '/')).collect()
            }
        }
    }

    fn value(&self, wanted: &str) -> Option<&str> {
        self.flags.iter().rfind(|(name, _)| name == wanted)?.1.as_deref()
    }

    fn with(&self, name: &str, value: &str) -> Self {
        let mut changed = self.clone();
        changed.flags.retain(|(other, _)| other != name);
        changed.flags.push((name.to_owned(), Some(value.to_owned())));
        changed
    }

    fn words(self) -> CommandLine {
        let flags = self
            .flags
            .into_iter()
            .map(|(name, value)| value.map_or(format!("-{name}"), |value| format!("-{name}={value}")));
        CommandLine { head: self.head, arguments: flags.chain(self.packages).chain(self.rest).collect() }
    }
}

/// The name in `-name`, `--name=value` or `-test.name`, and the value if the word holds one.
fn parse_flag(word: &str) -> Option<(&str, Option<String>)> {
    let flag = word.strip_prefix('-')?.trim_start_matches('-').trim_start_matches("test.");
    match flag.split_once('=') {
        Some((name, value)) => Some((name, Some(value.to_owned()))),
        None => Some((flag, None)),
    }
}

/// Splits a pattern as Go does: not within brackets or parentheses, nor after a backslash.
fn split(pattern: &str, separator: char) -> Vec<&str> {
    let mut brackets = 0_u32;
    let mut parentheses = 0_i32;
    let mut is_escaped = false;
    let parts = pattern.split(|c| {
        if is_escaped {
            is_escaped = false;
            return false;
        }
        match c {
            '\\' => is_escaped = true,
            '[' => brackets += 1,
            ']' => brackets = brackets.saturating_sub(1),
            '(' if brackets == 0 => parentheses += 1,
            ')' if brackets == 0 => parentheses -= 1,
            _ => {}
        }
        c == separator && brackets == 0 && parentheses == 0
    });
    parts.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(arguments: &str) -> Arguments {
        Arguments::new(CommandLine::of(arguments))
    }

    #[test]
    fn flags_packages_and_the_rest_are_told_apart() {
        for (given, expected) in [
            ("-v ./a --count 2 ./b", "-v -count=2 -json=true ./a ./b"),
            ("-test.run=A . -args -v x", "-run=A -json=true . -args -v x"),
            (". -update golden -race", "-race -json=true . -update golden"),
        ] {
            assert_eq!(parsed(given).run_all().arguments.join(" "), expected);
        }
    }

    #[test]
    fn a_part_keeps_the_users_skip_and_has_its_own_profile() {
        let arguments = parsed("-skip Slow -coverprofile c.out -cpuprofile p.out ./...");
        let part = arguments.run_part(&["x/a"], &["TestA", "TestB"], Path::new("0.cover"));
        assert_eq!(
            part.arguments.join(" "),
            "-cpuprofile=p.out -skip=Slow|^(TestA|TestB)$ -coverprofile=0.cover -json=true x/a"
        );
        assert_eq!(arguments.list_tests().arguments.join(" "), "-skip=Slow -cover -list=. -json=true ./...");
    }

    #[test]
    fn only_the_top_level_of_a_pattern_filters_the_list() {
        let arguments = parsed("-run Test(A|B|C)/x|Test[/D] -skip TestB/slow|TestC");
        let is_wanted = arguments.name_filter().unwrap();
        let names = ["TestA", "TestB", "TestC", "TestD", "TestE"];
        assert_eq!(names.map(is_wanted), [true, true, false, true, false]);
    }
}
