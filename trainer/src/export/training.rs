//! The table that trees are fitted to elsewhere, written as the history streams past.

use std::collections::BTreeMap;

use anyhow::Result;
use indicatif::ProgressIterator;
use shortlist_core::Run;
use shortlist_features::Feature;
use shortlist_models::{Learner, TrainingRow, is_learned};

use super::{ExportFolder, ROWS_IN_PART, part};
use crate::history::runs::Runs;
use crate::history::tables::frame::Cells;
use crate::progress;

/// Says how many rows it wrote.
pub fn write(folder: &ExportFolder, suite: &str, runs: &Runs<'_>, pass_share: f64) -> Result<usize> {
    let mut table =
        TrainingWriter { folder, suite, runs: &runs.outlines, rows: Vec::new(), parts: 0, written: 0 };
    let mut learner = Learner::for_table(&runs.outlines, pass_share);
    for step in (0..runs.outlines.len()).progress_with(progress::bar("exporting", runs.outlines.len())) {
        learner.observe(&runs.whole(step)?);
        table.rows.extend(learner.take_rows(step + 1 == runs.outlines.len()));
        if table.rows.len() >= ROWS_IN_PART {
            table.flush()?;
        }
    }
    table.flush()?;
    folder.write(
        "trends",
        vec![
            ("feature", Cells::Text(features().map(|feature| Some(feature.name())).collect())),
            (
                "trend",
                Cells::Numbers(features().map(|feature| Some(feature.constraint().sign().into())).collect()),
            ),
        ],
    )?;
    Ok(table.written)
}

fn features() -> impl Iterator<Item = Feature> {
    Feature::ALL.iter().copied().filter(|feature| is_learned(*feature))
}

struct TrainingWriter<'a> {
    folder: &'a ExportFolder,
    suite: &'a str,
    runs: &'a [Run],
    rows: Vec<TrainingRow>,
    parts: usize,
    written: usize,
}

impl TrainingWriter<'_> {
    fn flush(&mut self) -> Result<()> {
        self.rows.sort_by_key(|row| row.step);
        let mut months: BTreeMap<String, Vec<&TrainingRow>> = BTreeMap::new();
        for of_run in self.rows.chunk_by(|a, b| a.step == b.step) {
            months
                .entry(self.runs[of_run[0].step].time.strftime("%Y-%m").to_string())
                .or_default()
                .extend(of_run);
        }
        for (month, rows) in months {
            let (rows, run) = (|| rows.iter(), |row: &TrainingRow| &self.runs[row.step]);
            let mut columns = vec![
                ("suite", Cells::Text(rows().map(|_| Some(self.suite)).collect())),
                ("run", Cells::Text(rows().map(|row| Some(run(row).name.as_str())).collect())),
                (
                    "time",
                    Cells::Counts(rows().map(|row| Some(run(row).time.as_second().max(0) as u32)).collect()),
                ),
                ("test", Cells::Text(rows().map(|row| row.test.as_deref()).collect())),
                ("new_failure", Cells::Flags(rows().map(|row| row.failed).collect())),
                ("weight", Cells::Floats(rows().map(|row| Some(row.weight)).collect())),
            ];
            columns.extend(features().map(|feature| {
                (feature.name(), Cells::known(rows().map(|row| row.features[feature as usize])))
            }));
            self.folder.write(&part(&format!("training/month={month}"), self.parts), columns)?;
        }
        (self.parts, self.written) = (self.parts + 1, self.written + self.rows.len());
        self.rows.clear();
        Ok(())
    }
}
