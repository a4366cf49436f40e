//! The manual's `[commands]` for Mocha and `node --test`, exactly as it gives them.

use crate::javascript::with_modules;
use crate::project::{Project, file};

const MANUAL: &str = include_str!("../../../docs/runners.md");

/// Plays a full run and a subset with the manual's block that starts with `title`. `start` gives each test file its `it`.
fn select_with(title: &str, reporter: (&str, &str), start: &str) {
    let recipe = MANUAL.split("```toml\n").find(|block| block.starts_with(title)).unwrap();
    let test = |module: &str| {
        let text = format!("{start} it('works', () => require('assert')(require('../src/{module}.js')));");
        file(format!("test/{module}.test.js"), text)
    };
    let source =
        |module: &str, works: bool| file(format!("src/{module}.js"), format!("module.exports = {works};"));
    let files =
        [test("a"), test("b & c"), source("a", true), source("b & c", true), file(reporter.0, reporter.1)];
    let project = with_modules(Project::new(&files));
    project.write("shortlist.toml", format!("{}{}", Project::CONFIG, recipe.split("```").next().unwrap()));
    project.sh("shortlist run").ok().says("works").says("run     full");
    assert_eq!(project.outcomes(), ["test/a.test.js passed", "test/b & c.test.js passed"]);

    project.propose("fault", &[source("b & c", false)]);
    // This is the status with which `xargs` says that its command failed.
    project.sh("shortlist run --strategy affected").exits(123).says("subset: run 1 of 2");
    assert_eq!(project.outcomes(), ["test/b & c.test.js failed"]);
}

#[test]
#[ignore = "needs the runners"]
fn mocha_runs_a_subset() {
    let reporter = include_str!("../../../recipes/javascript/mocha-reporter.cjs");
    select_with("# Mocha", ("mocha-reporter.cjs", reporter), "");
}

#[test]
#[ignore = "needs the runners"]
fn nodes_own_runner_runs_a_subset() {
    let reporter = include_str!("../../../recipes/javascript/node-reporter.mjs");
    select_with("# node --test", ("node-reporter.mjs", reporter), "const { it } = require('node:test');");
}
