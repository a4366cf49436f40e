//! `go test`, in as few starts as its one `-skip` pattern for all packages allows.

mod arguments;
mod output;

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use arguments::Arguments;
use indexmap::IndexMap;
use output::Output;
use regex::Regex;
use shortlist_core::ListedTest;
use shortlist_datasets::reports::{GoEvent, Producer};

use crate::command_line::CommandLine;
use crate::runner::{Execution, Launcher, Listing, RunRequest, Runner, cores};

/// Under Linux's limit for one argument, and Windows's for a command line.
const MAX_PATTERN_BYTES: usize = if cfg!(windows) { 20_000 } else { 100_000 };

pub struct GoTest(Arguments);

/// Packages that can share a start, since none runs a test whose name another skips.
#[derive(Default)]
struct Batch<'a> {
    packages: Vec<&'a str>,
    selected: BTreeSet<&'a str>,
    skipped: BTreeSet<&'a str>,
}

fn pattern_bytes<'a>(names: impl Iterator<Item = &'a &'a str>) -> usize {
    names.map(|name| name.len() + 1).sum()
}

/// The riskiest packages come first, and those with nothing selected are left out.
fn batches(order: &RunRequest) -> Vec<Batch<'_>> {
    let mut packages: IndexMap<&str, Batch<'_>> = IndexMap::new();
    for (package, name) in order.selected.iter().filter_map(|test| test.rsplit_once("::")) {
        packages.entry(package).or_default().selected.insert(name);
    }
    // A retry takes a package whole, since its `TestMain` may have failed over what another test did.
    for (package, name) in
        order.skipped.iter().filter(|_| !order.is_retry).filter_map(|test| test.rsplit_once("::"))
    {
        packages.get_mut(package).map(|own| own.skipped.insert(name));
    }
    let mut batches: Vec<Batch<'_>> = Vec::new();
    for (package, mut own) in packages {
        // What does not fit the pattern runs.
        let mut bytes = 0;
        own.skipped.retain(|name| {
            bytes += name.len() + 1;
            bytes <= MAX_PATTERN_BYTES
        });
        let fits = |batch: &Batch<'_>| {
            batch.selected.is_disjoint(&own.skipped)
                && batch.skipped.is_disjoint(&own.selected)
                && pattern_bytes(batch.skipped.union(&own.skipped)) <= MAX_PATTERN_BYTES
        };
        let place = batches.iter().position(fits).unwrap_or(batches.len());
        batches.resize_with(batches.len().max(place + 1), Batch::default);
        batches[place].packages.push(package);
        batches[place].selected.append(&mut own.selected);
        batches[place].skipped.append(&mut own.skipped);
    }
    batches
}

impl GoTest {
    pub fn new(words: CommandLine) -> Self {
        Self(Arguments::new(words))
    }

    /// The file that declares each test function, by package and name.
    fn files(&self, launcher: &Launcher<'_>) -> Result<HashMap<String, String>> {
        let declaration = Regex::new(r"(?m)^func\s+((?:Test|Example|Fuzz)\w*)\s*\(")?;
        let mut files = HashMap::new();
        for line in launcher.capture_stdout(&mut launcher.command(&self.0.list_files())?)?.lines() {
            let mut fields = line.split('\t');
            let Some((package, folder)) = fields.next().zip(fields.next()) else { continue };
            for file in fields.map(|name| Path::new(folder).join(name)) {
                let Some((source, path)) =
                    std::fs::read_to_string(&file).ok().zip(launcher.repository_path(&file))
                else {
                    continue;
                };
                files.extend(
                    declaration
                        .captures_iter(&source)
                        .map(|found| (format!("{package}::{}", &found[1]), path.clone())),
                );
            }
        }
        Ok(files)
    }

    /// Each start would replace the profile of the one before.
    fn join_profiles(&self, launcher: &Launcher<'_>, parts: &[PathBuf]) -> Result<()> {
        let Some(wanted) = self.0.cover_profile().map(|path| launcher.folder.join(path)) else {
            return Ok(());
        };
        let texts = parts.iter().filter_map(|part| std::fs::read_to_string(part).ok());
        let lines = texts
            .enumerate()
            .map(|(place, text)| text.split_inclusive('\n').skip(place.min(1)).collect::<String>());
        std::fs::write(&wanted, lines.collect::<String>()).with_context(|| wanted.display().to_string())
    }
}

impl Runner for GoTest {
    fn name(&self) -> &'static str {
        "go test"
    }

    fn list(&mut self, launcher: &Launcher<'_>) -> Result<Listing> {
        ensure!(!self.0.runs_more_than_tests(), "benchmarks and fuzzing cannot be selected");
        let (is_wanted, function) =
            (self.0.name_filter()?, Regex::new(r"^((?:Test|Example|Fuzz)(?:[^\p{Ll}\W]\w*)?)\n$")?);
        let output = launcher.capture_stdout(&mut launcher.command(&self.0.list_tests())?)?;
        let mut files = self.files(launcher)?;
        let mut tests: IndexMap<String, Option<String>> = IndexMap::new();
        for event in output.lines().filter_map(|line| GoEvent::parse(line.as_bytes())) {
            let found = event.output.as_deref().and_then(|output| function.captures(output));
            if let Some(found) = found.filter(|found| is_wanted(&found[1])) {
                tests
                    .entry(format!("{}::{}", event.package, &found[1]))
                    .or_insert_with_key(|name| files.remove(name));
            }
        }
        let tests =
            tests.into_iter().map(|(name, file)| ListedTest { name, kind: None, file, distance: None });
        Ok(Listing::exact(tests.collect(), self.0.packages_at_a_time().unwrap_or(cores())))
    }

    fn run(&mut self, launcher: &Launcher<'_>, order: &RunRequest) -> Result<Execution> {
        let folder = launcher.fresh_folder()?;
        let report = folder.join("events.jsonl");
        let mut events = BufWriter::new(File::create(&report)?);
        let mut output = Output::new(self.0.style());
        let mut start = |words: CommandLine| {
            launcher.run_reading(&mut launcher.command(&words)?, order, |line| {
                events.write_all(&[line, b"\n"].concat())?;
                output.show(line)
            })
        };
        let (mut exit_code, mut profiles) = (0, Vec::new());
        if !order.is_partial() {
            exit_code = start(self.0.run_all())?;
        } else {
            for (place, batch) in batches(order).into_iter().enumerate() {
                if launcher.interruption().is_some() {
                    break;
                }
                profiles.push(folder.join(format!("{place}.cover")));
                let status = start(self.0.run_part(
                    &batch.packages,
                    &Vec::from_iter(batch.skipped),
                    &profiles[place],
                ))?;
                exit_code = exit_code.max(status);
            }
            if !order.is_retry {
                self.join_profiles(launcher, &profiles)?;
            }
        }
        events.flush()?;
        output.finish()?;
        let reports =
            Vec::from_iter(Some(report).filter(|report| report.metadata().is_ok_and(|file| file.len() > 0)));
        Ok(Execution {
            exit_code,
            parsed: launcher.read_reports(reports, Producer::Go, exit_code)?,
            threshold: None,
        })
    }
}
