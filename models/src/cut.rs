//! Which tests run, given their scores. `select` and the replay both decide here.

use serde::{Deserialize, Serialize};
use shortlist_features::TestStatus;

use crate::feature_matrix::FeatureMatrix;

/// Why a test runs or is skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    New,
    Failing,
    FailingElsewhere,
    Edited,
    MustRun,
    Affected,
    MayBeAffected,
    FailedLately,
    AboveCutoff,
    WithinBudget,
    TopRanked,
    RunTogether,
    RunAll,
    Unaffected,
    BelowCutoff,
    OverBudget,
    IgnoredChange,
    OtherShard,
}

impl Reason {
    pub fn runs(self) -> bool {
        !matches!(
            self,
            Self::Unaffected | Self::BelowCutoff | Self::OverBudget | Self::IgnoredChange | Self::OtherShard
        )
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::New => "new to the history",
            Self::Failing => "failing",
            Self::FailingElsewhere => "failing on another variant",
            Self::Edited => "edited by the change",
            Self::MustRun => "matched by must_run",
            Self::Affected => "reached by the change",
            Self::MayBeAffected => "not ruled out by the graph",
            Self::FailedLately => "failed in the last week",
            Self::Unaffected => "out of the change's reach",
            Self::AboveCutoff => "scored at or above the cutoff",
            Self::WithinBudget => "ranked within the budget",
            Self::TopRanked => "among the riskiest few",
            Self::RunTogether => "grouped with others by run_together",
            Self::OtherShard => "left to other shards",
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

pub fn scored(matrix: &FeatureMatrix, scores: &[f64]) -> Vec<Scored> {
    let tests = matrix.statuses.iter().zip(&matrix.expected_seconds).zip(scores);
    tests
        .map(|((status, seconds), score)| Scored {
            rule: match status {
                TestStatus::New => Some(Reason::New),
                TestStatus::Failing => Some(Reason::Failing),
                TestStatus::Edited => Some(Reason::Edited),
                TestStatus::Scorable(_) => None,
            },
            score: *score,
            cost: cost(*seconds),
        })
        .collect()
}

/// Reports round quick tests to nothing, and a share of nothing would hold them all.
pub fn cost(seconds: Option<f32>) -> f64 {
    seconds.map_or(1.0, |seconds| f64::from(seconds).max(0.01))
}

/// The longest that some tests can keep a runner's workers busy, whatever their order (Graham 1966).
#[derive(Clone, Copy, Debug)]
pub struct Load {
    workers: f64,
    total: f64,
    longest: f64,
}

impl Load {
    pub fn of(costs: impl Iterator<Item = f64>, workers: usize) -> Self {
        costs.fold(Self { workers: workers.max(1) as f64, total: 0.0, longest: 0.0 }, Self::with)
    }

    pub fn seconds(self) -> f64 {
        (self.total + (self.workers - 1.0) * self.longest) / self.workers
    }

    fn with(self, cost: f64) -> Self {
        Self { total: self.total + cost, longest: self.longest.max(cost), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cut {
    Everything,
    /// Tests with at least this score run.
    Score(f64),
    /// Tests run in order of score, each if their [`Load`] still fits. Those that run by rule count first.
    Budget {
        cost: f64,
        workers: usize,
    },
    /// Only tests that run by rule do.
    RulesOnly,
}

/// One reason for each test. Of the tests that no rule runs, the first `keep_top` survive any cutoff or budget.
pub fn select(tests: &[Scored], cut: Cut, keep_top: usize) -> Vec<Reason> {
    let undecided = |test: &Scored| match cut {
        Cut::Everything => Reason::RunAll,
        Cut::Score(cutoff) if test.score < cutoff => Reason::BelowCutoff,
        Cut::Score(_) => Reason::AboveCutoff,
        Cut::Budget { .. } => Reason::OverBudget,
        Cut::RulesOnly => Reason::IgnoredChange,
    };
    let mut reasons: Vec<Reason> =
        tests.iter().map(|test| test.rule.unwrap_or_else(|| undecided(test))).collect();
    let (budget, workers) = match cut {
        Cut::Budget { cost, workers } => (cost, workers),
        Cut::Score(_) if keep_top > 0 => (f64::NEG_INFINITY, 1),
        _ => return reasons,
    };
    let mut ranked: Vec<usize> = (0..tests.len()).filter(|index| tests[*index].rule.is_none()).collect();
    let by_score = |a: &usize, b: &usize| tests[*b].score.total_cmp(&tests[*a].score).then(a.cmp(b));
    if matches!(cut, Cut::Score(_)) && ranked.len() > keep_top {
        ranked.select_nth_unstable_by(keep_top, by_score);
        ranked.truncate(keep_top);
    }
    ranked.sort_unstable_by(by_score);
    let mut spent = Load::of(tests.iter().filter(|test| test.rule.is_some()).map(|test| test.cost), workers);
    for (place, index) in ranked.into_iter().enumerate() {
        if spent.with(tests[index].cost).seconds() <= budget {
            reasons[index] = Reason::WithinBudget;
        } else if place < keep_top && !reasons[index].runs() {
            reasons[index] = Reason::TopRanked;
        }
        if reasons[index].runs() {
            spent = spent.with(tests[index].cost);
        }
    }
    reasons
}
