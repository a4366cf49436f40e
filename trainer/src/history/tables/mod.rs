//! A history as three tables: `runs`, `changes` and `results`. `docs/history.md` has the columns.

pub mod archive;
pub mod frame;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use frame::{Cells, Row, Table};
use rayon::prelude::*;
use shortlist_console::note;
use shortlist_core::{Change, FileChange, Incompleteness, Names, Record, TestResult, paths, shared_name};
use shortlist_datasets::tables::{columns, times};

use super::spill::{ROWS_IN_MEMORY, SpillFile};

const RUNS_AT_A_TIME: usize = 16;

pub fn are_in(folder: &Path) -> bool {
    ["runs", "results"].iter().any(|table| !files_of(folder, table).is_empty())
}

/// Gives a record for each run, in the order of the `runs` table, with the number of runs. Checks all rows first.
pub fn read_each(folder: &Path, mut visit: impl FnMut(Record, usize) -> Result<()>) -> Result<()> {
    let needed = |table| {
        find(folder, table)?
            .with_context(|| format!("{}: has no {table}.parquet or {table}.csv", folder.display()))
    };
    let (runs, results) = (needed("runs")?, needed("results")?);
    let runs = Table::read(&runs, &["run", "time"], &["branch", "commit", "full"])?;
    let (mut records, positions) = read_runs(&runs)?;
    let position = |row: Row<'_>| {
        let run = columns::text(row.cell("run")).unwrap_or_default();
        positions.get(run).copied().ok_or_else(|| row.error(format!("run `{run}` is not in the runs table")))
    };

    let mut changes: Vec<Vec<FileChange>> = vec![Vec::new(); records.len()];
    match find(folder, "changes")? {
        Some(path) => {
            for row in
                Table::read(&path, &["run", "path"], &["status", "old_path", "added", "deleted"])?.rows()
            {
                let file = columns::file_change(|column| row.cell(column), Path::new(""));
                changes[position(row)?].push(file.map_err(|cause| row.error(cause))?);
            }
        }
        None => note!("{} has no changes table, so only the outcomes count", folder.display()),
    }

    // The results may come in any order, so those that do not fit wait on a shelf.
    let (mut names, mut spill, mut held, mut has_user_distances) =
        (Names::default(), SpillFile::default(), 0, false);
    let shelve = |records: &mut [Record], spill: &mut SpillFile| {
        let mut filled = records.iter_mut().filter(|record| !record.results.is_empty());
        filled.try_for_each(|record| spill.put(record.key.run.clone(), record))
    };
    let mut is_shelved = false;
    Table::read_in_parts(&results, &["run", "test", "outcome"], &["file", "seconds", "distance"], |part| {
        if held > ROWS_IN_MEMORY {
            shelve(&mut records, &mut spill)?;
            (held, is_shelved) = (0, true);
        }
        for row in part.rows() {
            let result = read_result(row, &mut names).map_err(|cause| row.error(cause))?;
            (held, has_user_distances) = (held + 1, has_user_distances || result.distance.is_some());
            records[position(row)?].results.push(result);
        }
        Ok(())
    })?;
    if is_shelved {
        shelve(&mut records, &mut spill)?;
    }
    let complete = |(mut record, files): (Record, Vec<FileChange>)| {
        spill.restore(&record.key.run.clone(), &mut record)?;
        if record.results.is_empty() {
            record.incompleteness.unfinished = Some("no test ran".to_owned());
        }
        Ok(Record { has_user_distances, change: Change::new(files), ..record }.seal())
    };
    let all = records.len();
    let mut runs = records.into_iter().zip(changes).peekable();
    while runs.peek().is_some() {
        let some = Vec::from_iter(runs.by_ref().take(RUNS_AT_A_TIME));
        some.into_par_iter()
            .map(complete)
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .try_for_each(|record| visit(record, all))?;
    }
    Ok(())
}

fn files_of(folder: &Path, table: &str) -> Vec<PathBuf> {
    let names = ["parquet", "csv", "tsv"].map(|extension| format!("{table}.{extension}"));
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries
        .filter(|entry| names.iter().any(|name| entry.file_name().eq_ignore_ascii_case(name)))
        .map(|entry| entry.path())
        .collect()
}

fn find(folder: &Path, table: &str) -> Result<Option<PathBuf>> {
    let mut files = files_of(folder, table);
    files.sort();
    if let [first, second, ..] = &files[..] {
        bail!("{} and {} are both the {table} table; keep one", first.display(), second.display());
    }
    Ok(files.pop())
}

