//! `go test [flags] [packages] [flags] [-args ...]`, taken apart and put together again.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use regex::Regex;

use super::output::Style;
use crate::command_line::CommandLine;

/// Go's flags that take a value: those that `go list` knows too, and those of tests.
const BUILD_OPTIONS: &str = "C p asmflags buildmode compiler gccgoflags gcflags installsuffix ldflags mod modfile overlay pgo pkgdir tags toolexec";
const TEST_OPTIONS: &str = "bench benchtime blockprofile blockprofilerate count covermode coverpkg coverprofile cpu cpuprofile exec fuzz \
                            fuzzminimizetime fuzztime list memprofile memprofilerate mutexprofile mutexprofilefraction o outputdir \
                            parallel run shuffle skip timeout trace vet";
const FLAGS: &str = "a artifacts asan benchmem buildvcs c cover failfast fullpath json linkshared modcacherw msan n race short trimpath v work x";

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

#[derive(Clone)]
pub struct Arguments {
    /// Ends with `test`.
    head: Vec<String>,
    /// Each name without its dashes.
    flags: Vec<(String, Option<String>)>,
    packages: Vec<String>,
    /// For the test binaries.
    rest: Vec<String>,
}

impl Arguments {
    pub fn new(CommandLine { head, arguments }: CommandLine) -> Self {
        let mut parsed = Self { head, flags: Vec::new(), packages: Vec::new(), rest: Vec::new() };
        let mut words = arguments.into_iter();
        while let Some(word) = words.next() {
            let flag =
                word.strip_prefix('-').map(|flag| flag.trim_start_matches('-').trim_start_matches("test."));
            let (name, value) = flag
                .unwrap_or_default()
                .split_once('=')
                .map_or((flag.unwrap_or_default(), None), |(name, value)| (name, Some(value.to_owned())));
            match name {
                _ if flag.is_none() && parsed.rest.is_empty() => parsed.packages.push(word),
                "args" | "" if flag.is_some() => parsed.rest.extend([word].into_iter().chain(&mut words)),
                _ if is_among(FLAGS, name) => parsed.flags.push((name.to_owned(), value)),
                _ if is_among(BUILD_OPTIONS, name) || is_among(TEST_OPTIONS, name) => {
                    parsed.flags.push((name.to_owned(), value.or_else(|| words.next())));
                }
                // A flag that Go does not know ends the packages.
                _ => parsed.rest.push(word),
            }
        }
        parsed
    }

    pub fn style(&self) -> Style {
        let is_on = |wanted: &str| {
            self.flags.iter().any(|(name, value)| name == wanted && value.as_deref() != Some("false"))
        };
        match () {
            () if is_on("json") => Style::Json,
            () if is_on("v") || self.runs_more_than_tests() => Style::Verbose,
            () => Style::Quiet,
        }
    }

    pub fn runs_more_than_tests(&self) -> bool {
        self.value("bench").or(self.value("fuzz")).is_some()
    }

    pub fn packages_at_a_time(&self) -> Option<usize> {
        self.value("p")?.parse().ok()
    }

    pub fn cover_profile(&self) -> Option<PathBuf> {
        Some(Path::new(self.value("outputdir").unwrap_or_default()).join(self.value("coverprofile")?))
    }

    /// Whether the user's `-run` and `-skip` let a top-level test through, which `-list` does not heed.
    pub fn name_filter(&self) -> Result<impl Fn(&str) -> bool> {
        let top_level = |flag: &str, whole_tests_only: bool| -> Result<Vec<Regex>> {
            let alternatives =
                self.value(flag).filter(|pattern| !pattern.is_empty()).map(|pattern| split(pattern, '|'));
            let levels = alternatives.into_iter().flatten().map(|alternative| split(alternative, '/'));
            let wanted = levels.filter(|levels| levels.len() == 1 || !whole_tests_only);
            wanted
                .map(|levels| Regex::new(levels[0]).with_context(|| format!("-{flag} cannot be read")))
                .collect()
        };
        let (run, skip) = (top_level("run", false)?, top_level("skip", true)?);
        Ok(move |name: &str| {
            let matches = |patterns: &[Regex]| patterns.iter().any(|pattern| pattern.is_match(name));
            (run.is_empty() || matches(&run)) && !matches(&skip)
        })
    }

    pub fn list_tests(&self) -> CommandLine {
        let mut listing = self.with("list", ".").with("json", "true");
        listing.flags.retain(|(name, _)| !name.ends_with("profile") || name == "coverprofile");
        // Coverage changes the build, which the run can then reuse.
        listing
            .flags
            .iter_mut()
            .filter(|(name, _)| name == "coverprofile")
            .for_each(|flag| *flag = ("cover".to_owned(), None));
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

    pub fn run_all(&self) -> CommandLine {
        self.with("json", "true").words()
    }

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

/// Parts a pattern as Go does: not within brackets or parentheses, nor after a backslash.
fn split(pattern: &str, separator: char) -> Vec<&str> {
    let (mut brackets, mut parentheses, mut is_escaped) = (0_u32, 0_i32, false);
    let parts = pattern.split(|c| {
        match c {
            _ if std::mem::take(&mut is_escaped) => return false,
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
