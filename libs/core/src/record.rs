//! The stored form of what one job saw. `docs/formats.md` describes it field by field.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::change::Change;
use crate::reach::ComputedSignals;
use crate::rule::Rule;
use crate::run::{Name, Names, TestResult, shared_name};

pub const DEFAULT_SUITE: &str = "default";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    #[default]
    Push,
    PullRequest,
    MergeQueue,
    Tag,
    Schedule,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    All,
    Subset,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Shard {
    /// From 1.
    pub index: u32,
    pub count: u32,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.split_once('/')
            .and_then(|(index, count)| Some(Self { index: index.parse().ok()?, count: count.parse().ok()? }))
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .ok_or_else(|| "expected a shard and the number of shards, such as 2/4".to_owned())
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}of{}", self.index, self.count)
    }
}

/// Which job wrote a record.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RunKey {
    pub suite: String,
    pub run: String,
    /// From 1; a CI re-run counts up.
    pub attempt: u32,
    pub job: Option<String>,
    /// Counts up when a service retries a job within one attempt.
    pub job_id: Option<u64>,
    /// The leg of a build matrix.
    pub variant: Option<String>,
    pub shard: Option<Shard>,
}

/// What keeps a job from being a full run. Other jobs of its run may supply the missing tests.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Incompleteness {
    /// Why the job's results cannot be taken as finished.
    pub unfinished: Option<String>,
    /// Something failed, or may have, that no test's outcome shows.
    pub hidden_failure: bool,
    /// Tests that were expected and have no result, or should have run and were skipped.
    pub missing: Vec<Name>,
    /// How many of those a full run may lack.
    pub tolerated: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlanRecord {
    pub verdict: Verdict,
    /// The rule that gave the verdict.
    pub rule: Rule,
    pub reason: String,
    pub cutoff: Option<f64>,
    /// Under the names that results have, each with its score.
    pub skipped: Vec<(Name, f64)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "rehearsal")]
    pub observation: Option<Observation>,
}

/// What selection would have done, in a run that was full only to keep a check on it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    /// The tests that failed and that it would have skipped.
    pub missed: Vec<Name>,
    /// The time of all that it would have skipped.
    pub skipped_seconds: f64,
}

/// How long the runner took, beside what its tests' own times would suggest.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    pub wall_seconds: f64,
    /// The tests' seconds, shared among the runner's workers.
    pub load_seconds: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub format: u32,
    /// The file's name without its ending. Set by [`Record::seal`].
    pub id: String,
    pub key: RunKey,
    /// When its plan was made, else when it was recorded.
    pub time: Timestamp,
    /// Orders imported runs that have the same time.
    pub sequence: u32,
    pub branch: Option<String>,
    pub protected: bool,
    pub event: Event,
    pub commit: Option<String>,
    pub base: Option<String>,
    pub exit_code: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timing: Option<Timing>,
    /// How many cases the runner listed under the user's filters, or tests where it lists no cases.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub listed_cases: Option<u32>,
    /// Whether this job alone was a full run. Set by [`Record::seal`].
    pub full: bool,
    #[serde(rename = "shortfall")]
    pub incompleteness: Incompleteness,
    pub plan: Option<PlanRecord>,
    #[serde(rename = "has_graph")]
    pub has_user_distances: bool,
    #[serde(default, skip_serializing_if = "ComputedSignals::is_empty")]
    #[serde(rename = "own_graphs")]
    pub signals: ComputedSignals,
    pub change: Change,
    pub results: Vec<TestResult>,
}

impl Record {
    pub const FORMAT: u32 = 1;

