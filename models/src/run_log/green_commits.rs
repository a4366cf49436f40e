//! The commits at which a suite, and each of its variants, last passed in full.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};
use shortlist_core::{Run, TestResult};

/// Most are of other branches, so it takes many to find one that a checkout has come from.
const COMMITS_KEPT: usize = 500;

/// By variant, newest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct GreenCommits(BTreeMap<Option<String>, VecDeque<String>>);

impl GreenCommits {
    pub fn of(&self, variant: Option<&str>) -> impl Iterator<Item = &str> {
        self.0.get(&variant.map(str::to_owned)).into_iter().flatten().map(String::as_str)
    }

    /// A run's first jobs passed, but these of it fell short.
    pub(crate) fn withdraw_for(&mut self, rest: &Run) {
        let variant_runs = rest.variant_runs.iter().map(|leg| (Some(leg.variant.clone()), leg.full));
        for (variant, _) in variant_runs.chain([(None, rest.full)]).filter(|(_, full)| !full) {
            self.0.entry(variant).or_default().retain(|commit| Some(commit) != rest.commit.as_ref());
        }
    }

    pub(crate) fn add(&mut self, run: &Run) {
        let Some(commit) = &run.commit else { return };
        let variant_runs =
            run.variant_runs.iter().map(|leg| (Some(leg.variant.clone()), &leg.results, leg.full));
        for (variant, results, full) in variant_runs.chain([(None, &run.results, run.full)]) {
            let (commits, failed) =
                (self.0.entry(variant).or_default(), results.iter().any(TestResult::failed));
            if failed || full {
                commits.retain(|other| other != commit);
            }
            if full && !failed {
                commits.push_front(commit.clone());
                commits.truncate(COMMITS_KEPT);
            }
        }
    }
}
