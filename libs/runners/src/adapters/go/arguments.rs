//! `go test [flags] [packages] [flags] [-args ...]`, taken apart and put together again.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use regex::Regex;

use super::listing::PACKAGE_FIELDS;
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

/// The flags without a value that decide which files are built.
const FLAGS_THAT_SET_TAGS: &str = "asan msan race";

/// A flag's name without its dashes, and its value.
type Flag = (String, Option<String>);

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

/// The user's `go test` command, from which each command that Shortlist starts is made.
#[derive(Clone)]
pub struct Arguments {
    /// The command as the user gave it. Its head ends with `test`.
    pub given: CommandLine,
    /// The flags from `GOFLAGS`, which count unless the command has the same one.
    defaults: Vec<Flag>,
    flags: Vec<Flag>,
    packages: Vec<String>,
    /// The words that Go hands on to the test binaries.
    rest: Vec<String>,
}

impl Arguments {
    /// Sorts the words as Go would.
    pub fn new(given: CommandLine) -> Self {
        let mut words = given.arguments.clone().into_iter();
        let mut parsed =
            Self { given, defaults: Vec::new(), flags: Vec::new(), packages: Vec::new(), rest: Vec::new() };
        // Any flag after a package ends the packages, and so does a flag that Go does not know.
        let mut packages_have_ended = false;
        let mut may_be_value = false;
        while let Some(word) = words.next() {
            let follows_unknown_flag = std::mem::take(&mut may_be_value);
            match parse_flag(&word) {
                None if !packages_have_ended => parsed.packages.push(word),
                None if follows_unknown_flag => parsed.rest.push(word),
                None => {
                    parsed.rest.push("-args".to_owned());
                    parsed.rest.push(word);
                    parsed.rest.extend(&mut words);
                }
                Some((name, _)) if name == "args" || word == "--" => {
                    parsed.rest.push(word);
                    parsed.rest.extend(&mut words);
                }
                Some((name, mut value))
                    if [FLAGS, BUILD_OPTIONS, TEST_OPTIONS].iter().any(|names| is_among(names, &name)) =>
                {
                    if value.is_none() && !is_among(FLAGS, &name) {
                        value = words.next();
                    }
                    parsed.flags.push((name, value));
                    packages_have_ended |= !parsed.packages.is_empty();
                }
                Some((_, value)) => {
                    parsed.rest.push(word);
                    packages_have_ended = true;
                    may_be_value = value.is_none();
                }
            }
        }
        parsed
    }

