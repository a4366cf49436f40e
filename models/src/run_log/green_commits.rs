//! The commits at which a suite, and each of its variants, last passed in full.

use std::collections::{BTreeMap, VecDeque};

use shortlist_core::{Run, TestResult};

/// Each variant keeps this many commits. Most are of other branches, so it takes many to find a checkout's ancestor.
const COMMITS_KEPT: usize = 500;

/// The latest commits at which every test ran and none failed.
#[derive(Clone, Debug, Default)]
pub struct GreenCommits {
    /// Each variant's commits, newest first. Those under `None` passed on all variants together.
    pub(crate) by_variant: BTreeMap<Option<String>, VecDeque<String>>,
}

/// What one variant did in a run, or what all did together.
struct VariantResults<'a> {
    variant: Option<String>,
    results: &'a [TestResult],
    is_full: bool,
}

fn each_variant_and_the_whole(run: &Run) -> impl Iterator<Item = VariantResults<'_>> {
    let variants = run.variant_runs.iter().map(|own| VariantResults {
        variant: Some(own.variant.clone()),
        results: &own.results,
        is_full: own.full,
    });
    variants.chain([VariantResults { variant: None, results: &run.results, is_full: run.is_full() }])
}

impl GreenCommits {
    /// The commits at which a variant passed, newest first. Without one, those at which the whole suite did.
    pub fn of(&self, variant: Option<&str>) -> impl Iterator<Item = &str> {
        self.by_variant.get(&variant.map(str::to_owned)).into_iter().flatten().map(String::as_str)
    }

    /// Takes a commit back if a run's first jobs passed in full, and these late jobs of it were not full.
    pub(crate) fn withdraw_for(&mut self, late: &Run) {
        for VariantResults { variant, is_full, .. } in each_variant_and_the_whole(late) {
            if !is_full {
                self.by_variant
                    .entry(variant)
                    .or_default()
                    .retain(|commit| Some(commit) != late.commit.as_ref());
            }
        }
    }

    /// Adds the run's commit where it passed in full, and takes it back where a test failed.
    pub(crate) fn add(&mut self, run: &Run) {
        let Some(commit) = &run.commit else { return };
        for VariantResults { variant, results, is_full } in each_variant_and_the_whole(run) {
            let commits = self.by_variant.entry(variant).or_default();
            let has_failed = results.iter().any(TestResult::failed);
            if has_failed || is_full {
                commits.retain(|other| other != commit);
            }
            if is_full && !has_failed {
                commits.push_front(commit.clone());
                commits.truncate(COMMITS_KEPT);
            }
        }
    }
}
