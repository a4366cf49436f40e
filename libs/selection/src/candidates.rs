//! The inventory's entries and the history's tests behind them.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use jiff::Timestamp;
use rayon::prelude::*;
use shortlist_console::note;
use shortlist_core::{ListedTest, Name, TestList, paths};
use shortlist_features::{Candidate, TestId};
use shortlist_models::RULE_SCORE;
use shortlist_models::cut::{Reason, Scored};
use shortlist_project::config::{PathPatterns, SuitePatterns};
use shortlist_project::model::LoadedModel;
use shortlist_project::{Matcher, Project};

use crate::impact::ImpactAnalysis;
use crate::plan::PlannedTest;

pub struct Candidates {
    pub has_test_list: bool,
    pub has_user_distances: bool,
    pub exact_names: bool,
    /// Each entry, with its stretch of `indexes`.
    entries: Vec<(ListedTest, Range<usize>)>,
    /// Into `tests`.
    indexes: Vec<usize>,
    tests: Vec<Test>,
    pub analysis: ImpactAnalysis,
}

/// Under the history's name.
struct Test {
    name: Name,
    id: Option<TestId>,
    file: Option<Name>,
    distance: Option<u32>,
}

impl Candidates {
    /// Without an inventory, the recently seen tests are the ones that may be skipped.
    pub fn new(test_list: Option<TestList>, model: &LoadedModel, project: &Project, now: Timestamp) -> Self {
        let has_test_list = test_list.is_some();
        let TestList { tests: listed, has_user_distances, exact_names } = test_list.unwrap_or_else(|| {
            // A name with a line break would skip two other tests.
            let names =
                model.recent_tests(now).map(|(name, _)| name).filter(|name| !name.contains(char::is_control));
            let tests = names.map(|name| ListedTest { name: name.to_owned(), ..ListedTest::default() });
            TestList { tests: tests.collect(), ..TestList::default() }
        });
        let state = &model.suite.state;
        let matcher = LazyCell::new(|| Matcher::new(project, model.tests_since(0), exact_names));
        let (mut index_of_known, mut index_of_new) = (vec![None; state.tests().len()], HashMap::new());
        let (mut tests, mut indexes) =
            (Vec::<Test>::with_capacity(listed.len()), Vec::with_capacity(listed.len()));
        let mut add = |entry: &ListedTest, name: &str, id: Option<TestId>| {
            let index = match id {
                Some(id) => &mut index_of_known[id.index()],
                None => index_of_new.entry(name.to_owned()).or_default(),
            };
            let index = *index.get_or_insert(tests.len());
            if index == tests.len() {
                let known = id.and_then(|id| state.test(id));
                let listed_file =
                    entry.file.as_deref().map(|file| paths::normalize(file, project.repo_root()).into());
                let name = known.map_or_else(|| name.into(), |(name, _)| name.clone());
                tests.push(Test {
                    name,
                    id,
                    file: listed_file.or_else(|| known?.1.cloned()),
                    distance: None,
                });
            }
            let nearest = &mut tests[index].distance;
            *nearest = nearest.iter().copied().chain(entry.distance).min();
            index
        };
        let mut find = state.finder();
        let enter = |entry: ListedTest| {
            let first = indexes.len();
            match find(&entry.name) {
                Some(id) => indexes.push(add(&entry, &entry.name, Some(id))),
                None => indexes
                    .extend(matcher.tests_of(&entry.name).iter().map(|name| add(&entry, name, find(name)))),
            }
            (entry, first..indexes.len())
        };
        let entries = listed.into_iter().map(enter).collect();
        Self {
            has_test_list,
            has_user_distances,
            exact_names,
            entries,
            indexes,
            tests,
            analysis: ImpactAnalysis::default(),
        }
    }