fn read_runs(table: &Table) -> Result<(Vec<Record>, HashMap<&str, usize>)> {
    let rows: Vec<Row<'_>> = table.rows().collect();
    let times: Vec<&str> = rows.iter().map(|row| row.cell("time").unwrap_or_default()).collect();
    let times = times::parse_column(&times).map_err(|(index, cause)| rows[index].error(cause))?;
    let mut positions = HashMap::new();
    let mut records = Vec::new();
    for (row, time) in rows.into_iter().zip(times) {
        let run = columns::text(row.cell("run")).ok_or_else(|| row.error("the run has no name"))?;
        if positions.insert(run, records.len()).is_some() {
            return Err(row.error(format!("run `{run}` is listed twice")));
        }
        let full = columns::flag("full", row.cell("full")).map_err(|cause| row.error(cause))?.unwrap_or(true);
        records.push(Record {
            sequence: records.len() as u32,
            branch: columns::known(row.cell("branch")).map(str::to_owned),
            commit: columns::known(row.cell("commit")).map(str::to_owned),
            incompleteness: Incompleteness {
                unfinished: (!full).then(|| "imported as partial".to_owned()),
                ..Incompleteness::default()
            },
            ..Record::new(run, time)
        });
    }
    Ok((records, positions))
}

fn read_result(row: Row<'_>, names: &mut Names) -> Result<TestResult, String> {
    let mut share = |name: &str| shared_name(name, names);
    Ok(TestResult {
        test: share(columns::text(row.cell("test")).ok_or("the test has no name")?),
        kind: None,
        file: columns::known(row.cell("file")).map(|file| share(&paths::normalize(file, Path::new("")))),
        outcome: columns::outcome(row.cell("outcome"))?,
        seconds: columns::seconds(row.cell("seconds"))?,
        distance: columns::count("distance", row.cell("distance"))?,
        reach: None,
        cases: None,
    })
}

/// Writes the three tables as CSV.
pub fn write(folder: &Path, records: &[Record]) -> Result<()> {
    let times: Vec<String> = records.iter().map(|record| record.time.to_string()).collect();
    let runs = vec![
        ("run", Cells::Text(records.iter().map(|record| Some(record.key.run.as_str())).collect())),
        ("time", Cells::Text(times.iter().map(|time| Some(time.as_str())).collect())),
        ("branch", Cells::Text(records.iter().map(|record| record.branch.as_deref()).collect())),
    ];
    let files = || {
        records
            .iter()
            .flat_map(|record| record.change.files().iter().map(|file| (record.key.run.as_str(), file)))
    };
    let changes = vec![
        ("run", Cells::Text(files().map(|(run, _)| Some(run)).collect())),
        ("path", Cells::Text(files().map(|(_, file)| Some(file.path.as_str())).collect())),
        ("status", Cells::Text(files().map(|(_, file)| Some(file.status.name())).collect())),
        ("old_path", Cells::Text(files().map(|(_, file)| file.old_path.as_deref()).collect())),
        ("added", Cells::Counts(files().map(|(_, file)| file.added).collect())),
        ("deleted", Cells::Counts(files().map(|(_, file)| file.deleted).collect())),
    ];
    let rows = || {
        records
            .iter()
            .flat_map(|record| record.results.iter().map(|result| (record.key.run.as_str(), result)))
    };
    let milliseconds = |seconds: f32| (f64::from(seconds) * 1e3).round() / 1e3;
    let results = vec![
        ("run", Cells::Text(rows().map(|(run, _)| Some(run)).collect())),
        ("test", Cells::Text(rows().map(|(_, result)| Some(&*result.test)).collect())),
        ("file", Cells::Text(rows().map(|(_, result)| result.file.as_deref()).collect())),
        ("outcome", Cells::Text(rows().map(|(_, result)| Some(result.outcome.name())).collect())),
        ("seconds", Cells::Numbers(rows().map(|(_, result)| result.seconds.map(milliseconds)).collect())),
        ("distance", Cells::Counts(rows().map(|(_, result)| result.distance).collect())),
    ];
    for (name, table) in [("runs.csv", runs), ("changes.csv", changes), ("results.csv", results)] {
        frame::write(&folder.join(name), table)?;
    }
    Ok(())
}
