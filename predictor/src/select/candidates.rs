//! The inventory's entries and the history's tests behind them.

use std::collections::HashMap;

use jiff::Timestamp;
use shortlist_datasets::lists::{Inventory, ListedTest};
use shortlist_datasets::paths;
use shortlist_features::Candidate;
use shortlist_models::selection::{Reason, Scored};
use shortlist_models::{Assessment, RULE_SCORE};

use crate::Project;
use crate::console::note;
use crate::knowledge::Knowledge;
use crate::matching::Matcher;
use crate::plan::PlannedTest;

pub struct Candidates {
    pub has_inventory: bool,
    pub has_graph: bool,
    /// Each entry, with the indexes of its tests.
    entries: Vec<(ListedTest, Vec<usize>)>,
    /// Under the history's names.
    tests: Vec<ListedTest>,
}

impl Candidates {
    /// Without an inventory, the recently seen tests are the ones that may be skipped.
    pub fn new(
        inventory: Option<Inventory>,
        knowledge: &Knowledge,
        project: &Project,
        now: Timestamp,
    ) -> Self {
        let has_inventory = inventory.is_some();
        let Inventory { tests: listed, has_graph } = inventory.unwrap_or_else(|| {
            // A name with a line break would skip two other tests.
            let names = knowledge
                .recent_tests(now)
                .map(|(name, _)| name)
                .filter(|name| !name.contains(char::is_control));
            let tests = names.map(|name| ListedTest { name: name.to_owned(), ..ListedTest::default() });
            Inventory { tests: tests.collect(), has_graph: false }
        });
        let matcher = Matcher::new(project, knowledge.tests_since(0));
        let known_files: HashMap<&str, &str> =
            knowledge.tests_since(0).filter_map(|(name, file)| Some((name, file?))).collect();
        let mut candidates = Self { has_inventory, has_graph, entries: Vec::new(), tests: Vec::new() };
        let mut index_of: HashMap<String, usize> = HashMap::new();
        for entry in listed {
            let mut indexes = Vec::new();
            for name in matcher.tests_of(&entry.name) {
                let index = *index_of.entry(name.clone()).or_insert(candidates.tests.len());
                if index == candidates.tests.len() {
                    let listed_file = entry.file.as_deref().map(|file| paths::normalize(file, project.top()));
                    let file = listed_file.or(known_files.get(name.as_str()).map(|file| (*file).to_owned()));
                    candidates.tests.push(ListedTest { name, file, distance: None });
                }
                let nearest = &mut candidates.tests[index].distance;
                *nearest = nearest.iter().copied().chain(entry.distance).min();
                indexes.push(index);
            }
            candidates.entries.push((entry, indexes));
        }
        candidates
    }

    pub fn tests(&self) -> Vec<Candidate<'_>> {
        self.tests
            .iter()
            .map(|test| Candidate { name: &test.name, file: test.file.as_deref(), distance: test.distance })
            .collect()
    }

    pub fn lists_files(&self) -> bool {
        self.entries.iter().any(|(entry, _)| paths::is_test_file(&entry.name))
    }

    /// A pattern may match the listed name, the history's name or the file.
    pub fn apply_must_run(&self, scored: &mut [Scored], project: &Project) {
        let matches =
            |name: &String| project.spellings(name).any(|name| project.config.must_run.matches(name));
        let mut matched = false;
        for (entry, indexes) in &self.entries {
            for index in indexes {
                let test = &self.tests[*index];
                if [&entry.name, &test.name].into_iter().chain(&test.file).any(matches) {
                    matched = true;
                    let rule = scored[*index].rule.or(Some(Reason::MustRun));
                    scored[*index] = Scored { rule, score: RULE_SCORE, ..scored[*index] };
                }
            }
        }
        if !matched && !project.config.must_run.is_empty() {
            note(
                "shortlist: must_run matches none of these tests; a pattern must match a whole name, such as test_smoke*",
            );
        }
    }

    /// The entries under their listed names, riskiest first. An entry runs if any of its tests does.
    pub fn planned(
        &self,
        assessment: &Assessment,
        scored: &[Scored],
        reasons: &[Reason],
    ) -> Vec<PlannedTest> {
        let mut entries_of_test = vec![0.0; self.tests.len()];
        self.entries.iter().flat_map(|(_, indexes)| indexes).for_each(|index| entries_of_test[*index] += 1.0);
        let plan = |(entry, indexes): &(ListedTest, Vec<usize>)| {
            let share_of_time = |index: &usize| {
                Some(f64::from(assessment.expected_seconds[*index]?) / entries_of_test[*index])
            };
            PlannedTest {
                test: entry.name.clone(),
                score: indexes.iter().map(|index| scored[*index].score).fold(0.0, f64::max),
                reason: indexes.iter().map(|index| reasons[*index]).min().unwrap_or(Reason::New),
                expected_seconds: indexes.iter().map(share_of_time).sum(),
                file: entry.file.clone(),
                distance: entry.distance,
            }
        };
        let mut planned: Vec<PlannedTest> = self.entries.iter().map(plan).collect();
        planned.sort_by(|a, b| b.score.total_cmp(&a.score));
        planned
    }
}
