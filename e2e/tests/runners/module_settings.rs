//! The set-up files and the aliases that Jest and Vitest report under `run`.

use shortlist_testkit::installed;

use crate::project::{File, Project, file};

/// Each test has a project of its own. `a` has a set-up file that loads `locale`, and `b` an alias for `vat`.
fn check(configuration: File, command: &str, load: fn(&str) -> String) {
    let project = Project::new(&[
        configuration,
        file("package.json", r#"{"dependencies": {"money": "1"}}"#),
        file("support/boot.js", load("../lib/locale.js")),
        file("lib/locale.js", "\n"),
        file("lib/vat.js", "\n"),
        file("a/a.test.js", "test('it', () => {});"),
        file("b/b.test.js", load("money/vat") + "test('it', () => {});"),
    ]);
    std::os::unix::fs::symlink(installed("runners/node_modules"), project.path("node_modules")).unwrap();
    project
        .write("shortlist.toml", "full_run_share = 0\nstrategy = 'affected'\ngraph.collect_coverage = false");
    project.sh(&format!("shortlist run -- {command}")).ok();
    for (module, test) in [("locale", "a/a.test.js"), ("vat", "b/b.test.js")] {
        project.propose(module, &[file(format!("lib/{module}.js"), "// Edited.\n")]);
        project.sh(&format!("shortlist run -- {command}")).ok();
        assert_eq!(project.outcomes(), [format!("{test} passed")]);
    }
}

#[test]
#[ignore = "needs the runners"]
fn jest_reports_each_projects_settings() {
    let text = "module.exports = { projects: [
        { rootDir: 'a', setupFiles: [['<rootDir>/..', 'support', 'boot'].join('/')] },
        { rootDir: 'b', moduleNameMapper: { '^money/(.*)$': '<rootDir>/../lib/$1' } },
    ] };";
    check(file("jest.config.js", text), "npx jest -i", |name| format!("require('{name}');"));
}

#[test]
#[ignore = "needs the runners"]
fn vitest_reports_each_projects_settings() {
    let text = "export default { test: { projects: [
        { test: { name: 'a', globals: true, include: ['a/*'], setupFiles: [['support', 'boot.js'].join('/')] } },
        { test: { name: 'b', globals: true, include: ['b/*'], alias: { money: process.cwd() + '/lib' } } },
    ] } };";
    check(file("vitest.config.mjs", text), "npx vitest", |name| format!("import '{name}';"));
}
