//! Writes records as a history's three tables.

use std::path::Path;

use anyhow::Result;
use shortlist_core::Record;

use super::frame;
use super::frame::{Cells, Columns};

/// Writes `runs.csv`, `changes.csv` and `results.csv` in a folder.
pub fn write(folder: &Path, records: &[Record]) -> Result<()> {
    let times: Vec<String> = records.iter().map(|record| record.time.to_string()).collect();
    frame::write(&folder.join("runs.csv"), runs(records, &times))?;
    frame::write(&folder.join("changes.csv"), changes(records))?;
    frame::write(&folder.join("results.csv"), results(records))
}

fn runs<'a>(records: &'a [Record], times: &'a [String]) -> Columns<'a> {
    vec![
        ("run", Cells::Text(records.iter().map(|record| Some(record.key.run.as_str())).collect())),
        ("time", Cells::Text(times.iter().map(|time| Some(time.as_str())).collect())),
        ("branch", Cells::Text(records.iter().map(|record| record.branch.as_deref()).collect())),
    ]
}

fn changes(records: &[Record]) -> Columns<'_> {
    let rows = || {
        records
            .iter()
            .flat_map(|record| record.change.files().iter().map(|file| (record.key.run.as_str(), file)))
    };
    vec![
        ("run", Cells::Text(rows().map(|(run, _)| Some(run)).collect())),
        ("path", Cells::Text(rows().map(|(_, file)| Some(file.path.as_str())).collect())),
        ("status", Cells::Text(rows().map(|(_, file)| Some(file.status.name())).collect())),
        ("old_path", Cells::Text(rows().map(|(_, file)| file.old_path.as_deref()).collect())),
        ("added", Cells::Counts(rows().map(|(_, file)| file.added).collect())),
        ("deleted", Cells::Counts(rows().map(|(_, file)| file.deleted).collect())),
    ]
}

fn results(records: &[Record]) -> Columns<'_> {
    let rows = || {
        records
            .iter()
            .flat_map(|record| record.results.iter().map(|result| (record.key.run.as_str(), result)))
    };
    vec![
        ("run", Cells::Text(rows().map(|(run, _)| Some(run)).collect())),
        ("test", Cells::Text(rows().map(|(_, result)| Some(&*result.test)).collect())),
        ("file", Cells::Text(rows().map(|(_, result)| result.file.as_deref()).collect())),
        ("outcome", Cells::Text(rows().map(|(_, result)| Some(result.outcome.name())).collect())),
        (
            "seconds",
            Cells::Numbers(rows().map(|(_, result)| result.seconds.map(round_to_millisecond)).collect()),
        ),
        ("distance", Cells::Counts(rows().map(|(_, result)| result.distance).collect())),
    ]
}

fn round_to_millisecond(seconds: f32) -> f64 {
    const MILLISECONDS_PER_SECOND: f64 = 1e3;
    (f64::from(seconds) * MILLISECONDS_PER_SECOND).round() / MILLISECONDS_PER_SECOND
}
