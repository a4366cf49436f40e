//! A close look at one replay: what it missed, how true its risks were, and what its trees lean on.

use std::collections::VecDeque;

use jiff::Timestamp;
use ndarray::Array1;
use rayon::prelude::*;
use serde::Serialize;
use shortlist_booster::TreeEnsemble;
use shortlist_core::Name;
use shortlist_features::{Feature, TestStatus};
use shortlist_models::metrics::{Label, TestDecision};
use shortlist_models::{Estimate, Factor};

use super::EvaluationData;
use super::replay::Step;

const MISSES_KEPT: usize = 5_000;
const FILES_KEPT: usize = 20;
const REASONS: usize = 3;
/// The risks from 10^-6 to 1, in steps of half a power of ten. Lower ones join the first.
const RISK_BANDS: usize = 12;
/// Of failures, and of passes.
const SAMPLED_ROWS: usize = 200;
const REFERENCES: usize = 40;

#[derive(Default)]
pub struct ErrorAnalysis {
    /// The latest, newest first.
    pub misses: VecDeque<Miss>,
    pub missed: usize,
    /// Each with the sum of its risks, its new failures and its rows.
    bands: [(f64, usize, usize); RISK_BANDS],
    failures: VecDeque<Array1<f32>>,
    passes: Vec<Array1<f32>>,
    last_trees: Option<TreeEnsemble>,
}

#[derive(Serialize)]
pub struct Miss {
    pub test: Name,
    pub run: String,
    pub branch: String,
    pub commit: Option<String>,
    pub time: Timestamp,
    /// The first few of the change.
    pub files: Vec<String>,
    pub file_count: usize,
    pub score: f64,
    pub cutoff: f64,
    /// From 1, among `tests`, of which `selected` ran.
    pub rank: usize,
    pub tests: usize,
    pub selected: usize,
    /// Another new failure of the run was selected, so the build was red.
    pub change_was_caught: bool,
    /// The chance that the trees gave it.
    pub risk: Option<f64>,
    pub expected_seconds: Option<f32>,
    /// What lowered its risk the most, beside the other tests.
    pub reasons: Vec<Factor>,
}

#[derive(Serialize)]
pub struct RiskBand {
    pub predicted: f64,
    pub observed: Estimate,
    pub failures: usize,
    pub rows: usize,
}

#[derive(Serialize)]
pub struct Importance {
    pub feature: &'static str,
    pub meaning: &'static str,
    /// Of all features' mean absolute contributions.
    pub share: f64,
}

impl ErrorAnalysis {
    pub fn watch(&mut self, data: &EvaluationData, step: &Step<'_>) {
        let (ranker, labels) = (&step.model.rankers[0], &data.labels[step.index]);
        if step.index + 1 == data.runs.len() {
            self.last_trees = ranker.ensemble().cloned();
        }
        if step.index < data.first {
            return;
        }
        self.note_misses(step, labels);
        let is_scored = |index: &usize| matches!(step.matrix.statuses[*index], TestStatus::Scorable(_));
        let scored: Vec<usize> =
            (0..labels.len()).filter(is_scored).filter(|_| ranker.ensemble().is_some()).collect();
        for &index in &scored {
            let risk = step.decisions[index].score * ranker.cost(step.matrix.expected_seconds[index]);
            let band = ((2.0 * risk.log10() + RISK_BANDS as f64) as usize).min(RISK_BANDS - 1);
            let (risks, failures, rows) = self.bands[band];
            self.bands[band] = (risks + risk, failures + usize::from(labels[index].new_failure), rows + 1);
        }
        let row = |index: &usize| step.matrix.rows.row(*index).to_owned();
        if let Some(failure) = scored.iter().find(|index| labels[**index].new_failure) {
            self.failures.push_front(row(failure));
            self.failures.truncate(SAMPLED_ROWS);
        }
        if step.index.is_multiple_of((data.runs.len() - data.first).div_ceil(SAMPLED_ROWS)) {
            // A large prime spreads the picks over the suite.
            let pick = scored.get(step.index * 7_919 % scored.len().max(1));
            self.passes.extend(pick.filter(|index| !labels[**index].failed).map(row));
        }
    }

    fn note_misses(&mut self, step: &Step<'_>, labels: &[Label]) {
        let Step { run, matrix, decisions, cutoff: Some(cutoff), .. } = *step else { return };
        let new_failures =
            || labels.iter().zip(decisions).enumerate().filter(|(_, (label, _))| label.new_failure);
        let missed: Vec<usize> =
            new_failures().filter(|(_, (_, own))| !own.selected).map(|(index, _)| index).collect();
        if missed.is_empty() {
            return;
        }
        self.missed += missed.len();
        let (results, paths) = (Vec::from_iter(run.executed()), run.change.paths());
        let count =
            |wanted: &dyn Fn(&TestDecision) -> bool| decisions.iter().filter(|own| wanted(own)).count();
        let change_was_caught = new_failures().count() > missed.len();
        for index in missed.into_iter().take(MISSES_KEPT) {
            let (score, explanation) = (decisions[index].score, step.model.rankers[0].explain(matrix, index));
            let factors = explanation.iter().flat_map(|explanation| &explanation.contributions);
            self.misses.push_front(Miss {
                test: results[index].test.clone(),
                run: run.label(),
                branch: run.branch.clone(),
                commit: run.commit.clone(),
                time: run.time,
                files: paths.iter().take(FILES_KEPT).map(|path| (*path).to_owned()).collect(),
                file_count: paths.len(),
                score,
                cutoff,
                rank: 1 + count(&|other| other.score > score),
                tests: decisions.len(),
                selected: count(&|other| other.selected),
                change_was_caught,
                risk: explanation.as_ref().map(|explanation| explanation.risk),
                expected_seconds: matrix.expected_seconds[index],
                reasons: factors.filter(|factor| factor.contribution < 0.0).take(REASONS).cloned().collect(),
            });
        }
        self.misses.truncate(MISSES_KEPT);
    }

    pub fn risk_bands(&self) -> Vec<RiskBand> {
        let band = |&(risks, failures, rows): &(f64, usize, usize)| {
            let observed = Estimate::new(failures as f64, rows)?;
            Some(RiskBand { predicted: risks / rows as f64, observed, failures, rows })
        };
        self.bands.iter().filter_map(band).collect()
    }

    /// Under the last trees, for recent new failures and a sample of the passes. The largest first.
    pub fn importance(&self) -> Vec<Importance> {
        let Some(trees) = self.last_trees.as_ref().filter(|_| !self.passes.is_empty()) else {
            return Vec::new();
        };
        let references = self.passes.iter().step_by(self.passes.len().div_ceil(REFERENCES));
        let references: Vec<_> = references.map(Array1::view).collect();
        let rows: Vec<&Array1<f32>> = self.failures.iter().chain(&self.passes).collect();
        let of_rows: Vec<Vec<f64>> =
            rows.par_iter().map(|row| trees.contributions(row.view(), &references).of_features).collect();
        let total: f64 = of_rows.iter().flatten().map(|part| part.abs()).sum();
        let importance = |feature: &Feature| Importance {
            feature: feature.name(),
            meaning: feature.meaning(),
            share: of_rows.iter().map(|parts| parts[*feature as usize].abs()).sum::<f64>() / total,
        };
        let mut all: Vec<Importance> =
            Feature::ALL.iter().map(importance).filter(|own| own.share > 0.0).collect();
        all.sort_by(|a, b| b.share.total_cmp(&a.share));
        all
    }
}
