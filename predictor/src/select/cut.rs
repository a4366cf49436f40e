//! Where to cut the ranking, once no rule has said that everything runs.

use shortlist_datasets::Change;
use shortlist_models::selection::{Cut, Scored};
use shortlist_models::{Promise, Ranker, Recall};

use super::rules::{Facts, Ruling};
use crate::Budget;
use crate::console::count;

pub fn choose(facts: &Facts<'_>, ranker: Option<&Ranker>, change: &Change, scored: &[Scored]) -> Ruling {
    let (args, project) = (facts.args, facts.project);
    let is_ignored = |path: &str| project.spellings(path).any(|path| project.config.ignore.matches(path));
    if change.paths().into_iter().all(is_ignored) {
        return Ruling::new(Cut::RulesOnly, "ignored", "every changed path matches ignore");
    }
    let Some(ranker) = ranker else {
        return Ruling::doubt("no_model", "the model was trained without this strategy; train again");
    };
    match args.budget.or(project.config.budget.filter(|_| args.recall.is_none())) {
        Some(budget) => within_budget(budget, scored, facts.knowledge.suite.state.has_durations()),
        None => at_recall(
            Promise { recall: args.recall.or(project.config.recall).unwrap_or(Recall::DEFAULT) },
            ranker,
        ),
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

fn at_recall(promise: Promise, ranker: &Ranker) -> Ruling {
    let (recall, have) = (promise.recall, ranker.calibration.broken_runs());
    match ranker.calibration.cutoff(promise) {
        Some(cutoff) => Ruling::new(
            Cut::Score(cutoff),
            "recall",
            format!("a recall of {recall}, calibrated on {}", count(have, "broken run")),
        ),
        None => {
            let needed = recall.broken_runs_needed();
            let reason = format!(
                "a recall of {recall} needs {} to calibrate on and there are {have}, so {} more are needed; a --budget works now",
                count(needed, "broken run"),
                needed - have,
            );
            Ruling::all("uncalibrated", reason)
        }
    }
}
