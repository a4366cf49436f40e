//! A row of `features` and of `scores` for each result of a replay.

use anyhow::Result;
use shortlist_core::TestResult;
use shortlist_features::{FEATURE_COUNT, Feature, TestStatus};
use shortlist_models::cut::Cut;
use shortlist_models::metrics;
use shortlist_models::metrics::{Label, TestDecision};

use super::{ExportFolder, ROWS_IN_PART, part};
use crate::evaluate::EvaluationData;
use crate::evaluate::replay::Step;
use crate::history::tables::frame::Cells;

const IN_PARTS: [&str; 2] = ["features", "scores"];

struct ReplayedResult<'a> {
    step: usize,
    result: &'a TestResult,
    label: Label,
    status: TestStatus,
    decision: TestDecision,
    risk: Option<f64>,
    cutoff: Option<f64>,
    features: [f32; FEATURE_COUNT],
}

/// Writes as the replay goes.
pub struct ReplayWriter<'a> {
    data: &'a EvaluationData,
    folder: &'a ExportFolder,
    /// Of the selective runs too.
    labels: Vec<Vec<Label>>,
    /// Each run's name and time.
    names_and_times: Vec<[String; 2]>,
    rows: Vec<ReplayedResult<'a>>,
    parts: usize,
}

impl<'a> ReplayWriter<'a> {
    pub fn new(data: &'a EvaluationData, folder: &'a ExportFolder) -> Self {
        let names_and_times = data.runs.iter().map(|run| [run.label(), format!("{:.0}", run.time)]).collect();
        Self {
            data,
            folder,
            labels: metrics::labels(&data.runs),
            names_and_times,
            rows: Vec::new(),
            parts: 0,
        }
    }

    pub fn add(&mut self, Step { index: step, model, matrix, cut, decisions, .. }: &Step<'_>) -> Result<()> {
        let ranker = &model.rankers[0];
        for (index, result) in self.data.runs[*step].executed().enumerate() {
            let (status, decision) = (matrix.statuses[index], decisions[index]);
            let has_risk = ranker.is_fitted() && matches!(status, TestStatus::Scorable(_));
            if self.rows.len() == ROWS_IN_PART {
                self.flush()?;
            }
            self.rows.push(ReplayedResult {
                step: *step,
                result,
                label: self.labels[*step][index],
                status,
                decision,
                risk: has_risk.then(|| decision.score * ranker.cost(matrix.expected_seconds[index])),
                cutoff: if let Cut::Score(cutoff) = cut { Some(*cutoff) } else { None },
                features: std::array::from_fn(|feature| matrix.rows[[index, feature]]),
            });
        }
        Ok(())
    }

    /// Says how many rows there were.
    pub fn finish(mut self) -> Result<usize> {
        self.flush()?;
        Ok(self.labels.iter().map(Vec::len).sum())
    }

    fn flush(&mut self) -> Result<()> {
        let (rows, runs) = (|| self.rows.iter(), &self.data.runs);
        let flags = |flag: &dyn Fn(&ReplayedResult<'_>) -> bool| Cells::Flags(rows().map(flag).collect());
        let numbers =
            |number: fn(&ReplayedResult<'_>) -> Option<f64>| Cells::Numbers(rows().map(number).collect());
        let label = |part: usize| {
            Cells::Text(rows().map(|row| Some(self.names_and_times[row.step][part].as_str())).collect())
        };
        let keys = || {
            vec![
                ("step", Cells::Counts(rows().map(|row| Some(row.step as u32)).collect())),
                ("run", label(0)),
                ("test", Cells::Text(rows().map(|row| Some(&*row.result.test)).collect())),
                ("new_failure", flags(&|row| row.label.new_failure)),
                ("rule", Cells::Text(rows().map(|row| rule(row.status)).collect())),
            ]
        };
        let mut features = keys();
        features.extend(Feature::ALL.iter().map(|feature| {
            (feature.name(), Cells::known(rows().map(|row| row.features[*feature as usize])))
        }));
        let mut scores = keys();
        scores.extend([
            ("time", label(1)),
            ("branch", Cells::Text(rows().map(|row| Some(runs[row.step].branch.as_str())).collect())),
            ("outcome", Cells::Text(rows().map(|row| Some(row.result.outcome.name())).collect())),
            ("cost", numbers(|row| Some(row.label.cost))),
            ("score", numbers(|row| Some(row.decision.score))),
            ("risk", numbers(|row| row.risk)),
            ("cutoff", numbers(|row| row.cutoff)),
            ("selected", flags(&|row| row.decision.selected)),
            ("counted", flags(&|row| row.step >= self.data.first && !runs[row.step].selective)),
        ]);
        for (table, columns) in IN_PARTS.into_iter().zip([features, scores]) {
            self.folder.write(&part(table, self.parts), columns)?;
        }
        self.parts += 1;
        self.rows.clear();
        Ok(())
    }
}

fn rule(status: TestStatus) -> Option<&'static str> {
    match status {
        TestStatus::New => Some("new"),
        TestStatus::Failing => Some("failing"),
        TestStatus::Edited => Some("edited"),
        TestStatus::Scorable(_) => None,
    }
}
