//! Holds records' long lists in a temporary file, so that a history need not fit in memory.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::mem::take;
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use shortlist_codec::packed::{pack, unpack};
use shortlist_core::{Change, Name, Outcome, Reach, Record, TestKind, TestResult};

/// Up to this many results stay in memory, where they take about 130 MB.
pub const ROWS_IN_MEMORY: usize = 2_000_000;

#[derive(Default)]
pub struct SpillFile {
    /// Made when it is first needed. The system deletes it, however the process ends.
    file: Mutex<Option<File>>,
    names: IndexSet<Name, FxBuildHasher>,
    /// By key: where each batch starts, and its length.
    batches: HashMap<String, Vec<(u64, usize)>>,
}

/// A result's outcome, distance, reach and number of cases.
type Others = (Outcome, Option<u32>, Option<Reach>, Option<u32>);

/// Column by column, which packs best. A name is the step from the number of the one above it.
#[derive(Serialize, Deserialize)]
struct Lists {
    tests: Vec<i32>,
    kinds: Vec<Option<TestKind>>,
    files: Vec<Option<i32>>,
    seconds: Vec<Option<f32>>,
    others: Vec<Others>,
    skipped: Vec<(i32, f64)>,
    missing: Vec<i32>,
    change: Change,
}

impl SpillFile {
    /// Takes the record's results, its change and its other lists of tests. More may follow under one key.
    pub fn put(&mut self, key: String, record: &mut Record) -> Result<()> {
        let (results, missing) = (take(&mut record.results), take(&mut record.incompleteness.missing));
        let skipped = record.plan.as_mut().map(|plan| take(&mut plan.skipped)).unwrap_or_default();
        let mut above = [0; 4];
        let mut step = |column: usize, name: &Name| {
            let known = self.names.get_index_of(name);
            let number = known.unwrap_or_else(|| self.names.insert_full(name.clone()).0) as i32;
            number - std::mem::replace(&mut above[column], number)
        };
        let bytes = pack(&Lists {
            tests: results.iter().map(|result| step(0, &result.test)).collect(),
            kinds: results.iter().map(|result| result.kind).collect(),
            files: results.iter().map(|result| Some(step(1, result.file.as_ref()?))).collect(),
            seconds: results.iter().map(|result| result.seconds).collect(),
            others: results.iter().map(|own| (own.outcome, own.distance, own.reach, own.cases)).collect(),
            skipped: skipped.iter().map(|(test, score)| (step(2, test), *score)).collect(),
            missing: missing.iter().map(|test| step(3, test)).collect(),
            change: take(&mut record.change),
        })?;
        let start = self.with_file(|file| {
            let start = file.seek(SeekFrom::End(0))?;
            file.write_all(&bytes).map(|()| start)
        })?;
        self.batches.entry(key).or_default().push((start, bytes.len()));
        Ok(())
    }

    /// Adds to the record what was put under the key, if anything was.
    pub fn restore(&self, key: &str, record: &mut Record) -> Result<()> {
        for (start, length) in self.batches.get(key).into_iter().flatten() {
            let mut bytes = vec![0; *length];
            self.with_file(|file| {
                file.seek(SeekFrom::Start(*start)).and_then(|_| file.read_exact(&mut bytes))
            })?;
            let Lists { tests, kinds, files, seconds, others, skipped, missing, change } = unpack(&bytes)?;
            let mut above = [0; 4];
            let mut name = |column: usize, step: i32| {
                above[column] += step;
                self.names[above[column] as usize].clone()
            };
            let rows = tests.into_iter().zip(kinds).zip(files).zip(seconds).zip(others);
            record.results.extend(rows.map(
                |((((test, kind), file), seconds), (outcome, distance, reach, cases))| {
                    let (test, file) = (name(0, test), file.map(|file| name(1, file)));
                    TestResult { test, kind, file, outcome, seconds, distance, reach, cases }
                },
            ));
            if let Some(plan) = &mut record.plan {
                plan.skipped.extend(skipped.into_iter().map(|(test, score)| (name(2, test), score)));
            }
            record.incompleteness.missing.extend(missing.into_iter().map(|test| name(3, test)));
            if !change.is_empty() {
                record.change = change;
            }
        }
        Ok(())
    }

    fn with_file<T>(&self, work: impl FnOnce(&mut File) -> std::io::Result<T>) -> Result<T> {
        let mut file = self.file.lock().map_err(|_| anyhow!("another thread failed"))?;
        let opened = file.take().map_or_else(tempfile::tempfile, Ok);
        opened.and_then(|opened| work(file.insert(opened))).with_context(|| {
            let folder = std::env::temp_dir();
            format!("{}: cannot hold the history's results; TMPDIR names another folder", folder.display())
        })
    }
}
