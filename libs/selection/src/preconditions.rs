//! Whether this job's tests and graphs are those that the history and the calibration had.

use std::cell::LazyCell;
use std::collections::HashSet;

use shortlist_console::note;
use shortlist_core::ComputedSignals;
use shortlist_core::wording::{count, some_of};

use crate::decision::{Check, Decision};
use crate::selector::Selector;

impl Selector<'_> {
    pub fn check_inventory(&self) -> Check {
        let tests = self.candidates.ids();
        let unknown: Vec<&str> =
            self.candidates.ids().filter(|(_, id)| id.is_none()).map(|(name, _)| name).collect();
        if tests.len() == 0 {
            Err(Decision::doubt("inventory_mismatch", "the inventory lists no tests"))
        } else if self.model.suite.run_log.last_full_run(self.now).is_none() {
            // Nothing to compare with yet.
            Ok(())
        } else if 2 * unknown.len() > tests.len() {
            let known: Vec<&str> = self.model.recent_tests(self.now).map(|(name, _)| name).collect();
            let reason = format!(
                "the inventory does not match the history, which knows {} of its {}: it lists {}, and the history has {}",
                tests.len() - unknown.len(),
                count(tests.len(), "test"),
                some_of(&unknown),
                some_of(&known),
            );
            Err(Decision::doubt("inventory_mismatch", reason))
        } else if let Some(gap) = self.gap_in_inventory() {
            Err(Decision::doubt(
                "inventory_mismatch",
                format!("the inventory does not match the history: {gap}"),
            ))
        } else {
            Ok(())
        }
    }

    pub fn check_graph(&self) -> Check {
        let (suite, have) = (&self.model.suite, self.candidates.analysis.graphs);
        // A budget promises nothing, so it can do without what the cutoff rests on.
        let is_calibrated = self.model.trained_until.is_ok() && !self.follows_graph();
        let needs =
            if is_calibrated && self.budget().is_none() { suite.signals } else { ComputedSignals::default() };
        let cause = match &self.graph_problem {
            Some(problem) if self.follows_graph() || !needs.is_empty() => problem,
            _ if self.follows_graph() && have.is_empty() && !self.candidates.has_user_distances => {
                "no dependency graph knows these tests: their imports cannot be read, and there is no build graph or coverage"
            }
            _ if is_calibrated
                && suite.state.has_user_distances()
                && !self.candidates.has_user_distances
                && suite.run_log.last_full_run(self.now).is_some() =>
            {
                "calibration had a dependency graph and this run has none; give --tests a `distance` column, or train with --ignore-distances"
            }
            _ if needs.dependencies && !have.dependencies && !suite.state.has_user_distances() => {
                "calibration had the tests' dependencies and this run lacks them; select in the checkout, or train with --ignore-distances"
            }
            _ if needs.coverage && !have.coverage => {
                "calibration had coverage and none is stored within max_model_age; collect it in a full run, or train with --ignore-distances"
            }
            problem => {
                problem.iter().for_each(|problem| note!("the dependency graph is left out: {problem}"));
                return Ok(());
            }
        };
        Err(Decision::doubt("missing_graph", cause))
    }

    fn gap_in_inventory(&self) -> Option<String> {
        let listed = self.candidates.ids();
        let last_full_run = self.model.suite.run_log.last_full_run(self.now)?;
        let in_last_full_run = last_full_run.tests;
        // A runner's own list is short only where the user's filter makes it so.
        if 2 * listed.len() < in_last_full_run && !self.candidates.exact_names {
            return Some(format!(
                "it has {}, and the last full run had {in_last_full_run}",
                count(listed.len(), "test")
            ));
        }
        // A failing class whose file is unknown could be in any of the listed files.
        let (branch, state) = (self.context.branch.as_deref().unwrap_or_default(), &self.model.suite.state);
        let names = LazyCell::new(|| HashSet::<&str>::from_iter(listed.map(|(name, _)| name)));
        let is_lost = |(name, file): &(&str, Option<&str>)| {
            file.is_none() && state.is_failing(name, branch).unwrap_or(true) && !names.contains(name)
        };
        let may_be_lost = !self.candidates.exact_names && self.candidates.lists_files();
        let (lost, _) = self.model.recent_tests(self.now).take_while(|_| may_be_lost).find(is_lost)?;
        Some(format!("{lost} is failing, and no listed file is known to hold it"))
    }
}
