//! Where to cut the ranking, once no rule has said that everything runs.

use shortlist_datasets::Change;
use shortlist_models::Ranker;
use shortlist_models::selection::{Cut, Scored};

use super::rules::{Facts, Ruling};
use crate::{Budget, describe_calibration};

pub fn choose(facts: &Facts<'_>, ranker: &Ranker, change: &Change, scored: &[Scored]) -> Ruling {
    let project = facts.project;
    let is_ignored = |path: &str| project.spellings(path).any(|path| project.config.ignore.matches(path));
    if change.paths().into_iter().all(is_ignored) {
        return Ruling::new(Cut::RulesOnly, "ignored", "every changed path matches ignore");
    }
    match facts.budget() {
        Some(budget) => {
            let state = &facts.knowledge.suite.state;
            let mut ruling = within_budget(budget, scored, state.expected_seconds().is_some());
            if state.runs() == 0 {
                ruling.reason += "; no history was found, so past failures and the last full run are unknown";
            }
            ruling
        }
        None => for_promise(facts, ranker),
    }
}

fn within_budget(budget: Budget, scored: &[Scored], has_durations: bool) -> Ruling {
    let (cost, shown) = match budget {
        Budget::Time(_) if !has_durations => {
            return Ruling::doubt(
                "no_durations",
                "a time budget needs durations, and the history has none; give a share such as 20%",
            );
        }
        Budget::Time(time) => (time.as_secs_f64(), humantime::format_duration(time).to_string()),
        Budget::Share(share) => {
            let total: f64 = scored.iter().map(|test| test.cost).sum();
            (share * total * (1.0 + 1e-9), format!("{}%", (share * 1e4).round() / 100.0))
        }
    };
    Ruling::new(Cut::Budget(cost), "budget", format!("a budget of {shown}, which promises no recall"))
}

fn for_promise(facts: &Facts<'_>, ranker: &Ranker) -> Ruling {
    let promise = facts.promise();
    let reason = describe_calibration(&ranker.calibration, &facts.knowledge.suite.ledger, promise, facts.now);
    match ranker.calibration.cutoffs(promise) {
        Some(cutoffs) => Ruling { cutoffs, ..Ruling::new(ranker.cut(promise), "recall", reason) },
        None => Ruling::all("uncalibrated", reason),
    }
}
