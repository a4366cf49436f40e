//! Walks through a history as if selection had been on, deciding each run before seeing its results.

use anyhow::Result;
use shortlist_datasets::{Run, TestResult};
use shortlist_features::Candidate;
use shortlist_models::metrics::Decision;
use shortlist_models::selection::{self, Cut};
use shortlist_models::{Assessment, Learner, Prior, Promise, RULE_SCORE, Ranker, Strategy, SuiteModel};

use crate::progress;

/// One list for each run, with one decision for each test that ran in it.
pub type Decisions = Vec<Vec<Decision>>;

/// In the closed loop, these runs run everything.
pub fn is_periodic(step: usize) -> bool {
    step.is_multiple_of(10)
}

/// Each strategy's decisions, had it seen every outcome afterwards.
pub fn open_loop(
    runs: &[Run],
    strategies: &[Strategy],
    prior: Option<&Prior>,
    promise: Promise,
) -> Result<Vec<Decisions>> {
    let mut decisions = vec![Decisions::new(); strategies.len()];
    let bar = progress::bar("replaying", runs.len());
    Learner::new(strategies, prior).walk(runs, |model, run| {
        let assessment = assess(model, run);
        for (ranker, decisions) in model.rankers.iter().zip(&mut decisions) {
            decisions.push(decide(ranker, &assessment, ranker.cut(promise, &model.ledger)));
        }
        bar.inc(1);
        None
    })?;
    Ok(decisions)
}

/// A strategy's decisions, had it seen only the outcomes of the tests that it ran.
pub fn closed_loop(
    runs: &[Run],
    strategy: Strategy,
    prior: Option<&Prior>,
    promise: Promise,
) -> Result<Decisions> {
    let mut decisions = Decisions::new();
    let bar = progress::bar("replaying", runs.len());
    Learner::new(&[strategy], prior).walk(runs, |model, run| {
        let ranker = &model.rankers[0];
        let cut =
            if is_periodic(decisions.len()) { Cut::Everything } else { ranker.cut(promise, &model.ledger) };
        let of_run = decide(ranker, &assess(model, run), cut);
        let seen = (cut != Cut::Everything).then(|| selected_part(run, &of_run));
        decisions.push(of_run);
        bar.inc(1);
        seen
    })?;
    Ok(decisions)
}

pub fn assess(model: &SuiteModel, run: &Run) -> Assessment {
    model.assess(run.into(), &run.executed().map(Candidate::from).collect::<Vec<_>>())
}

pub fn decide(ranker: &Ranker, assessment: &Assessment, cut: Cut) -> Vec<Decision> {
    let scores = ranker.scores(assessment);
    // No top few: they depend on which tests the run holds, and a broken build stops early.
    let reasons = selection::select(&selection::scored(assessment, &scores), cut, 0);
    let decision = |(score, reason): (f64, selection::Reason)| Decision {
        score: if ranker.is_fitted() { score } else { RULE_SCORE },
        selected: reason.runs(),
    };
    scores.into_iter().zip(reasons).map(decision).collect()
}

/// The run as it would have been recorded under a cutoff.
pub fn selected_part(run: &Run, decisions: &[Decision]) -> Run {
    let selected = run.executed().zip(decisions).filter(|(_, decision)| decision.selected);
    let selective = decisions.iter().any(|decision| !decision.selected);
    let results: Vec<TestResult> = selected.map(|(result, _)| result.clone()).collect();
    let mut legs = run.legs.clone();
    for leg in &mut legs {
        leg.results.retain(|own| results.binary_search_by(|result| result.test.cmp(&own.test)).is_ok());
        leg.full &= !selective;
    }
    Run {
        results,
        legs,
        full: run.full && !selective,
        selective,
        completed_plan: true,
        full_because_risky: !selective,
        ..run.clone()
    }
}
