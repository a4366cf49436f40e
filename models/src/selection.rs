//! Which tests run, given their scores. `select` and the replay both decide here.

use serde::{Deserialize, Serialize};
use shortlist_features::Standing;

use crate::Assessment;

/// Why a test runs or is skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    New,
    Failing,
    Edited,
    MustRun,
    AboveCutoff,
    WithinBudget,
    TopRanked,
    RunAll,
    BelowCutoff,
    OverBudget,
    IgnoredChange,
}

impl Reason {
    pub fn runs(self) -> bool {
        !matches!(self, Self::BelowCutoff | Self::OverBudget | Self::IgnoredChange)
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::New => "new to the history",
            Self::Failing => "failing",
            Self::Edited => "edited by the change",
            Self::MustRun => "matched by must_run",
            Self::AboveCutoff => "scored at or above the cutoff",
            Self::WithinBudget => "ranked within the budget",
            Self::TopRanked => "among the riskiest few",
            Self::RunAll => "because everything runs",
            Self::BelowCutoff => "scored below the cutoff",
            Self::OverBudget => "ranked beyond the budget",
            Self::IgnoredChange => "because only ignored paths changed",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Scored {
    /// The rule by which it always runs.
    pub rule: Option<Reason>,
    pub score: f64,
    /// Seconds, or 1 where no duration is known.
    pub cost: f64,
}

pub fn scored(assessment: &Assessment, scores: &[f64]) -> Vec<Scored> {
    let tests = assessment.standings.iter().zip(&assessment.expected_seconds).zip(scores);
    tests
        .map(|((standing, seconds), score)| Scored {
            rule: match standing {
                Standing::New => Some(Reason::New),
                Standing::Failing => Some(Reason::Failing),
                Standing::Edited => Some(Reason::Edited),
                Standing::Open(_) => None,
            },
            score: *score,
            // Reports round quick tests to nothing, and a share of nothing would hold them all.
            cost: seconds.map_or(1.0, |seconds| f64::from(seconds).max(0.01)),
        })
        .collect()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cut {
    Everything,
    /// Tests with at least this score run.
    Score(f64),
    /// Tests run in order of score, each if it still fits this cost. Those that run by rule count first.
    Budget(f64),
    /// Only tests that run by rule do.
    RulesOnly,
}

/// One reason for each test. Of the tests that no rule runs, the first `keep_top` survive any cutoff or budget.
pub fn select(tests: &[Scored], cut: Cut, keep_top: usize) -> Vec<Reason> {
    let undecided = |test: &Scored| match cut {
        Cut::Everything => Reason::RunAll,
        Cut::Score(cutoff) if test.score < cutoff => Reason::BelowCutoff,
        Cut::Score(_) => Reason::AboveCutoff,
        Cut::Budget(_) => Reason::OverBudget,
        Cut::RulesOnly => Reason::IgnoredChange,
    };
    let mut reasons: Vec<Reason> =
        tests.iter().map(|test| test.rule.unwrap_or_else(|| undecided(test))).collect();
    let budget = match cut {
        Cut::Budget(budget) => budget,
        Cut::Score(_) if keep_top > 0 => f64::NEG_INFINITY,
        _ => return reasons,
    };
    let mut ranked: Vec<usize> = (0..tests.len()).filter(|index| tests[*index].rule.is_none()).collect();
    ranked.sort_by(|a, b| tests[*b].score.total_cmp(&tests[*a].score));
    let mut spent: f64 = tests.iter().filter(|test| test.rule.is_some()).map(|test| test.cost).sum();
    for (place, index) in ranked.into_iter().enumerate() {
        if spent + tests[index].cost <= budget {
            reasons[index] = Reason::WithinBudget;
        } else if place < keep_top && !reasons[index].runs() {
            reasons[index] = Reason::TopRanked;
        }
        if reasons[index].runs() {
            spent += tests[index].cost;
        }
    }
    reasons
}
