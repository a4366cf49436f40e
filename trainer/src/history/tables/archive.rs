//! Records to and from the Parquet table of an archive. `docs/formats.md` has its columns.

use std::path::Path;

use anyhow::{Context, Result, bail};
use shortlist_core::{Name, Names, Reach, Record, TestResult, shared_name};
use shortlist_datasets::record_from_json;
use shortlist_datasets::tables::columns;

use super::frame;
use super::frame::{Cells, Typed};

/// One row. Each record starts with its `Header`.
enum Part<'a> {
    /// The record as JSON, without the lists that follow.
    Header(String),
    Result(&'a TestResult),
    /// A test that the plan skipped, and its score.
    Skipped(&'a str, f64),
    /// A test that should have reported a result and did not.
    Missing(&'a str),
}

impl Part<'_> {
    fn name(&self) -> &'static str {
        match self {
            Self::Header(_) => "record",
            Self::Result(_) => "result",
            Self::Skipped(..) => "skipped",
            Self::Missing(_) => "missing",
        }
    }

    fn test(&self) -> Option<&str> {
        match self {
            Self::Header(_) => None,
            Self::Result(result) => Some(&result.test),
            Self::Skipped(test, _) | Self::Missing(test) => Some(test),
        }
    }
}

fn skipped(record: &Record) -> &[(Name, f64)] {
    record.plan.as_ref().map_or(&[], |plan| &plan.skipped)
}

/// A record's rows, in the order in which they are stored.
fn parts(record: &Record) -> Result<impl Iterator<Item = Part<'_>>> {
    let mut header = Record { results: Vec::new(), ..record.clone() };
    header.incompleteness.missing.clear();
    if let Some(plan) = &mut header.plan {
        plan.skipped.clear();
    }
    Ok(std::iter::once(Part::Header(serde_json::to_string(&header)?))
        .chain(record.results.iter().map(Part::Result))
        .chain(skipped(record).iter().map(|(test, score)| Part::Skipped(test, *score)))
        .chain(record.incompleteness.missing.iter().map(|test| Part::Missing(test))))
}

/// The bytes of a Parquet file that holds these records.
pub fn pack(records: &[Record]) -> Result<Vec<u8>> {
    let mut ids = Vec::new();
    let mut rows = Vec::new();
    for record in records {
        rows.extend(parts(record)?);
        ids.resize(rows.len(), Some(record.id.as_str()));
    }
    let results = || rows.iter().map(|row| if let Part::Result(result) = row { Some(*result) } else { None });
    let headers =
        rows.iter().map(|row| if let Part::Header(json) = row { Some(json.as_str()) } else { None });
    let scores = rows.iter().map(|row| if let Part::Skipped(_, score) = row { Some(*score) } else { None });
    frame::to_parquet(vec![
        ("record", Cells::Text(ids)),
        ("part", Cells::Text(rows.iter().map(|row| Some(row.name())).collect())),
        ("test", Cells::Text(rows.iter().map(Part::test).collect())),
        ("file", Cells::Text(results().map(|result| result?.file.as_deref()).collect())),
        ("outcome", Cells::Text(results().map(|result| Some(result?.outcome.name())).collect())),
        ("seconds", Cells::Floats(results().map(|result| result?.seconds).collect())),
        ("distance", Cells::Counts(results().map(|result| result?.distance).collect())),
        ("link", Cells::Text(results().map(|result| Some(result?.reach?.name())).collect())),
        ("cases", Cells::Counts(results().map(|result| result?.cases).collect())),
        ("score", Cells::Numbers(scores.collect())),
        ("json", Cells::Text(headers.collect())),
        ("kind", Cells::Text(results().map(|result| Some(result?.kind?.name())).collect())),
        ("ruled_out_cases", Cells::Counts(results().map(|result| result?.ruled_out_cases).collect())),
        (
            "passed_too",
            Cells::Flags(results().map(|result| result.is_some_and(|result| result.passed_too)).collect()),
        ),
    ])
}

/// The records in an archive's bytes. They share their names through `names`. `path` is for messages.
pub fn unpack(parquet: Vec<u8>, path: &Path, names: &mut Names) -> Result<Vec<Record>> {
    let table = Typed::from_parquet(parquet)?;
    let parts = table.text("part")?;
    let mut tests = table.text("test")?;
    let mut files = table.text("file")?;
    let mut outcomes = table.text("outcome")?;
    let mut reaches = table.text("link")?;
    let mut headers = table.text("json")?;
    let mut durations = table.floats("seconds")?;
    let mut distances = table.counts("distance")?;
    let mut case_counts = table.counts("cases")?;
    let mut scores = table.numbers("score")?;
    // An archive need not have these columns.
    let mut kinds = table.text("kind").into_iter().flatten();
    let mut ruled_out_counts = table.counts("ruled_out_cases").into_iter().flatten();
    let mut passes_too = table.flags("passed_too").into_iter().flatten();
    let mut records: Vec<Record> = Vec::new();
    for part in parts {
        // Every column advances on every row, whichever part the row is.
        let test = tests.next().flatten();
        let file = files.next().flatten();
        let outcome = outcomes.next().flatten();
        let reach = reaches.next().flatten();
        let seconds = durations.next().flatten();
        let distance = distances.next().flatten();
        let cases = case_counts.next().flatten();
        let ruled_out_cases = ruled_out_counts.next().flatten();
        let score = scores.next().flatten();
        let kind = kinds.next().flatten().and_then(|kind| kind.parse().ok());
        let passed_too = passes_too.next().flatten().unwrap_or(false);
        if let Some(json) = headers.next().flatten() {
            records.push(record_from_json(json.as_bytes(), path)?);
            continue;
        }
        let (record, test) = records.last_mut().zip(test).context("a row has no record or no test")?;
        let test = shared_name(test, names);
        match (part, record.plan.as_mut().zip(score)) {
            (Some("result"), _) => {
                let outcome = columns::outcome(outcome).map_err(anyhow::Error::msg)?;
                let file = file.map(|file| shared_name(file, names));
                let reach = Reach::ALL.into_iter().find(|known| Some(known.name()) == reach);
                record.results.push(TestResult {
                    test,
                    kind,
                    file,
                    outcome,
                    seconds,
                    distance,
                    reach,
                    cases,
                    ruled_out_cases,
                    passed_too,
                });
            }
            (Some("skipped"), Some((plan, score))) => plan.skipped.push((test, score)),
            (Some("missing"), _) => record.incompleteness.missing.push(test),
            _ => bail!("a row is no part of a record"),
        }
    }
    Ok(records)
}
