//! Rothermel and Harrold's graph walk (1997): the old and the new control flow of each function are followed
//! together, and a test is selected if it took an edge at whose end they differ.

use std::collections::{BTreeSet, HashSet};
use std::ops::RangeInclusive;

use crate::coverage::difference::Difference;
use crate::coverage::markers::SHARED;
use crate::coverage::stored::{ControlFlowGraph, EXIT, MODULE_SCOPE, Scope, StoredExecution};

/// Returns the tests that ran any of some lines of the old version.
type TestsOnLines<'a> = &'a dyn Fn(RangeInclusive<u32>) -> BTreeSet<u32>;

/// The indices of a scope or a statement in the old graph, and of its counterpart in the new one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Pair {
    old: usize,
    new: usize,
}

/// An edge that both graphs have.
struct Edge {
    /// The old statement that it leaves, or `None` for the edge that enters the scope.
    from: Option<usize>,
    to: Pair,
}

/// Where the walk through one version of a function starts.
#[derive(Clone, Copy)]
pub struct Start<'a> {
    /// The file's control flow.
    pub flow: &'a ControlFlowGraph,
    /// The index of the function's scope.
    pub scope: usize,
    /// Whether the first statement is a docstring, which the walk passes over.
    pub has_docstring: bool,
}

impl Start<'_> {
    fn entry(self, scope: usize) -> usize {
        let Scope { entry, statements, .. } = &self.flow.scopes[scope];
        if self.has_docstring && scope == self.scope {
            return statements[*entry].successors.first().copied().unwrap_or(EXIT);
        }
        *entry
    }
}

/// Finds the tests that reach a place where two versions of a file differ.
pub fn compare(old: &ControlFlowGraph, new: &ControlFlowGraph, tests_on: TestsOnLines<'_>) -> Difference {
    let module = |flow| Start { flow, scope: MODULE_SCOPE, has_docstring: false };
    compare_functions(module(old), module(new), tests_on)
}

/// Finds the tests that reach a place where two versions of a function's body differ.
pub fn compare_functions(old: Start<'_>, new: Start<'_>, tests_on: TestsOnLines<'_>) -> Difference {
    let mut differences: Vec<BTreeSet<u32>> = Vec::new();
    let mut pending = vec![Pair { old: old.scope, new: new.scope }];
    let mut seen = HashSet::new();
    while let Some(pair) = pending.pop() {
        let walk = ScopeWalk { old: &old.flow.scopes[pair.old], new: &new.flow.scopes[pair.new], tests_on };
        let findings = walk.run(Pair { old: old.entry(pair.old), new: new.entry(pair.new) });
        // A module runs once, and only its first importer is credited.
        if walk.old.execution == StoredExecution::OnImport && !findings.differences.is_empty() {
            return Difference::Unattributable;
        }
        differences.extend(findings.differences);
        for inner in findings.inner_scopes {
            if seen.insert(inner) {
                pending.push(inner);
            }
        }
    }
    if differences.is_empty() {
        Difference::Same
    } else {
        Difference::ReachedBy(differences.into_iter().flatten().collect())
    }
}

/// The walk through the two versions of one scope.
struct ScopeWalk<'a> {
    old: &'a Scope,
    new: &'a Scope,
    tests_on: TestsOnLines<'a>,
}

#[derive(Default)]
struct Findings {
    /// For each place where the versions differ, the tests that reach it.
    differences: Vec<BTreeSet<u32>>,
    /// The classes and functions that both versions define alike, whose bodies are yet to be compared.
    inner_scopes: Vec<Pair>,
}

impl ScopeWalk<'_> {
    fn run(&self, entry: Pair) -> Findings {
        let mut findings = Findings::default();
        if self.compiles_differently() {
            findings.differences.push(self.tests_entering());
            return findings;
        }
        let mut edges = vec![Edge { from: None, to: entry }];
        let mut seen = HashSet::new();
        while let Some(edge) = edges.pop() {
            let old_statement = &self.old.statements[edge.to.old];
            let new_statement = &self.new.statements[edge.to.new];
            if old_statement.label != new_statement.label {
                findings.differences.push(self.tests_taking(&edge));
            } else if seen.insert(edge.to) {
                if let (Some(old), Some(new)) = (old_statement.defines, new_statement.defines) {
                    findings.inner_scopes.push(Pair { old, new });
                }
                for (&old, &new) in old_statement.successors.iter().zip(&new_statement.successors) {
                    edges.push(Edge { from: Some(edge.to.old), to: Pair { old, new } });
                }
            }
        }
        findings
    }

    /// Even a statement that never runs can make a function a generator, or a name local.
    fn compiles_differently(&self) -> bool {
        let old = &self.old.names;
        let new = &self.new.names;
        if old.declarations != new.declarations {
            return true;
        }
        let became_local = new.bound.difference(&old.bound).any(|name| old.used.contains(name));
        let no_longer_local = old.bound.difference(&new.bound).any(|name| new.used.contains(name));
        self.old.execution == StoredExecution::OnCall && (became_local || no_longer_local)
    }

    /// Returns the tests that may have taken an edge at whose end the versions differ.
    fn tests_taking(&self, edge: &Edge) -> BTreeSet<u32> {
        let at_start = match edge.from {
            Some(statement) => self.tests_reaching(statement),
            None => self.tests_entering(),
        };
        let target = &self.old.statements[edge.to.old];
        let Some(lines) = target.lines else { return at_start };
        let at_end = (self.tests_on)(lines.range());
        let still_exists = self.new.statements.iter().any(|statement| statement.label == target.label);
        // One test may go on with a generator that another started, so a changed statement counts by itself.
        if still_exists { &at_start & &at_end } else { at_end }
    }

    fn tests_entering(&self) -> BTreeSet<u32> {
        let lines = self.old.lines;
        // A function that has only a docstring runs its first line, which the import does too.
        let mut tests = (self.tests_on)(lines.header..=lines.body);
        tests.remove(&SHARED);
        tests.extend((self.tests_on)(lines.body..=lines.last));
        tests
    }

    /// A statement that coverage does not report is reached by the tests that reach one before it.
    fn tests_reaching(&self, statement: usize) -> BTreeSet<u32> {
        let mut tests = BTreeSet::new();
        let mut pending = vec![statement];
        let mut seen = HashSet::from([statement]);
        while let Some(current) = pending.pop() {
            if let Some(lines) = self.old.statements[current].lines {
                tests.extend((self.tests_on)(lines.range()));
                continue;
            }
            if current == self.old.entry {
                tests.extend(self.tests_entering());
            }
            for (index, other) in self.old.statements.iter().enumerate() {
                if other.successors.contains(&current) && seen.insert(index) {
                    pending.push(index);
                }
            }
        }
        tests
    }
}
