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

/// A temporary file of lists that were taken out of records, and can be put back.
#[derive(Default)]
pub struct SpillFile {
    /// Made when it is first needed. The system deletes it, however the process ends.
    file: Mutex<Option<File>>,
    /// Every test's and file's name. The file holds only their indexes.
    names: NameTable,
    /// By key: where each batch starts, and its length.
    batches: HashMap<String, Vec<(u64, usize)>>,
}

/// A result's outcome, distance, reach, numbers of cases that ran and that were ruled out, and whether it passed too.
type Others = (Outcome, Option<u32>, Option<Reach>, Option<u32>, Option<u32>, bool);

/// A record's lists, column by column, which packs best. Each name is stored as [`DeltaCoder`] gives it.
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

type NameTable = IndexSet<Name, FxBuildHasher>;

/// Writes or reads one column of names, each as the difference between its index and that of the name
/// before it. Runs list their tests in the same order, so most differences are 1.
#[derive(Clone, Copy, Default)]
struct DeltaCoder {
    previous: i32,
}

impl DeltaCoder {
    fn encode(&mut self, name: &Name, names: &mut NameTable) -> i32 {
        let index = names.get_index_of(name).unwrap_or_else(|| names.insert_full(name.clone()).0) as i32;
        index - std::mem::replace(&mut self.previous, index)
    }

    fn decode(&mut self, delta: i32, names: &NameTable) -> Name {
        self.previous += delta;
        names[self.previous as usize].clone()
    }
}

impl SpillFile {
    /// Moves the record's results, change and other lists of tests into the file. A key may be used many times.
    pub fn put(&mut self, key: String, record: &mut Record) -> Result<()> {
        let results = take(&mut record.results);
        let missing = take(&mut record.incompleteness.missing);
        let skipped = record.plan.as_mut().map(|plan| take(&mut plan.skipped)).unwrap_or_default();
        let names = &mut self.names;
        let [mut of_tests, mut of_files, mut of_skipped, mut of_missing] = [DeltaCoder::default(); 4];
        let bytes = pack(&Lists {
            tests: results.iter().map(|result| of_tests.encode(&result.test, names)).collect(),
            kinds: results.iter().map(|result| result.kind).collect(),
            files: results.iter().map(|result| Some(of_files.encode(result.file.as_ref()?, names))).collect(),
            seconds: results.iter().map(|result| result.seconds).collect(),
            others: results
                .iter()
                .map(|result| {
                    (
                        result.outcome,
                        result.distance,
                        result.reach,
                        result.cases,
                        result.ruled_out_cases,
                        result.passed_too,
                    )
                })
                .collect(),
            skipped: skipped.iter().map(|(test, score)| (of_skipped.encode(test, names), *score)).collect(),
            missing: missing.iter().map(|test| of_missing.encode(test, names)).collect(),
            change: take(&mut record.change),
        })?;
        let start = self.with_file(|file| {
            let start = file.seek(SeekFrom::End(0))?;
            file.write_all(&bytes)?;
            Ok(start)
        })?;
        self.batches.entry(key).or_default().push((start, bytes.len()));
        Ok(())
    }

    /// Adds to the record what was put under the key, if anything was.
    pub fn restore(&self, key: &str, record: &mut Record) -> Result<()> {
        for (start, length) in self.batches.get(key).into_iter().flatten() {
            let mut bytes = vec![0; *length];
            self.with_file(|file| {
                file.seek(SeekFrom::Start(*start))?;
                file.read_exact(&mut bytes)
            })?;
            let Lists { tests, kinds, files, seconds, others, skipped, missing, change } = unpack(&bytes)?;
            let names = &self.names;
            let [mut of_tests, mut of_files, mut of_skipped, mut of_missing] = [DeltaCoder::default(); 4];
            record.results.reserve(tests.len());
            for (row, (outcome, distance, reach, cases, ruled_out_cases, passed_too)) in
                others.into_iter().enumerate()
            {
                record.results.push(TestResult {
                    test: of_tests.decode(tests[row], names),
                    kind: kinds[row],
                    file: files[row].map(|delta| of_files.decode(delta, names)),
                    outcome,
                    seconds: seconds[row],
                    distance,
                    reach,
                    cases,
                    ruled_out_cases,
                    passed_too,
                });
            }
            if let Some(plan) = &mut record.plan {
                for (delta, score) in skipped {
                    plan.skipped.push((of_skipped.decode(delta, names), score));
                }
            }
            for delta in missing {
                record.incompleteness.missing.push(of_missing.decode(delta, names));
            }
            if !change.is_empty() {
                record.change = change;
            }
        }
        Ok(())
    }

    /// Does the work on the file, which it creates on first use.
    fn with_file<T>(&self, work: impl FnOnce(&mut File) -> std::io::Result<T>) -> Result<T> {
        let mut file = self.file.lock().map_err(|_| anyhow!("another thread failed"))?;
        let opened = file.take().map_or_else(tempfile::tempfile, Ok);
        opened.and_then(|opened| work(file.insert(opened))).with_context(|| {
            let folder = std::env::temp_dir();
            format!("{}: cannot hold the history's results; TMPDIR names another folder", folder.display())
        })
    }
}
