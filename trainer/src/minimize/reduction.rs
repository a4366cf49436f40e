//! Shrinks a covering problem without losing its best answer.

use std::time::Instant;

use super::Problem;

/// Gives the tests that a cheapest cover may be taken to hold, and the problem that is left. In that, a test
/// which is ruled out covers nothing.
pub fn reduce(problem: &Problem, deadline: Instant) -> (Vec<usize>, Problem) {
    let (mut taken, mut rest) = (Vec::new(), problem.merged());
    let size = |problem: &Problem| problem.covers.iter().map(Vec::len).sum::<usize>();
    while Instant::now() < deadline {
        let (before, coverers) = (size(&rest), rest.coverers());
        let mut is_settled = vec![false; coverers.len()];
        for tests in &coverers {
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
        for (element, tests) in coverers.iter().enumerate().take_while(|_| Instant::now() < deadline) {
            let narrowest =
                tests.iter().map(|test| &rest.covers[*test as usize]).min_by_key(|elements| elements.len());
            for other in
                narrowest.filter(|_| !is_settled[element]).into_iter().flatten().map(|other| *other as usize)
            {
                is_settled[other] |= other != element && is_subset(tests, &coverers[other]);
            }
        }
        rest.covers.iter_mut().for_each(|elements| elements.retain(|element| !is_settled[*element as usize]));
        rest = rest.merged();
        drop_outdone_tests(&mut rest, deadline);
        if size(&rest) == before {
            break;
        }
    }
    (taken, rest.merged())
}

/// Those of which another covers as much for no more. Of equal ones, the first stays.
fn drop_outdone_tests(problem: &mut Problem, deadline: Instant) {
    let coverers = problem.coverers();
    for test in (0..problem.covers.len()).rev().take_while(|_| Instant::now() < deadline) {
        let rarest = problem.covers[test]
            .iter()
            .map(|element| &coverers[*element as usize])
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
