//! The events of `go test -json`, one a line.

use std::collections::HashSet;
use std::io;
use std::io::{BufRead, BufReader, Read};

use indexmap::IndexMap;
use serde::Deserialize;
use shortlist_core::Outcome;

use super::document::{Document, Element, Fallible, Producer};
use crate::files::decoded;

/// A stream with a longer line is refused, so that it cannot use up the memory.
const MAX_LINE_BYTES: u64 = 16 << 20;
/// A file that has no event this near its start is not taken for a stream.
const MAX_BYTES_BEFORE_EVENT: u64 = 1 << 20;

/// One line of `go test -json`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct GoEvent {
    /// What happened, such as `run`, `output`, `pass` or `fail`.
    pub action: String,
    /// The package's import path. It is empty for the events of a build.
    #[serde(default)]
    pub package: String,
    /// The test or subtest, unless the event is about the whole package.
    pub test: Option<String>,
    /// The text of an `output` event.
    pub output: Option<String>,
    elapsed: Option<f32>,
    time: Option<String>,
}

impl GoEvent {
    /// Gives `None` for the other lines that end up in the stream, such as a compiler's.
    pub fn parse(line: &[u8]) -> Option<Self> {
        serde_json::from_slice(line).ok()
    }
}

/// Whether an event comes before any XML.
pub fn is_stream(input: impl Read) -> io::Result<bool> {
    for line in BufReader::new(decoded(input).take(MAX_BYTES_BEFORE_EVENT)).split(b'\n') {
        let line = line?;
        if line.trim_ascii_start().starts_with(b"<") {
            break;
        } else if GoEvent::parse(&line).is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A package that has started and not ended.
#[derive(Default)]
struct Package {
    /// The tests that have started and not ended, and whether each is waiting for its turn.
    open: IndexMap<String, bool>,
    ended: Vec<Element>,
    was_signalled: bool,
}

/// Reads a whole stream of events.
pub fn parse(input: impl Read) -> Fallible<Document> {
    let mut document = Document { producer: Producer::Go, ..Document::default() };
    let mut packages: IndexMap<String, Package> = IndexMap::new();
    let mut input = BufReader::new(decoded(input));
    let mut line = Vec::new();
    loop {
        line.clear();
        match (&mut input)
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)
            .map_err(|cause| cause.to_string())?
        {
            0 => break,
            length if length as u64 == MAX_LINE_BYTES => {
                return Err("a line exceeds the limit of 16 MiB".to_owned());
            }
            _ => {}
        }
        let event = GoEvent::parse(&line);
        if let Some(event) = &event {
            document.note_time(event.time.as_deref());
        }
        match event {
            Some(event) if event.package.is_empty() => {}
            Some(event) if event.test.is_none() && outcome(&event).is_some() => {
                let package = packages.swap_remove(&event.package).unwrap_or_default();
                package.close(&event.package, outcome(&event), &mut document)?;
            }
            Some(event) => packages.entry(event.package.clone()).or_default().note(event),
            // Before 1.24, Go wrote this outside the events.
            None if line.starts_with(b"FAIL\t") && line.trim_ascii_end().ends_with(b" failed]") => {
                document.non_test_failures.push(String::from_utf8_lossy(line[5..].trim_ascii()).into_owned());
            }
            None => {}
        }
    }
    for (name, package) in packages {
        package.close(&name, None, &mut document)?;
    }
    Ok(document)
}

fn outcome(event: &GoEvent) -> Option<Outcome> {
    match event.action.as_str() {
        "pass" => Some(Outcome::Passed),
        "fail" => Some(Outcome::Failed),
        "skip" => Some(Outcome::Skipped),
        _ => None,
    }
}

impl Package {
    fn note(&mut self, event: GoEvent) {
        let signal = event.output.as_deref().and_then(|output| output.strip_prefix("signal: "));
        self.was_signalled |= matches!(signal, Some("interrupt\n" | "terminated\n" | "killed\n"));
        // A benchmark starts like a test and has no end.
        let Some(test) = event.test.as_ref().filter(|test| !test.starts_with("Benchmark")) else { return };
        if let Some(outcome) = outcome(&event) {
            self.open.swap_remove(test);
            let seconds = event.elapsed.filter(|seconds| seconds.is_finite() && *seconds >= 0.0);
            self.ended.push(Element::new(&event.package, test, outcome, seconds));
        } else if matches!(event.action.as_str(), "run" | "cont" | "pause") {
            self.open.insert(test.clone(), event.action == "pause");
        }
    }

    /// `outcome` is None if the stream ended first.
    fn close(mut self, name: &str, outcome: Option<Outcome>, document: &mut Document) -> Fallible<()> {
        // Passing subtests do not make a pass of a test that never ended.
        self.ended.retain(|case| {
            case.outcome == Outcome::Failed
                || !self.open.contains_key(case.name.split('/').next().unwrap_or_default())
        });
        // A panic or a timeout ends the package with no event for the tests that were running.
        if outcome == Some(Outcome::Failed) && !self.was_signalled {
            let running = self.open.iter().filter(|(_, is_waiting)| !**is_waiting);
            self.ended.extend(running.map(|(test, _)| Element::new(name, test, Outcome::Failed, None)));
        }
        match outcome {
            None => document.non_test_failures.push(format!("package {name} did not finish")),
            Some(Outcome::Failed) if self.ended.iter().all(|case| case.outcome != Outcome::Failed) => {
                document.non_test_failures.push(format!("package {name} failed outside any test"));
            }
            Some(_) => {}
        }
        // A retry starts the package again. Within one start, a name repeats under `-count`, or because the
        // package and its external tests both have it.
        let mut failed = HashSet::new();
        for mut case in self.ended {
            if case.outcome == Outcome::Failed {
                failed.insert(case.name.clone());
            } else if failed.contains(&case.name) {
                case.outcome = Outcome::Failed;
            }
            document.add(case)?;
        }
        Ok(())
    }
}
