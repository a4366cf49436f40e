//! The groups of `run_together`, whose tests run or are skipped as one.

use std::collections::HashSet;

use shortlist_models::cut::Reason;
use shortlist_project::config::{Config, PathPatterns};

/// The group of each of this many tests, given the indexes that some patterns match. Groups that share a test are one.
pub fn groups_of(
    config: &Config,
    tests: usize,
    matching: impl Fn(&PathPatterns) -> Vec<usize>,
) -> Vec<Option<usize>> {
    let mut groups = vec![None; tests];
    for (number, patterns) in config.run_together.iter().enumerate() {
        for index in matching(patterns) {
            let earlier = groups[index].replace(number);
            if earlier.is_some() && earlier != Some(number) {
                for group in groups.iter_mut().filter(|group| **group == earlier) {
                    *group = Some(number);
                }
            }
        }
    }
    groups
}

/// If any test of a `run_together` group runs, all do.
pub fn run_groups_together(reasons: &mut [Reason], groups: &[Option<usize>]) {
    let mut running = HashSet::new();
    for (reason, group) in reasons.iter().zip(groups) {
        if reason.runs() {
            running.extend(*group);
        }
    }
    for (reason, group) in reasons.iter_mut().zip(groups) {
        if !reason.runs() && group.is_some_and(|group| running.contains(&group)) {
            *reason = Reason::RunTogether;
        }
    }
}
