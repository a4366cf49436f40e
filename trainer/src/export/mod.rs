//! The tables of `export`.

pub mod summaries;

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use shortlist_datasets::TestResult;
use shortlist_datasets::files::{DRAFT, files_below, read_text, remove_file, write_atomically};
use shortlist_features::{FEATURE_COUNT, Feature, Standing};
use shortlist_models::metrics::{self, Decision, Truth};
use shortlist_models::selection::Cut;
use tempfile::TempDir;

use crate::analysis::Subject;
use crate::replay::Step;
use crate::tables::frame::{self, Cells, Columns};

/// A spreadsheet opens this many, and their features take about 100 MB.
const ROWS_IN_PART: usize = 250_000;
/// Names the files of the export that a folder holds.
const LIST: &str = ".shortlist-export";
const IN_PARTS: [&str; 2] = ["features", "scores"];

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
pub enum Kind {
    #[default]
    Parquet,
    Csv,
}

impl Kind {
    const EXTENSIONS: [&str; 2] = ["parquet", "csv"];
}

/// Tables gather in a draft, so that an export that fails leaves the last one whole.
pub struct Folder {
    path: PathBuf,
    draft: TempDir,
    kind: Kind,
}

impl Folder {
    pub fn new(path: &Path, kind: Kind) -> Result<Self> {
        let draft = fs::create_dir_all(path).and_then(|()| TempDir::with_prefix_in(DRAFT, path));
        Ok(Self { draft: draft.with_context(|| path.display().to_string())?, path: path.to_owned(), kind })
    }

    pub fn write(&self, table: &str, columns: Columns<'_>) -> Result<()> {
        frame::write(
            &self.draft.path().join(table).with_extension(Kind::EXTENSIONS[self.kind as usize]),
            columns,
        )
    }

    /// Takes the place of an earlier export, and leaves any other file alone.
    pub fn publish(self) -> Result<()> {
        let list = self.path.join(LIST);
        let earlier = read_text(&list).unwrap_or_default();
        let is_inside =
            |name: &&str| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        let earlier: Vec<PathBuf> = earlier.lines().filter(is_inside).map(PathBuf::from).collect();
        let drafts = files_below(self.draft.path())?;
        let names: Vec<&Path> =
            drafts.iter().filter_map(|draft| draft.strip_prefix(self.draft.path()).ok()).collect();
        for name in names.iter().filter(|name| !earlier.iter().any(|own| own == **name)) {
            let path = self.path.join(name);
            ensure!(
                !path.exists(),
                "{}: is no part of an export; move it, or give --out another folder",
                path.display()
            );
        }
        earlier.iter().try_for_each(|name| remove_file(&self.path.join(name)))?;
        write_atomically(
            &list,
            String::from_iter(names.iter().map(|name| format!("{}\n", name.display()))).as_bytes(),
        )?;
        for (draft, path) in drafts.iter().zip(names.iter().map(|name| self.path.join(name))) {
            let moved =
                path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::rename(draft, &path));
            moved.with_context(|| path.display().to_string())?;
        }
        Ok(())
    }
}

fn part(table: &str, number: usize) -> String {
    format!("{table}/part-{number:05}")
}

struct Row<'a> {
    step: usize,
    result: &'a TestResult,
    truth: Truth,
    standing: Standing,
    decision: Decision,
    risk: Option<f64>,
    cutoff: Option<f64>,
    features: [f32; FEATURE_COUNT],
}

/// Writes a row of `features` and of `scores` for each result, as the replay goes.
pub struct Parts<'a> {
    subject: &'a Subject,
    folder: &'a Folder,
    /// Of the selective runs too.
    truths: Vec<Vec<Truth>>,
    /// Each run's name and time.
    labels: Vec<[String; 2]>,
    rows: Vec<Row<'a>>,
    parts: usize,
}

impl<'a> Parts<'a> {
    pub fn new(subject: &'a Subject, folder: &'a Folder) -> Self {
        let labels = subject.runs.iter().map(|run| [run.label(), format!("{:.0}", run.time)]).collect();
        Self { subject, folder, truths: metrics::truths(&subject.runs), labels, rows: Vec::new(), parts: 0 }
    }

    pub fn add(
        &mut self,
        Step { index: step, model, assessment, cut, decisions, .. }: &Step<'_>,
    ) -> Result<()> {
        let ranker = &model.rankers[0];
        for (index, result) in self.subject.runs[*step].executed().enumerate() {
            let (standing, decision) = (assessment.standings[index], decisions[index]);
            let has_risk = ranker.is_fitted() && matches!(standing, Standing::Open(_));
            if self.rows.len() == ROWS_IN_PART {
                self.flush()?;
            }
            self.rows.push(Row {
                step: *step,
                result,
                truth: self.truths[*step][index],
                standing,
                decision,
                risk: has_risk.then(|| decision.score * ranker.cost(assessment.expected_seconds[index])),
                cutoff: if let Cut::Score(cutoff) = cut { Some(*cutoff) } else { None },
                features: std::array::from_fn(|feature| assessment.rows[[index, feature]]),
            });
        }
        Ok(())
    }

    /// Says how many rows there were.
    pub fn finish(mut self) -> Result<usize> {
        self.flush()?;
        Ok(self.truths.iter().map(Vec::len).sum())
    }

    fn flush(&mut self) -> Result<()> {
        let (rows, runs) = (|| self.rows.iter(), &self.subject.runs);
        let flags = |flag: &dyn Fn(&Row<'_>) -> bool| Cells::Flags(rows().map(flag).collect());
        let numbers = |number: fn(&Row<'_>) -> Option<f64>| Cells::Numbers(rows().map(number).collect());
        let label =
            |part: usize| Cells::Text(rows().map(|row| Some(self.labels[row.step][part].as_str())).collect());
        let keys = || {
            vec![
                ("step", Cells::Counts(rows().map(|row| Some(row.step as u32)).collect())),
                ("run", label(0)),
                ("test", Cells::Text(rows().map(|row| Some(&*row.result.test)).collect())),
                ("new_failure", flags(&|row| row.truth.new_failure)),
                ("rule", Cells::Text(rows().map(|row| rule(row.standing)).collect())),
            ]
        };
        let mut features = keys();
        features.extend(Feature::ALL.iter().map(|feature| {
            let values =
                rows().map(|row| Some(row.features[*feature as usize]).filter(|value| !value.is_nan()));
            (feature.name(), Cells::Floats(values.collect()))
        }));
        let mut scores = keys();
        scores.extend([
            ("time", label(1)),
            ("branch", Cells::Text(rows().map(|row| Some(runs[row.step].branch.as_str())).collect())),
            ("outcome", Cells::Text(rows().map(|row| Some(row.result.outcome.name())).collect())),
            ("cost", numbers(|row| Some(row.truth.cost))),
            ("score", numbers(|row| Some(row.decision.score))),
            ("risk", numbers(|row| row.risk)),
            ("cutoff", numbers(|row| row.cutoff)),
            ("selected", flags(&|row| row.decision.selected)),
            ("counted", flags(&|row| row.step >= self.subject.first && !runs[row.step].selective)),
        ]);
        for (table, columns) in IN_PARTS.into_iter().zip([features, scores]) {
            self.folder.write(&part(table, self.parts), columns)?;
        }
        self.parts += 1;
        self.rows.clear();
        Ok(())
    }
}

fn rule(standing: Standing) -> Option<&'static str> {
    match standing {
        Standing::New => Some("new"),
        Standing::Failing => Some("failing"),
        Standing::Edited => Some("edited"),
        Standing::Open(_) => None,
    }
}
