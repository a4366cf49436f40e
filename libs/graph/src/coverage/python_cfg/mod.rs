//! Rothermel and Harrold's graph walk (1997), for Python: the old and the new control flow of each function are
//! followed together, and a test is selected if it took an edge at whose end they differ.

mod builder;
mod labels;

use std::collections::{BTreeSet, HashSet};
use std::ops::RangeInclusive;

pub use builder::ControlFlowGraph;
use builder::Scope;

use super::SHARED;

/// The tests that ran any of some old lines.
type Coverage<'a> = &'a dyn Fn(RangeInclusive<u32>) -> BTreeSet<u32>;

/// None if the two do not differ, but for comments and formatting.
pub fn walk(old: &ControlFlowGraph, new: &ControlFlowGraph, coverage: Coverage<'_>) -> Option<BTreeSet<u32>> {
    let (mut selected, mut scopes) = (None::<BTreeSet<u32>>, vec![(0, 0)]);
    let mut paired = HashSet::new();
    while let Some((before, after)) = scopes.pop() {
        let (before, after) = (&old.scopes[before], &new.scopes[after]);
        let mut select = |tests: BTreeSet<u32>| {
            // A module runs once, and only its first importer is credited.
            let is_shared = before.runs_on_import;
            selected.get_or_insert_default().extend(tests.into_iter().chain(is_shared.then_some(SHARED)));
        };
        if before.means_otherwise_than(after) {
            select(entering(before, coverage));
            continue;
        }
        let (mut edges, mut seen) = (vec![(None, before.entry, after.entry)], HashSet::new());
        while let Some((from, to, new_to)) = edges.pop() {
            let (statement, new_statement) = (&before.statements[to], &after.statements[new_to]);
            if statement.label != new_statement.label {
                let at_start =
                    from.map_or_else(|| entering(before, coverage), |from| reaching(before, from, coverage));
                let Some(at_end) = statement.lines.map(|(first, last)| coverage(first..=last)) else {
                    select(at_start);
                    continue;
                };
                // A generator that one test starts, another may go on with. So a changed statement counts by itself.
                let is_gone = !after.statements.iter().any(|other| other.label == statement.label);
                select(if is_gone { at_end } else { &at_start & &at_end });
            } else if seen.insert((to, new_to)) {
                scopes.extend(statement.inner.zip(new_statement.inner).filter(|pair| paired.insert(*pair)));
                edges.extend(
                    statement
                        .next
                        .iter()
                        .zip(&new_statement.next)
                        .map(|(own, other)| (Some(to), *own, *other)),
                );
            }
        }
    }
    selected
}

fn entering(scope: &Scope, coverage: Coverage<'_>) -> BTreeSet<u32> {
    let (header, body, end) = scope.lines;
    // A function that has only a docstring runs its first line, which the import does too.
    let mut tests = coverage(header..=body);
    tests.remove(&SHARED);
    tests.extend(coverage(body..=end));
    tests
}

/// A statement that leaves no line of its own is reached by whoever reaches one before it.
fn reaching(scope: &Scope, statement: usize, coverage: Coverage<'_>) -> BTreeSet<u32> {
    let (mut tests, mut open, mut seen) = (BTreeSet::new(), vec![statement], HashSet::from([statement]));
    while let Some(at) = open.pop() {
        if let Some((first, last)) = scope.statements[at].lines {
            tests.extend(coverage(first..=last));
            continue;
        }
        if at == scope.entry {
            tests.extend(entering(scope, coverage));
        }
        let before = (0..scope.statements.len()).filter(|other| scope.statements[*other].next.contains(&at));
        open.extend(before.filter(|other| seen.insert(*other)));
    }
    tests
}
