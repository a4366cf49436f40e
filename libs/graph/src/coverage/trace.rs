//! Per-test coverage, with enough of each file's form to compare it with any later version. It holds no source.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use shortlist_codec::envelope;
use shortlist_codec::envelope::Envelope;

use super::python_cfg::ControlFlowGraph;
use super::{IMPORTED, OPENED, PerTestCoverage, SHARED, lines, python_cfg};
use crate::syntax::MAX_SOURCE_BYTES;

#[derive(Serialize, Deserialize)]
pub struct CoverageTrace {
    pub commit: Option<String>,
    pub variant: Option<String>,
    pub tests: IndexSet<String>,
    pub(crate) unsure: BTreeSet<u32>,
    /// Sets of tests. Most lines share theirs with others.
    sets: Vec<Vec<u32>>,
    files: BTreeMap<String, File>,
}

#[derive(Serialize, Deserialize)]
struct File {
    hash: [u8; 32],
    form: Form,
    /// Each line's place in `sets`.
    lines: BTreeMap<u32, u32>,
}

#[derive(Serialize, Deserialize)]
enum Form {
    Python(ControlFlowGraph),
    Lines(Vec<u64>),
    Whole,
}

/// Whom the changes to a file concern.
#[derive(Debug, PartialEq)]
pub enum AffectedTests {
    /// By their places in the trace.
    Tests(BTreeSet<u32>),
    /// Something that coverage credits to no one test, such as a constant. Anything that uses the file may notice.
    Shared,
}

impl CoverageTrace {
    const ENVELOPE: Envelope = Envelope { kind: "coverage trace", version: 1 };

    /// `read` gives each file as it was measured. Fails where a file cannot be the one that was.
    pub fn new(measured: PerTestCoverage, read: impl Fn(&str) -> Option<Vec<u8>>) -> Result<Self, String> {
        let (mut forms, mut importers) = (Vec::new(), BTreeSet::new());
        for (path, lines) in &measured.files {
            let text = read(path).ok_or_else(|| format!("{path} is not in the working tree"))?;
            let (last, length) = (
                lines.keys().copied().rfind(|line| *line != IMPORTED).unwrap_or(OPENED),
                text.split(|byte| *byte == b'\n').count(),
            );
            if last as usize > length {
                return Err(format!("line {last} of {path} was measured, and the file has no such line now"));
            }
            let form = match () {
                () if last == OPENED || text.len() > MAX_SOURCE_BYTES => Form::Whole,
                () if path.ends_with(".py") => ControlFlowGraph::new(&text).map_or(Form::Whole, Form::Python),
                () => Form::Lines(lines::hashes(&text)),
            };
            if let Form::Python(outline) = &form {
                let on_import = outline.lines_run_on_import().filter_map(|line| lines.get(&line));
                importers.extend(on_import.filter(|tests| !tests.contains(&SHARED)).flatten().copied());
            }
            forms.push((*blake3::hash(&text).as_bytes(), form));
        }
        let (mut sets, mut files) = (IndexSet::new(), BTreeMap::new());
        for ((path, lines), (hash, form)) in measured.files.into_iter().zip(forms) {
            let place = |(line, mut tests): (u32, Vec<u32>)| {
                // Any line of a test that was the first to import a module may have run for all its importers.
                tests.extend(tests.iter().any(|test| importers.contains(test)).then_some(SHARED));
                (line, sets.insert_full(tests).0 as u32)
            };
            files.insert(path, File { hash, form, lines: lines.into_iter().map(place).collect() });
        }
        let (tests, unsure, sets) = (measured.tests, measured.unsure, sets.into_iter().collect());
        Ok(Self { commit: None, variant: None, tests, unsure, sets, files })
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>, envelope::Error> {
        Self::ENVELOPE.seal(self)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, envelope::Error> {
        Self::ENVELOPE.open(bytes)
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    pub fn has(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    /// Those that ran any of a file's lines, or opened it.
    pub fn users_of(&self, path: &str) -> BTreeSet<u32> {
        self.files.get(path).map(|file| self.on(file, OPENED..=u32::MAX)).unwrap_or_default()
    }

    fn on(&self, file: &File, lines: RangeInclusive<u32>) -> BTreeSet<u32> {
        let sets: BTreeSet<u32> = file.lines.range(lines).map(|(_, set)| *set).collect();
        sets.into_iter().filter_map(|set| self.sets.get(set as usize)).flatten().copied().collect()
    }

    /// Compares a file of the trace with its text now, which is None if it is gone or unknown.
    pub fn touch(&self, path: &str, text: Option<&[u8]>) -> AffectedTests {
        let Some(file) = self.files.get(path) else { return AffectedTests::Shared };
        if text.is_some_and(|text| blake3::hash(text) == file.hash) {
            return AffectedTests::Tests(BTreeSet::new());
        }
        let is_data = file.lines.keys().all(|line| *line == OPENED);
        let differences = match (&file.form, text) {
            _ if is_data => Some(None),
            (Form::Python(old), Some(text)) => ControlFlowGraph::new(text)
                .map(|new| python_cfg::walk(old, &new, &|lines| self.on(file, lines))),
            (Form::Lines(old), Some(text)) if text.len() <= MAX_SOURCE_BYTES => {
                self.by_lines(file, old, &lines::hashes(text))
            }
            _ => None,
        };
        let Some(differences) = differences else { return AffectedTests::Shared };
        let differs = differences.is_some();
        let mut tests = differences.unwrap_or_default();
        tests.extend(self.on(file, OPENED..=OPENED));
        // Code that no test runs must still compile.
        if differs && tests.is_empty() {
            tests.insert(self.users_of(path).first().copied().unwrap_or(SHARED));
        }
        if tests.contains(&SHARED) { AffectedTests::Shared } else { AffectedTests::Tests(tests) }
    }

    /// None if a line that never runs by itself is touched, such as a declaration. Else as [`python_cfg::walk`].
    fn by_lines(&self, file: &File, old: &[u64], new: &[u64]) -> Option<Option<BTreeSet<u32>>> {
        let touched = lines::touched(old, new);
        let can_run = touched.iter().cloned().flatten().all(|line| file.lines.contains_key(&line));
        can_run.then(|| {
            (!touched.is_empty())
                .then(|| touched.into_iter().flat_map(|lines| self.on(file, lines)).collect())
        })
    }
}