    /// Takes in the value of `GOFLAGS`.
    pub fn set_defaults(&mut self, goflags: &str) -> Result<()> {
        // Go takes quotes only around a whole word, and has no escapes.
        let word = Regex::new(r#""([^"]*)"|'([^']*)'|(\S+)"#)?;
        let words = word.captures_iter(goflags).map(|found| found.extract::<1>().1[0]);
        self.defaults = words.filter_map(parse_flag).collect();
        Ok(())
    }

    /// The output that the user's flags ask for.
    pub fn style(&self) -> Style {
        if self.is_on("json") {
            Style::Json
        } else if self.is_on("v") || self.runs_more_than_tests() {
            Style::Verbose
        } else {
            Style::Quiet
        }
    }

    /// Whether the command only builds or lists the tests.
    pub fn runs_no_test(&self) -> bool {
        self.is_on("c") || self.is_on("n") || self.is_set("list") || self.value("count") == Some("0")
    }

    /// Whether the command also runs benchmarks or fuzzing.
    pub fn runs_more_than_tests(&self) -> bool {
        self.is_set("bench") || self.is_set("fuzz")
    }

    /// The value of `-p`.
    pub fn packages_at_a_time(&self) -> Option<usize> {
        self.value("p")?.parse().ok()
    }

    /// Whether the command writes a profile, other than that of coverage, or a trace.
    pub fn writes_other_profiles(&self) -> bool {
        ["blockprofile", "cpuprofile", "memprofile", "mutexprofile", "trace"]
            .iter()
            .any(|flag| self.value(flag).is_some())
    }

    /// The same command, but Go keeps none of its passes for a later run to take as its own.
    pub fn uncached(&self) -> Self {
        self.clone().with("count", self.value("count").unwrap_or("1"))
    }

    /// Where the user wants the coverage profile.
    pub fn cover_profile(&self) -> Option<PathBuf> {
        let file = self.value("coverprofile").filter(|file| !file.is_empty())?;
        let folder = |flag: &str| Path::new(self.value(flag).unwrap_or_default());
        Some(folder("C").join(folder("outputdir")).join(file))
    }

    /// Whether the user's `-run` and `-skip` let a top-level test through, which `-list` does not heed.
    pub fn name_filter(&self) -> Result<impl Fn(&str) -> bool + use<>> {
        let compile =
            |flag: &str, level: &str| Regex::new(level).with_context(|| format!("-{flag} cannot be read"));
        let mut run = Vec::new();
        for levels in self.alternatives("run") {
            run.push(compile("run", levels[0])?);
        }
        let mut skip = Vec::new();
        for levels in self.alternatives("skip") {
            skip.push((compile("skip", levels[0])?, levels.len()));
        }
        Ok(move |name: &str| {
            // The first alternative that matches decides. With more levels it skips only subtests.
            let is_skipped = matches!(skip.iter().find(|(pattern, _)| pattern.is_match(name)), Some((_, 1)));
            (run.is_empty() || run.iter().any(|pattern| pattern.is_match(name))) && !is_skipped
        })
    }

    /// Asks for Go's version and `GOFLAGS`, wherever that is set, as JSON.
    pub fn show_settings(&self) -> CommandLine {
        let mut words = self.given.without_arguments().with_subcommand("env");
        if let Some(folder) = self.value("C") {
            words.add(format!("-C={folder}"));
        }
        words.arguments.extend(["-json", "GOVERSION", "GOFLAGS"].map(str::to_owned));
        words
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

    /// Asks `go list` about the command's packages.
    pub fn list_packages(&self) -> CommandLine {
        let mut listing = self.clone();
        listing
            .flags
            .retain(|(name, _)| is_among(BUILD_OPTIONS, name) || is_among(FLAGS_THAT_SET_TAGS, name));
        listing.rest.clear();
        listing.with("json", PACKAGE_FIELDS).words().with_subcommand("list")
    }

    /// Asks `go list` about the package in a folder.
    pub fn list_package_in(&self, folder: &Path) -> CommandLine {
        Self { packages: vec![folder.display().to_string()], ..self.clone() }.list_packages()
    }

    /// Whether the command names source files, which make a package that has no import path.
    fn names_files(&self) -> bool {
        self.packages.iter().any(|word| word.ends_with(".go"))
    }

    /// The command that runs all that the user asked for.
    pub fn run_all(&self) -> CommandLine {
        self.with("json", "true").words()
    }

    /// The command that runs these packages without the `skipped` functions.
    pub fn run_part(&self, packages: &[&str], skipped: &[&str], cover_profile: &Path) -> CommandLine {
        let mut part = self.clone();
        if !self.names_files() && !self.packages.is_empty() {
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
        match self.value_for_binaries(flag).or(self.value(flag)) {
            None | Some("") => Vec::new(),
            Some(pattern) => {
                split(pattern, '|').into_iter().map(|alternative| split(alternative, '/')).collect()
            }
        }
    }

    /// The value of a flag such as `-test.run` after `-args`, which a test binary reads last.
    fn value_for_binaries(&self, wanted: &str) -> Option<&str> {
        self.rest.iter().enumerate().rev().find_map(|(at, word)| {
            match word.trim_start_matches('-').strip_prefix("test.")?.strip_prefix(wanted)? {
                "" => self.rest.get(at + 1).map(String::as_str),
                tail => tail.strip_prefix('='),
            }
        })
    }

    fn flag(&self, wanted: &str) -> Option<&Flag> {
        self.defaults.iter().chain(&self.flags).rfind(|(name, _)| name == wanted)
    }

    fn value(&self, wanted: &str) -> Option<&str> {
        self.flag(wanted)?.1.as_deref()
    }

    fn is_on(&self, wanted: &str) -> bool {
        self.flag(wanted).is_some() && !matches!(self.value(wanted), Some("false" | "0"))
    }

    fn is_set(&self, wanted: &str) -> bool {
        self.value_for_binaries(wanted).or(self.value(wanted)).is_some_and(|value| !value.is_empty())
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
        CommandLine {
            head: self.given.head,
            arguments: flags.chain(self.packages).chain(self.rest).collect(),
        }
    }
}

/// The name in `-name`, `--name=value` or `-test.name`, and the value if the word holds one.
fn parse_flag(word: &str) -> Option<Flag> {
    let flag = word.strip_prefix('-')?.trim_start_matches('-').trim_start_matches("test.");
    match flag.split_once('=') {
        Some((name, value)) => Some((name.to_owned(), Some(value.to_owned()))),
        None => Some((flag.to_owned(), None)),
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
            ("-v ./a ./b --count 2", "-v -count=2 -json=true ./a ./b"),
            ("./a -v ./b -race", "-v -json=true ./a -args ./b -race"),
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
    fn the_filter_that_a_test_binary_reads_last_decides() {
        for (goflags, given, expected) in [
            ("-mod=mod '-skip=x y|A'", ".", [false, true]),
            ("-skip=A --test.run=B", "-skip= -run=A .", [true, false]),
            ("-run=A", ". -run A -args -test.run B", [false, true]),
        ] {
            let mut arguments = parsed(given);
            arguments.set_defaults(goflags).unwrap();
            assert_eq!(["TestA", "TestB"].map(arguments.name_filter().unwrap()), expected, "{given}");
        }
    }

    #[test]
    fn only_the_top_level_of_a_pattern_filters_the_list() {
        let arguments = parsed("-run Test(A|B|C)/x|Test[/D] -skip TestB/slow|TestC");
        let is_wanted = arguments.name_filter().unwrap();
        let names = ["TestA", "TestB", "TestC", "TestD", "TestE"];
        assert_eq!(names.map(is_wanted), [true, true, false, true, false]);
    }
}
