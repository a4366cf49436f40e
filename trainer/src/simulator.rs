//! A simulated project, in which the cause of every failure is known.
//!
//! Modules import others, and each has one test. A fault in a module breaks its own test and, less
//! often, the tests of the modules that reach it. Some tests are flaky. Halfway through, the project
//! drifts: work moves to other packages, imports are rewired, and new modules appear.

use jiff::{SignedDuration, Timestamp};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use shortlist_core::{Change, FileChange, Outcome, Record, TestResult};

const PACKAGES: [&str; 8] =
    ["accounts", "billing", "cart", "catalog", "mail", "reports", "search", "shipping"];
const MODULES: [&str; 16] = [
    "model", "store", "rules", "format", "cache", "events", "import", "export", "limits", "audit", "api",
    "jobs", "views", "admin", "webhooks", "metrics",
];
/// Each package has this many modules before the drift.
const FIRST_MODULES: usize = 14;
const FAULT_RATE: f64 = 0.2;
const FLAKY_SHARE: f64 = 0.05;
const TIME_BETWEEN_RUNS: SignedDuration = SignedDuration::from_mins(150);

struct Module {
    package: usize,
    name: &'static str,
    imports: Vec<usize>,
    seconds: f32,
    is_flaky: bool,
}

pub struct Simulator {
    random: ChaCha8Rng,
    modules: Vec<Module>,
    /// The packages where most work happens.
    busy: [usize; 3],
}

impl Simulator {
    pub fn new(seed: u64) -> Self {
        let mut simulator =
            Self { random: ChaCha8Rng::seed_from_u64(seed), modules: Vec::new(), busy: [0, 1, 2] };
        simulator.add_modules(&MODULES[..FIRST_MODULES]);
        simulator
    }

    pub fn tests(&self) -> Vec<String> {
        (0..self.modules.len()).map(|module| self.test(module)).collect()
    }

    /// The tests that a fault in this source file can break.
    pub fn tests_reaching(&self, path: &str) -> Vec<String> {
        let modules = (0..self.modules.len()).filter(|module| self.source(*module) == path);
        modules.flat_map(|module| self.dependents(module)).map(|(module, _)| self.test(module)).collect()
    }

    /// Full runs of pull requests, the last at `end`. A broken one is fixed by its next push.
    pub fn history(&mut self, runs: usize, end: Timestamp) -> Vec<Record> {
        let mut records: Vec<Record> = Vec::new();
        let mut pull_requests = 0;
        for step in 0..runs {
            if step == runs / 2 {
                self.drift();
            }
            let broken = records.last().filter(|record| record.results.iter().any(TestResult::failed));
            let (change, fault) = match broken {
                Some(record) => (record.change.clone(), None),
                None => {
                    pull_requests += 1;
                    self.propose()
                }
            };
            let time = end - TIME_BETWEEN_RUNS * (runs - 1 - step) as i32;
            let (branch, results) = (Some(format!("pr/{pull_requests}")), self.run_tests(fault));
            records
                .push(Record { branch, change, results, ..Record::new(format!("run-{step}"), time) }.seal());
        }
        records
    }

    fn source(&self, module: usize) -> String {
        format!("shop/{}/{}.py", PACKAGES[self.modules[module].package], self.modules[module].name)
    }

    fn test(&self, module: usize) -> String {
        format!("tests/{}/test_{}.py", PACKAGES[self.modules[module].package], self.modules[module].name)
    }

    fn add_modules(&mut self, names: &[&'static str]) {
        for name in names {
            for package in 0..PACKAGES.len() {
                let imports = self.draw_imports(package, self.modules.len());
                let seconds = 10_f32.powf(self.random.random_range(-0.3..1.5));
                self.modules.push(Module {
                    package,
                    name,
                    imports,
                    seconds,
                    is_flaky: self.random.random_bool(FLAKY_SHARE),
                });
            }
        }
    }

    /// Only earlier modules can be imported, so there are no cycles. Most imports stay in the package.
    fn draw_imports(&mut self, package: usize, before: usize) -> Vec<usize> {
        let mut packages = vec![package];
        if self.random.random_bool(0.15) {
            packages.push(self.random.random_range(0..PACKAGES.len()));
        }
        packages.into_iter().filter_map(|package| self.draw_module(package, before)).collect()
    }

    fn draw_module(&mut self, package: usize, before: usize) -> Option<usize> {
        let choices: Vec<usize> =
            (0..before).filter(|module| self.modules[*module].package == package).collect();
        choices.choose(&mut self.random).copied()
    }

    pub fn drift(&mut self) {
        self.busy = [2, 6, 7];
        for module in (0..self.modules.len()).step_by(5) {
            self.modules[module].imports = self.draw_imports(self.modules[module].package, module);
        }
        self.add_modules(&MODULES[FIRST_MODULES..]);
    }

    /// A change, and the module in which it has a fault.
    pub fn propose(&mut self) -> (Change, Option<usize>) {
        let in_busy_package = self.random.random_bool(0.7);
        let package = if in_busy_package {
            self.busy[self.random.random_range(0..3)]
        } else {
            self.random.random_range(0..PACKAGES.len())
        };
        let edits = if self.random.random_bool(0.1) { 0 } else { self.random.random_range(1..=3) };
        let modules: Vec<usize> =
            (0..edits).filter_map(|_| self.draw_module(package, self.modules.len())).collect();
        let mut paths: Vec<String> = modules.iter().map(|module| self.source(*module)).collect();
        match modules.first() {
            None => paths.push(format!("docs/{}.md", PACKAGES[package])),
            Some(module) if self.random.random_bool(0.25) => paths.push(self.test(*module)),
            Some(_) => {}
        }
        paths.sort();
        paths.dedup();
        let mut edit = |path| FileChange {
            added: Some(self.random.random_range(1..80)),
            deleted: Some(self.random.random_range(0..30)),
            ..FileChange::modified(path)
        };
        let change = Change::new(paths.into_iter().map(&mut edit).collect());
        (change, modules.choose(&mut self.random).copied().filter(|_| self.random.random_bool(FAULT_RATE)))
    }

    /// The module itself and those that reach it, each with its number of hops.
    fn dependents(&self, module: usize) -> Vec<(usize, i32)> {
        let mut reached = vec![(module, 0)];
        for later in module + 1..self.modules.len() {
            let through = reached.iter().filter(|(module, _)| self.modules[later].imports.contains(module));
            reached.extend(through.map(|(_, hops)| (later, hops + 1)).min());
        }
        reached
    }

    pub fn run_tests(&mut self, fault: Option<usize>) -> Vec<TestResult> {
        let exposed = fault.map(|module| self.dependents(module)).unwrap_or_default();
        let mut results = Vec::new();
        for (index, module) in self.modules.iter().enumerate() {
            let hops = exposed.iter().find(|(exposed, _)| *exposed == index).map(|(_, hops)| *hops);
            let broken = hops.is_some_and(|hops| self.random.random_bool(0.9 * 0.45_f64.powi(hops)));
            let flakes = module.is_flaky && self.random.random_bool(0.05);
            // Now and then a flaky test fails its retry too.
            let outcome = match (broken, flakes) {
                (false, false) => Outcome::Passed,
                (false, true) if self.random.random_bool(0.95) => Outcome::Flaky,
                _ => Outcome::Failed,
            };
            let seconds = Some(module.seconds * self.random.random_range(0.9..1.1));
            results.push(TestResult { seconds, ..TestResult::new(self.test(index), outcome) });
        }
        results
    }
}