    /// The first attempt of a run in the default suite, with nothing else known.
    pub fn new(run: impl Into<String>, time: Timestamp) -> Self {
        Self {
            format: Self::FORMAT,
            id: String::new(),
            key: RunKey {
                suite: DEFAULT_SUITE.to_owned(),
                run: run.into(),
                attempt: 1,
                job: None,
                job_id: None,
                variant: None,
                shard: None,
            },
            time,
            sequence: 0,
            branch: None,
            protected: false,
            event: Event::Push,
            commit: None,
            base: None,
            exit_code: None,
            timing: None,
            listed_cases: None,
            full: false,
            incompleteness: Incompleteness::default(),
            plan: None,
            has_user_distances: false,
            signals: ComputedSignals::default(),
            change: Change::default(),
            results: Vec::new(),
        }
    }

    /// Fills in what follows from the other fields.
    pub fn seal(mut self) -> Self {
        self.results.sort_by(|a, b| a.test.cmp(&b.test));
        self.full = self.incompleteness.unfinished.is_none()
            && self.incompleteness.missing.len() <= self.incompleteness.tolerated
            && self.key.shard.is_none_or(|shard| shard.count == 1);
        let RunKey { run, attempt, job, shard, .. } = &self.key;
        self.id = format!(
            "{}_{attempt}_{}_{}_{}",
            slug(run),
            job.as_deref().map_or("job".to_owned(), slug),
            shard.unwrap_or(Shard { index: 1, count: 1 }),
            &self.content_hash().to_hex()[..20],
        );
        self
    }

    /// Leaves out the clock and what the history contributed, so that recording twice changes nothing.
    fn content_hash(&self) -> blake3::Hash {
        let mut hasher = blake3::Hasher::new();
        let plan = self.plan.as_ref().map(|plan| (plan.verdict, &plan.rule));
        let doubts = (self.exit_code, self.incompleteness.hidden_failure);
        // Kinds are optional, and a job must get one id whether or not its version of Shortlist states them.
        let results: Vec<TestResult> =
            self.results.iter().map(|result| TestResult { kind: None, ..result.clone() }).collect();
        let content = (&self.key, &self.branch, &self.commit, doubts, plan, &self.change, results);
        // These types always serialise.
        _ = serde_json::to_writer(std::io::BufWriter::new(&mut hasher), &content);
        hasher.finalize()
    }

    /// How many times it names a test, which is what its size follows.
    pub fn rows(&self) -> usize {
        self.results.len()
            + self.incompleteness.missing.len()
            + self.plan.as_ref().map_or(0, |plan| plan.skipped.len())
    }

    /// Gives tests the names that they have now.
    pub fn rename_tests(&mut self, renamed: &BTreeMap<Name, Name>) {
        for test in self.test_names().take_while(|_| !renamed.is_empty()) {
            if let Some(new_name) = renamed.get(test) {
                *test = new_name.clone();
            }
        }
    }

    /// Swaps each name for its equal among `names`, or adds it.
    pub fn share_names(&mut self, names: &mut Names) {
        let mut share = |name: &mut Name| *name = shared_name(name, names);
        self.test_names().for_each(&mut share);
        self.results.iter_mut().flat_map(|result| &mut result.file).for_each(share);
    }

    fn test_names(&mut self) -> impl Iterator<Item = &mut Name> {
        let planned = self.plan.iter_mut().flat_map(|PlanRecord { skipped, observation, .. }| {
            let missed = observation.iter_mut().flat_map(|observation| &mut observation.missed);
            skipped.iter_mut().map(|(test, _)| test).chain(missed)
        });
        self.results
            .iter_mut()
            .map(|result| &mut result.test)
            .chain(&mut self.incompleteness.missing)
            .chain(planned)
    }

    /// For a record whose passes must not count. None if it has no failure.
    pub fn only_failures(mut self) -> Option<Self> {
        self.results.retain(TestResult::failed);
        self.incompleteness.unfinished = Some("only its failures count".to_owned());
        self.full = false;
        (self.timing, self.listed_cases) = (None, None);
        (!self.results.is_empty() || self.incompleteness.hidden_failure).then_some(self)
    }
}

fn slug(text: &str) -> String {
    text.chars().take(48).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect()
}
