//! Where to cut the ranking, once no rule has said that everything runs.

use std::time::{Duration, Instant};

use shortlist_core::Rule;
use shortlist_core::wording::count;
use shortlist_models::RunnerStats;
use shortlist_models::cut::Cut;
use shortlist_project::config::Budget;
use shortlist_project::describe_calibration;

use crate::decision::Decision;
use crate::selector::Selector;

/// What `run` knows about wall time.
#[derive(Clone, Copy)]
pub struct Stopwatch {
    pub started: Instant,
    pub listing: Duration,
    pub workers: usize,
}

impl Selector<'_> {
    pub fn cut(&self, stopwatch: Option<Stopwatch>) -> Decision {
        let is_ignored = |path: &str| self.project.path_matches(&self.project.config.ignore, path);
        if !self.change.is_empty() && self.change.paths().into_iter().all(is_ignored) {
            return Decision::new(Cut::RulesOnly, Rule::Ignored, "every changed path matches ignore");
        }
        if self.follows_graph() {
            let doubt = self
                .candidates
                .analysis
                .widest_doubt()
                .map(|(why, tests)| format!("; for {}, {why}", count(tests, "test")));
            let reason = format!(
                "the tests that the change can reach, which promises no recall{}",
                doubt.unwrap_or_default()
            );
            return Decision::new(
                self.ranker.cut(self.recall_target(), &self.model.suite.run_log),
                Rule::Affected,
                reason,
            );
        }
        let Some(budget) = self.budget() else { return self.for_promise() };
        let mut decision = self.within_budget(budget, stopwatch);
        if self.model.suite.state.runs() == 0 && !self.context.is_local {
            decision.reason += "; no history was found, so past failures and the last full run are unknown";
        }
        if let Err(rule) = self.check_run_all(&self.change) {
            decision.reason += &format!("; {}, so CI will run everything", rule.reason);
        }
        decision
    }

    pub fn within_budget(&self, budget: Budget, stopwatch: Option<Stopwatch>) -> Decision {
        let (cut, shown) = match budget {
            Budget::Time(_) if self.model.suite.state.expected_seconds().is_none() => {
                let remedy =
                    if stopwatch.is_some() { "this run records them" } else { "give a share such as 20%" };
                return Decision::all(
                    Rule::NoDurations,
                    format!("a time budget needs durations, and the history has none; {remedy}"),
                );
            }
            Budget::Time(time) => {
                let summed = Cut::Budget { cost: time.as_secs_f64(), workers: 1 };
                (
                    stopwatch.map_or(summed, |watch| self.in_wall_time(time, watch)),
                    humantime::format_duration(time).to_string(),
                )
            }
            Budget::Share(share) => {
                let total: f64 = self.scored.iter().map(|test| test.cost).sum();
                (
                    Cut::Budget { cost: share * total * (1.0 + 1e-9), workers: 1 },
                    format!("{}%", (share * 1e4).round() / 100.0),
                )
            }
        };
        let is_spent = matches!(cut, Cut::Budget { cost, .. } if cost <= 0.0);
        let warning =
            if is_spent { "; listing the tests and starting the runner take all of it" } else { "" };
        Decision::new(cut, Rule::Budget, format!("a budget of {shown}, which promises no recall{warning}"))
    }

    fn in_wall_time(&self, time: Duration, Stopwatch { started, listing, workers }: Stopwatch) -> Cut {
        let (runner_stats, untimed) = (&self.model.suite.runner_stats, RunnerStats::default());
        let pace =
            runner_stats.get(&self.context.variant).or(runner_stats.values().next()).unwrap_or(&untimed);
        let left = time.saturating_sub(started.elapsed());
        Cut::Budget { cost: pace.load_within(left.as_secs_f64(), listing.as_secs_f64()), workers }
    }

    fn for_promise(&self) -> Decision {
        let (recall_target, calibration) = (self.recall_target(), &self.ranker.calibration);
        let reason = describe_calibration(calibration, &self.model.suite.run_log, recall_target, self.now);
        match calibration.cutoffs(recall_target) {
            Some(cutoffs) => Decision {
                cutoffs,
                ..Decision::new(
                    self.ranker.cut(recall_target, &self.model.suite.run_log),
                    Rule::Recall,
                    reason,
                )
            },
            None => Decision::all(Rule::Uncalibrated, reason),
        }
    }
}
