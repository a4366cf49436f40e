//! Groups packages into as few starts of `go test` as its one `-skip` pattern for all packages allows.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use shortlist_core::{TestIdentity, TestKind};

use crate::execution::RunRequest;

/// This stays under Linux's limit for one argument, and Windows's for a command line.
const MAX_PATTERN_BYTES: usize = if cfg!(windows) { 20_000 } else { 100_000 };

/// Packages that can share a start, since none runs a test whose name another skips.
#[derive(Default)]
pub struct Batch<'a> {
    /// The import paths of the packages.
    pub packages: Vec<&'a str>,
    selected: BTreeSet<&'a str>,
    /// The functions to skip, in whichever of the packages they are.
    pub skipped: BTreeSet<&'a str>,
}

impl Batch<'_> {
    /// Skips only as many functions as a pattern can hold. The others run.
    fn fit_pattern(&mut self) {
        let mut bytes = 0;
        self.skipped.retain(|function| {
            bytes += pattern_bytes(function);
            bytes <= MAX_PATTERN_BYTES
        });
    }

    fn can_join(&self, other: &Self) -> bool {
        let bytes =
            || self.skipped.union(&other.skipped).map(|function| pattern_bytes(function)).sum::<usize>();
        self.selected.is_disjoint(&other.skipped)
            && self.skipped.is_disjoint(&other.selected)
            && bytes() <= MAX_PATTERN_BYTES
    }

    fn join(&mut self, mut other: Self) {
        self.packages.append(&mut other.packages);
        self.selected.append(&mut other.selected);
        self.skipped.append(&mut other.skipped);
    }
}

/// A name takes its own length in the pattern, and one byte for the `|` after it.
fn pattern_bytes(function: &str) -> usize {
    function.len() + 1
}

fn packages_and_functions(tests: &[String]) -> impl Iterator<Item = (&str, &str)> {
    let tests = tests.iter().map(|name| TestIdentity::of_kind(TestKind::GoFunction, name));
    tests.filter_map(|test| test.module().zip(test.case()))
}

/// The riskiest packages come first, and those with nothing selected are left out.
pub fn batches(request: &RunRequest) -> Vec<Batch<'_>> {
    let mut by_package: IndexMap<&str, Batch<'_>> = IndexMap::new();
    for (package, function) in packages_and_functions(&request.selected) {
        let new = || Batch { packages: vec![package], ..Batch::default() };
        by_package.entry(package).or_insert_with(new).selected.insert(function);
    }
    // A retry takes a package whole, since its `TestMain` may have failed over what another test did.
    if !request.is_retry {
        for (package, function) in packages_and_functions(&request.skipped) {
            if let Some(own) = by_package.get_mut(package) {
                own.skipped.insert(function);
            }
        }
    }
    let mut batches: Vec<Batch<'_>> = Vec::new();
    for mut own in by_package.into_values() {
        own.fit_pattern();
        match batches.iter_mut().find(|batch| batch.can_join(&own)) {
            Some(batch) => batch.join(own),
            None => batches.push(own),
        }
    }
    batches
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(selected: &str, skipped: &str) -> RunRequest {
        let names = |text: &str| text.split(' ').map(str::to_owned).collect();
        RunRequest { selected: names(selected), skipped: names(skipped), ..RunRequest::default() }
    }

    /// Each batch as its packages, a slash, and the functions that it skips.
    fn described(request: &RunRequest) -> Vec<String> {
        let describe = |batch: Batch<'_>| {
            format!("{}/{}", batch.packages.join(" "), Vec::from_iter(batch.skipped).join(" "))
        };
        batches(request).into_iter().map(describe).collect()
    }

    #[test]
    fn packages_share_a_start_unless_one_skips_what_another_runs() {
        let request = request("b::TestA a::TestB c::TestC", "a::TestA c::TestD unselected::TestE");
        assert_eq!(described(&request), ["b c/TestD", "a/TestA"]);
        assert_eq!(described(&RunRequest { is_retry: true, ..request }), ["b a c/"]);
    }

    #[test]
    fn no_pattern_outgrows_the_limit() {
        let long = |letter: &str| letter.repeat(MAX_PATTERN_BYTES / 2);
        let request = request("a::T b::T", &format!("a::{} a::{} b::{}", long("X"), long("Y"), long("Z")));
        assert_eq!(described(&request), [format!("a/{}", long("X")), format!("b/{}", long("Z"))]);
    }
}
