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
    /// A package has tests of unknown names, which any pattern might skip.
    has_unknown_tests: bool,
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
        self.can_skip(&other.skipped) && other.can_skip(&self.skipped) && bytes() <= MAX_PATTERN_BYTES
    }

    fn can_skip(&self, functions: &BTreeSet<&str>) -> bool {
        if self.has_unknown_tests { functions.is_empty() } else { self.selected.is_disjoint(functions) }
    }

    fn join(&mut self, mut other: Self) {
        self.packages.append(&mut other.packages);
        self.selected.append(&mut other.selected);
        self.skipped.append(&mut other.skipped);
        self.has_unknown_tests |= other.has_unknown_tests;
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

/// How far packages may move to share a start.
#[derive(Clone, Copy)]
pub enum PackageOrder<'a> {
    /// A package joins the first batch that it can. The batches follow the request's order.
    Free,
    /// The packages run in the order of these import paths.
    Fixed(&'a [String]),
}

/// Leaves out the packages with nothing selected, except those that must run `whole`.
pub fn batches<'a>(request: &'a RunRequest, whole: &'a [String], order: PackageOrder<'_>) -> Vec<Batch<'a>> {
    let mut by_package: IndexMap<&str, Batch<'_>> = IndexMap::new();
    let of_package = |package| Batch { packages: vec![package], ..Batch::default() };
    for (package, function) in packages_and_functions(&request.selected) {
        by_package.entry(package).or_insert_with(|| of_package(package)).selected.insert(function);
    }
    // A retry takes a package whole, since its `TestMain` may have failed over what another test did.
    if !request.is_retry || request.is_confirmation() {
        for (package, function) in packages_and_functions(&request.skipped) {
            if let Some(own) = by_package.get_mut(package) {
                own.skipped.insert(function);
            }
        }
    }
    for package in whole {
        if request.is_confirmation() && !by_package.contains_key(package.as_str()) {
            continue;
        }
        by_package.insert(package, Batch { has_unknown_tests: true, ..of_package(package) });
    }
    let packages: Vec<Batch<'_>> = match order {
        PackageOrder::Free => by_package.into_values().collect(),
        PackageOrder::Fixed(all) => {
            all.iter().filter_map(|name| by_package.swap_remove(name.as_str())).collect()
        }
    };
    let mut batches: Vec<Batch<'_>> = Vec::new();
    for mut own in packages {
        own.fit_pattern();
        let first_open = match order {
            PackageOrder::Free => 0,
            PackageOrder::Fixed(_) => batches.len().saturating_sub(1),
        };
        match batches[first_open..].iter_mut().find(|batch| batch.can_join(&own)) {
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
    fn describe(batches: Vec<Batch<'_>>) -> Vec<String> {
        let describe = |batch: Batch<'_>| {
            format!("{}/{}", batch.packages.join(" "), Vec::from_iter(batch.skipped).join(" "))
        };
        batches.into_iter().map(describe).collect()
    }

    fn described(request: &RunRequest) -> Vec<String> {
        describe(batches(request, &[], PackageOrder::Free))
    }

    #[test]
    fn a_whole_package_skips_nothing_and_a_fixed_order_holds() {
        let request = request("c::TestC a::TestA b::TestA", "a::TestB b::TestB");
        let all = ["a", "b", "c"].map(str::to_owned);
        assert_eq!(describe(batches(&request, &all[1..2], PackageOrder::Free)), ["c a/TestB", "b/"]);
        assert_eq!(describe(batches(&request, &all[1..2], PackageOrder::Fixed(&all))), ["a/TestB", "b c/"]);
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
