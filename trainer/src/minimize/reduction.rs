//! Shrinks a covering problem without losing its best answer.

use std::time::Instant;

use super::SetCoverProblem;

/// Gives the tests that a cheapest cover may be taken to hold, and the problem that is left. In that, a test
/// which is ruled out covers nothing.
pub fn reduce(problem: &SetCoverProblem, deadline: Instant) -> (Vec<usize>, SetCoverProblem) {
    let (mut taken, mut rest) = (Vec::new(), problem.merged());
    let size = |problem: &SetCoverProblem| problem.covers.iter().map(Vec::len).sum::<usize>();
    while Instant::now() < deadline {
        let (before, covering_tests) = (size(&rest), rest.covering_tests());
        let mut is_settled = vec![false; covering_tests.len()];
        for tests in &covering_tests {
            if let [only] = tests[..]
                && !rest.covers[only as usize].is_empty()
            {
                taken.push(only as usize);
                std::mem::take(&mut rest.covers[only as usize])
                    .into_iter()
                    .for_each(|element| is_settled[element as usize] = true);
            }
        }
        // Whatever covers an element also covers any whose tests include its own.
        for (element, tests) in covering_tests.iter().enumerate().take_while(|_| Instant::now() < deadline) {
            let narrowest =
                tests.iter().map(|test| &rest.covers[*test as usize]).min_by_key(|elements| elements.len());
            for other in
                narrowest.filter(|_| !is_settled[element]).into_iter().flatten().map(|other| *other as usize)
            {
                is_settled[other] |= other != element && is_subset(tests, &covering_tests[other]);
            }
        }
        rest.covers.iter_mut().for_each(|elements| elements.retain(|element| !is_settled[*element as usize]));
        rest = rest.merged();
        drop_dominated_tests(&mut rest, deadline);
        if size(&rest) == before {
            break;
        }
    }
    (taken, rest.merged())
}

/// Those of which another covers as much for no more. Of equal ones, the first stays.
fn drop_dominated_tests(problem: &mut SetCoverProblem, deadline: Instant) {
    let covering_tests = problem.covering_tests();
    for test in (0..problem.covers.len()).rev().take_while(|_| Instant::now() < deadline) {
        let rarest = problem.covers[test]
            .iter()
            .map(|element| &covering_tests[*element as usize])
            .min_by_key(|tests| tests.len());
        let outdoes = |other: usize| {
            other != test
                && problem.costs[other] <= problem.costs[test]
                && is_subset(&problem.covers[test], &problem.covers[other])
        };
        if rarest.into_iter().flatten().any(|other| outdoes(*other as usize)) {
            problem.covers[test].clear();
        }
    }
}

fn is_subset(part: &[u32], whole: &[u32]) -> bool {
    part.len() <= whole.len() && part.iter().all(|member| whole.binary_search(member).is_ok())
}