    pub fn tests<'a>(&'a self) -> Vec<Candidate<'a>> {
        let candidate = |(index, test): (usize, &'a Test)| {
            let (distance, reach) = self.analysis.of(index, test.distance);
            Candidate { name: &test.name, file: test.file.as_deref(), distance, reach }
        };
        self.tests.iter().enumerate().map(candidate).collect()
    }

    /// Each test's name, and its id if the history knows it.
    pub fn ids(&self) -> impl ExactSizeIterator<Item = (&str, Option<TestId>)> {
        self.tests.iter().map(|test| (&*test.name, test.id))
    }

    fn entries(&self) -> impl Iterator<Item = (&ListedTest, &[usize])> {
        self.entries.iter().map(|(entry, stretch)| (entry, &self.indexes[stretch.clone()]))
    }

    /// The indexes of the tests that a listed name stands for.
    pub fn tests_of(&self, listed: &str) -> &[usize] {
        self.entries().find(|(entry, _)| entry.name == listed).map_or(&[], |(_, indexes)| indexes)
    }

    pub fn lists_files(&self) -> bool {
        self.entries.iter().any(|(entry, _)| entry.identity().is_source_file())
    }

    /// The tests whose listed name, name in the history or file matches.
    fn matching(&self, patterns: &PathPatterns, project: &Project) -> impl Iterator<Item = usize> {
        let tests = self
            .entries()
            .take_while(|_| !patterns.is_empty())
            .flat_map(|(entry, indexes)| indexes.iter().map(move |index| (entry, *index)));
        tests.filter_map(|(entry, index)| {
            let test = &self.tests[index];
            let mut names = [&*entry.name, &*test.name].into_iter().chain(test.file.as_deref());
            names.any(|name| project.test_matches(patterns, name)).then_some(index)
        })
    }

    /// Each test's `run_together` group. Groups that share a test are one.
    pub fn groups(&self, project: &Project) -> Vec<Option<usize>> {
        let mut groups = vec![None; self.tests.len()];
        for (number, patterns) in project.config.run_together.iter().enumerate() {
            for index in self.matching(patterns, project) {
                if let Some(earlier) = groups[index].replace(number).filter(|earlier| *earlier != number) {
                    groups
                        .iter_mut()
                        .filter(|group| **group == Some(earlier))
                        .for_each(|group| *group = Some(number));
                }
            }
        }
        groups
    }

    pub fn apply_must_run(&self, scored: &mut [Scored], project: &Project) {
        let SuitePatterns { shared, own } = &project.config.must_run;
        let mut matched = false;
        for index in self.matching(shared, project).chain(self.matching(own, project)) {
            matched = true;
            let rule = scored[index].rule.or(Some(Reason::MustRun));
            scored[index] = Scored { rule, score: RULE_SCORE, ..scored[index] };
        }
        // A shared pattern may be meant for another suite.
        let is_only_suite = project.suites.declared().next().is_none();
        if !matched && (!own.is_empty() || !shared.is_empty() && is_only_suite) {
            note!(
                "must_run matches none of these tests; a pattern must match a whole name, such as test_smoke*",
            );
        }
    }

    /// The entries under their listed names, riskiest first. An entry runs if any of its tests does.
    pub fn planned(
        &self,
        expected_seconds: &[Option<f32>],
        scored: &[Scored],
        reasons: &[Reason],
        groups: &[Option<usize>],
    ) -> Vec<PlannedTest> {
        let tests = self.tests();
        let mut entries_of_test = vec![0.0; self.tests.len()];
        self.indexes.iter().for_each(|index| entries_of_test[*index] += 1.0);
        let plan = |(entry, stretch): &(ListedTest, Range<usize>)| {
            let indexes = &self.indexes[stretch.clone()];
            let share_of_time =
                |index: &usize| Some(f64::from(expected_seconds[*index]?) / entries_of_test[*index]);
            PlannedTest {
                test: entry.name.clone(),
                score: indexes.iter().map(|index| scored[*index].score).fold(0.0, f64::max),
                reason: indexes.iter().map(|index| reasons[*index]).min().unwrap_or(Reason::New),
                expected_seconds: indexes.iter().map(share_of_time).sum(),
                file: entry.file.clone(),
                distance: if self.has_user_distances {
                    entry.distance
                } else {
                    indexes.iter().filter_map(|index| tests[*index].distance).min()
                },
                reach: indexes.iter().filter_map(|index| tests[*index].reach).max(),
                group: indexes.iter().find_map(|index| groups[*index]),
                would_skip: false,
            }
        };
        let mut planned: Vec<Option<PlannedTest>> =
            self.entries.par_iter().map(|entry| Some(plan(entry))).collect();
        // A group keeps its own order, at the place of its riskiest test.
        let mut group_scores: HashMap<usize, f64> = HashMap::new();
        for (group, score) in planned.iter().flatten().filter_map(|test| Some((test.group?, test.score))) {
            group_scores.entry(group).and_modify(|highest| *highest = highest.max(score)).or_insert(score);
        }
        // No score is negative, so their bits sort as they do.
        let key = |(place, test): (usize, &PlannedTest)| {
            let score = test.group.map_or(test.score, |group| group_scores[&group]);
            (Reverse(score.to_bits()), test.group.map_or(0, |group| group as u32 + 1), place as u32)
        };
        let mut order = Vec::from_iter(planned.iter().flatten().enumerate().map(key));
        order.sort_unstable();
        let mut sorted = Vec::with_capacity(order.len());
        sorted.extend(order.into_iter().filter_map(|(.., place)| planned[place as usize].take()));
        sorted
    }
}
