//! How one test ended in one job.

use serde::{Deserialize, Serialize};

use crate::identity::{TestIdentity, TestKind, TestName, deserialize_known_kind};
use crate::names::Name;
use crate::reach::Reach;

/// How a test ended. Of several outcomes the greatest is the one that must not be lost, so the order matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The runner did not run it.
    Skipped,
    /// It passed at the first attempt.
    Passed,
    /// It failed, and then passed on the same code.
    Flaky,
    /// It failed at every attempt.
    Failed,
}

impl Outcome {
    /// The word that records and tables use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Skipped => "skipped",
            Self::Passed => "passed",
            Self::Flaky => "flaky",
            Self::Failed => "failed",
        }
    }
}

/// One test's outcome, and what else the job knew of the test.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestResult {
    /// The name that the test is stored under.
    pub test: Name,
    /// What the runner or the report said that the test is, if it said.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "deserialize_known_kind")]
    pub kind: Option<TestKind>,
    /// The file that holds the test, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Name>,
    /// The worst outcome of any of its cases.
    pub outcome: Outcome,
    /// How long all its cases took together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f32>,
    /// Hops from the change to the test in a dependency graph.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub distance: Option<u32>,
    /// What a graph or coverage said of the test, beyond its distance.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "link")]
    pub reach: Option<Reach>,
    /// How many of its cases ran, over all jobs. A narrower pass does not clear a failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cases: Option<u32>,
    /// How many of its cases were left out because coverage ruled them out. It is None for a test that ran whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ruled_out_cases: Option<u32>,
    /// It failed, but it also passed on the same code, as in a confirmation. The failure stands, and is not learned.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub passed_too: bool,
}

impl TestResult {
    /// A result for a bare name, with nothing else known.
    pub fn new(test: impl Into<Name>, outcome: Outcome) -> Self {
        Self {
            test: test.into(),
            kind: None,
            file: None,
            outcome,
            seconds: None,
            distance: None,
            reach: None,
            cases: None,
            ruled_out_cases: None,
            passed_too: false,
        }
    }

    /// A result for a test whose runner or report says what it is.
    pub fn of(test: &TestName, outcome: Outcome) -> Self {
        Self { kind: Some(test.kind()), ..Self::new(test.as_str(), outcome) }
    }

    /// The way to ask for the test's parts.
    pub fn identity(&self) -> TestIdentity<'_> {
        TestIdentity::new(&self.test, self.kind, self.file.as_deref())
    }

    /// Whether the test ran without the cases that coverage ruled out. Such a pass clears no failure.
    pub fn is_narrowed(&self) -> bool {
        self.ruled_out_cases.is_some()
    }

    /// How many cases the test runs when none is ruled out, if that is known.
    pub fn whole_cases(&self) -> Option<u32> {
        Some(self.cases?.saturating_add(self.ruled_out_cases.unwrap_or(0)))
    }

    /// Whether the test failed, and no retry of it passed.
    pub fn failed(&self) -> bool {
        self.outcome == Outcome::Failed
    }

    /// Whether the test both failed and passed on the same code, whether or not that failed the job.
    pub fn is_flake(&self) -> bool {
        self.outcome == Outcome::Flaky || (self.failed() && self.passed_too)
    }

    /// Whether the test failed, and is not known to have flaked. Only such a failure is learned.
    pub fn is_real_failure(&self) -> bool {
        self.failed() && !self.passed_too
    }
}
