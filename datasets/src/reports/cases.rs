//! Merges the repeated elements of one report into cases, telling retries from namesakes.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use shortlist_core::Outcome;

use super::document::{Document, Element, Producer};
use super::producers::{self, Repeats};

/// Gradle's name for a case that stands for the failure of a whole class.
const CLASS_FAILURE: &str = "initializationError";

/// What is known of how the runner ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RunnerStatus {
    /// It exited with 0, so it took every failure that a pass follows for retried.
    Succeeded,
    /// It failed, or nobody has said.
    MayHaveFailed,
}

impl RunnerStatus {
    /// The status for an exit code, if one is known.
    pub fn of(exit_code: Option<i32>) -> Self {
        if exit_code == Some(0) { Self::Succeeded } else { Self::MayHaveFailed }
    }
}

/// All attempts at one case.
pub struct Case<'a> {
    /// The first attempt, which gives the case's names.
    pub element: &'a Element,
    /// What the attempts come to together.
    pub outcome: Outcome,
    /// How long they took together.
    pub seconds: Option<f32>,
}

/// Elements with the same key are repeats of one case.
#[derive(PartialEq, Eq, Hash)]
struct RepeatKey<'a> {
    scope: Option<usize>,
    class: &'a str,
    name: &'a str,
    file: Option<&'a str>,
    /// The position of an element that repeats no other, whatever its names.
    position: Option<usize>,
}

/// The cases of a document, in the order of their first attempts.
pub fn collect(document: &Document, status: RunnerStatus) -> Vec<Case<'_>> {
    let repeats = group_repeats(document);
    // A runner that exits with 0 beside a case that never passed was told to ignore failures.
    let never_passed = |elements: &Vec<&Element>| {
        executed(elements).next_back() == Some(Outcome::Failed) && elements[0].name != CLASS_FAILURE
    };
    let status = if repeats.values().any(never_passed) { RunnerStatus::MayHaveFailed } else { status };
    // A retry follows a failure. A class that repeats a name after a pass has data rows or namesakes.
    let mut classes_with_namesakes = HashSet::new();
    for (key, elements) in &repeats {
        let repeats_a_pass = executed(elements).rev().skip(1).any(|outcome| outcome == Outcome::Passed);
        if repeats_a_pass && status == RunnerStatus::MayHaveFailed {
            classes_with_namesakes.insert((key.scope, key.class));
        }
    }
    let mut cases = Vec::with_capacity(repeats.len());
    for (key, elements) in &repeats {
        let element = elements[0];
        let attempts: Vec<Outcome> = executed(elements).collect();
        let may_be_namesakes = || match producers::repeats(document, element) {
            Repeats::Attempts => classes_with_namesakes.contains(&(key.scope, key.class)),
            Repeats::Namesakes => true,
            Repeats::Unclear => status == RunnerStatus::MayHaveFailed,
        };
        let outcome = match attempts[..] {
            [] => Outcome::Skipped,
            [only] => only,
            [.., Outcome::Failed] => Outcome::Failed,
            _ if attempts.contains(&Outcome::Failed) && may_be_namesakes() => Outcome::Failed,
            _ if attempts.iter().any(|attempt| *attempt != Outcome::Passed) => Outcome::Flaky,
            // pytest-rerunfailures writes each failed attempt as a bare element.
            _ if document.is_from_pytest(element) => Outcome::Flaky,
            _ => Outcome::Passed,
        };
        let seconds = elements.iter().filter_map(|attempt| attempt.seconds).reduce(|a, b| a + b);
        cases.push(Case { element, outcome, seconds });
    }
    if status == RunnerStatus::Succeeded {
        excuse_retried_classes(&mut cases);
    }
    cases
}

fn group_repeats(document: &Document) -> IndexMap<RepeatKey<'_>, Vec<&Element>> {
    let scopes = scopes(document);
    let mut repeats: IndexMap<_, Vec<&Element>> = IndexMap::new();
    for (position, element) in document.elements.iter().enumerate() {
        // .NET repeats a name for data rows, and never for a retry.
        let stands_alone =
            document.producer == Producer::DotNet || element.name.is_empty() && element.class.is_empty();
        let key = RepeatKey {
            scope: element.suite.map(|suite| scopes[suite]),
            class: &element.class,
            name: &element.name,
            file: element.file.as_deref(),
            position: stands_alone.then_some(position),
        };
        repeats.entry(key).or_default().push(element);
    }
    repeats
}

/// Numbers the suites so that those with the same chain of names share a number.
fn scopes(document: &Document) -> Vec<usize> {
    let mut distinct = IndexSet::new();
    let mut scopes: Vec<usize> = Vec::new();
    for suite in &document.suites {
        // nextest names each round of a stress run apart.
        let name = suite.name.split_once("@stress-").map_or(suite.name.as_str(), |(name, _)| name);
        scopes.push(distinct.insert_full((suite.parent.map(|parent| scopes[parent]), name, &suite.host)).0);
    }
    scopes
}

fn executed<'a>(elements: &'a [&Element]) -> impl DoubleEndedIterator<Item = Outcome> + 'a {
    elements.iter().map(|element| element.outcome).filter(|outcome| *outcome != Outcome::Skipped)
}

/// Gradle's `initializationError` has no passing twin when a retry of its class succeeds.
fn excuse_retried_classes(cases: &mut [Case<'_>]) {
    let mut later_cases_pass: HashMap<&str, bool> = HashMap::new();
    for case in cases.iter_mut().rev() {
        let class = case.element.class.as_str();
        if case.element.name != CLASS_FAILURE {
            *later_cases_pass.entry(class).or_insert(true) &= case.outcome != Outcome::Failed;
        } else if case.outcome == Outcome::Failed && later_cases_pass.get(class) == Some(&true) {
            case.outcome = Outcome::Flaky;
        }
    }
}
