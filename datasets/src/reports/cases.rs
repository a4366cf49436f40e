//! Folds the repeated elements of one report into cases, telling retries from namesakes.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use shortlist_core::Outcome;

use super::document::{Document, Element, Producer};

pub struct Case<'a> {
    pub element: &'a Element,
    pub outcome: Outcome,
    pub seconds: Option<f32>,
}

pub fn collect(document: &Document, runner_succeeded: bool) -> Vec<Case<'_>> {
    let scopes = scopes(document);
    let mut repeats: IndexMap<_, Vec<&Element>> = IndexMap::new();
    for (position, element) in document.elements.iter().enumerate() {
        // .NET repeats a name for data rows, and never for a retry.
        let stands_alone =
            document.producer == Producer::DotNet || element.name.is_empty() && element.class.is_empty();
        let key = (
            element.suite.map(|suite| scopes[suite]),
            &element.class,
            &element.name,
            &element.file,
            stands_alone.then_some(position),
        );
        repeats.entry(key).or_default().push(element);
    }
    // A retry follows a failure. A class that repeats a name after a pass has data rows or namesakes.
    let has_namesakes: HashSet<_> = repeats
        .iter()
        .filter(|(_, elements)| executed(elements).rev().skip(1).any(|outcome| outcome == Outcome::Passed))
        .map(|((scope, class, ..), _)| (*scope, *class))
        .collect();
    let mut cases: Vec<Case<'_>> = repeats
        .iter()
        .map(|((scope, class, ..), elements)| {
            let element = elements[0];
            let outcome = settle(
                &executed(elements).collect::<Vec<_>>(),
                has_namesakes.contains(&(*scope, *class)) && !runner_succeeded,
                document.is_from_pytest(element),
            );
            Case { element, outcome, seconds: elements.iter().filter_map(|e| e.seconds).reduce(|a, b| a + b) }
        })
        .collect();
    if runner_succeeded {
        excuse_retried_classes(&mut cases);
    }
    cases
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

fn settle(attempts: &[Outcome], may_be_namesakes: bool, pytest: bool) -> Outcome {
    match attempts {
        [] => Outcome::Skipped,
        [only] => *only,
        [.., Outcome::Failed] => Outcome::Failed,
        _ if attempts.contains(&Outcome::Failed) && may_be_namesakes => Outcome::Failed,
        // pytest-rerunfailures writes each failed attempt as a bare element.
        _ if pytest || attempts.iter().any(|attempt| *attempt != Outcome::Passed) => Outcome::Flaky,
        _ => Outcome::Passed,
    }
}

/// Gradle's `initializationError` has no passing twin when a retry of its class succeeds.
fn excuse_retried_classes(cases: &mut [Case<'_>]) {
    let mut later_cases_pass: HashMap<&str, bool> = HashMap::new();
    for case in cases.iter_mut().rev() {
        let class = case.element.class.as_str();
        if case.element.name != "initializationError" {
            *later_cases_pass.entry(class).or_insert(true) &= case.outcome != Outcome::Failed;
        } else if case.outcome == Outcome::Failed && later_cases_pass.get(class) == Some(&true) {
            case.outcome = Outcome::Flaky;
        }
    }
}
