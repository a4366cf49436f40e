//! Shrinks a set cover problem without losing its best solution.

use std::time::Instant;

use super::problem::SetCoverProblem;

/// A cheapest cover of `rest`, together with `required`, is a cheapest cover of the original problem.
pub struct Reduction {
    /// The tests that are already chosen.
    pub required: Vec<usize>,
    /// What is left to cover. Tests keep their indices, and one that is chosen or ruled out covers nothing.
    pub rest: SetCoverProblem,
}

/// Applies three simplifications in turn, until they change nothing or the time is up.
pub fn reduce(problem: &SetCoverProblem, deadline: Instant) -> Reduction {
    let mut required = Vec::new();
    let mut rest = problem.merged();
    while Instant::now() < deadline {
        let size_before = rest.size();
        let covering_tests = rest.covering_tests();
        // An element is settled once any cover of the others is sure to cover it.
        let mut is_settled = vec![false; covering_tests.len()];
        required.extend(take_essential_tests(&mut rest, &covering_tests, &mut is_settled));
        settle_implied_elements(&rest, &covering_tests, &mut is_settled, deadline);
        for elements in &mut rest.covers {
            elements.retain(|element| !is_settled[*element as usize]);
        }
        rest = rest.merged();
        drop_dominated_tests(&mut rest, deadline);
        if rest.size() == size_before {
            break;
        }
    }
    Reduction { required, rest: rest.merged() }
}

/// Takes out and returns each test that is the only one to cover some element, and settles all that it covers.
fn take_essential_tests(
    problem: &mut SetCoverProblem,
    covering_tests: &[Vec<u32>],
    is_settled: &mut [bool],
) -> Vec<usize> {
    let mut essential = Vec::new();
    for tests in covering_tests {
        if let [only] = tests[..]
            && !problem.covers[only as usize].is_empty()
        {
            essential.push(only as usize);
            for element in std::mem::take(&mut problem.covers[only as usize]) {
                is_settled[element as usize] = true;
            }
        }
    }
    essential
}

/// Settles each element that all the tests of some other, unsettled element cover too.
fn settle_implied_elements(
    problem: &SetCoverProblem,
    covering_tests: &[Vec<u32>],
    is_settled: &mut [bool],
    deadline: Instant,
) {
    for (element, tests) in covering_tests.iter().enumerate() {
        if Instant::now() >= deadline {
            return;
        }
        if is_settled[element] {
            continue;
        }
        // Each of its tests covers any implied element, so it is enough to look through the one that covers least.
        let covers = tests.iter().map(|test| &problem.covers[*test as usize]);
        let Some(candidates) = covers.min_by_key(|elements| elements.len()) else { continue };
        for other in candidates.iter().map(|other| *other as usize) {
            if other != element && is_subset(tests, &covering_tests[other]) {
                is_settled[other] = true;
            }
        }
    }
}

/// Rules out each test for which another covers as much and costs no more. Of equal tests, the first stays.
fn drop_dominated_tests(problem: &mut SetCoverProblem, deadline: Instant) {
    let covering_tests = problem.covering_tests();
    for test in problem.tests().rev() {
        if Instant::now() >= deadline {
            return;
        }
        // A dominating test covers each of its elements, so it is enough to look through the rarest one's tests.
        let tests_by_element = problem.covers[test].iter().map(|element| &covering_tests[*element as usize]);
        let Some(candidates) = tests_by_element.min_by_key(|tests| tests.len()) else { continue };
        let dominates = |other: usize| {
            other != test
                && problem.costs[other] <= problem.costs[test]
                && is_subset(&problem.covers[test], &problem.covers[other])
        };
        if candidates.iter().any(|other| dominates(*other as usize)) {
            problem.covers[test].clear();
        }
    }
}

/// `whole` must be sorted.
fn is_subset(part: &[u32], whole: &[u32]) -> bool {
    part.len() <= whole.len() && part.iter().all(|member| whole.binary_search(member).is_ok())
}
