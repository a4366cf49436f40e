use crate::support::{Sandbox, reason_of};
use crate::trained::{Trained, tests};

const SUITES: &str = "
budget = '50%'
full_run_share = 0
run_all = ['Makefile']

[suite.api]
root = './services/api/'
run_all = ['*.lock', 'proto/']
must_run = ['tests/test_z.py']
commands = { list = 'ls tests/*.py', run = 'pwd' }

[suite.web]
root = 'web'
recall = 0.9
";

fn monorepo() -> Sandbox {
    let project = Sandbox::new();
    let tests: Vec<String> = ('m'..='z').map(|name| format!("services/api/tests/test_{name}.py")).collect();
    let files =
        tests.iter().map(|test| (test.as_str(), "x")).chain([("web/a.js", "x"), ("shortlist.toml", SUITES)]);
    project.commit("Add", &files.collect::<Vec<_>>());
    project.switch("topic");
    project
}

#[test]
fn a_suites_patterns_add_to_the_shared_ones_and_stay_out_of_other_suites() {
    let project = monorepo();
    let plan = |changed: &str| {
        project.write("changed.txt", changed);
        project.run("PATH=/usr/bin:/bin CI=true shortlist run --suite api --changed changed.txt --dry-run --format json").ok().json()
    };
    for path in ["services/api/deep/uv.lock", "uv.lock", "proto/a.proto", "web/Makefile"] {
        assert_eq!(plan(path)["rule"], "run_all", "{path}");
    }
    let plan = plan("web/yarn.lock");
    assert_eq!((&plan["rule"], reason_of(&plan, "tests/test_z.py")), (&"budget".into(), "must_run"));
}

#[test]
fn the_working_folder_picks_the_suite_and_the_runner_starts_in_its_root() {
    let project = monorepo();
    let plan = project.run_in("web", "shortlist select --format json").ok().json();
    assert!(plan["suite"] == "web" && plan["reason"].as_str().unwrap().contains("recall of 90%"), "{plan}");
    assert!(project.run("PATH=/usr/bin:/bin shortlist run --suite api").stdout.ends_with("services/api\n"));
    project.run("shortlist select --suite apj --format skip").fails_with(&["no [suite.apj]", "api, web"]);
}

#[test]
fn a_bad_suite_is_an_error_that_names_it() {
    let project = Sandbox::new();
    for (table, cause) in [
        ("root = '../x'", "below"),
        ("root = 'lost'", "not a folder"),
        ("recal = 1", "recal"),
        ("runner = 'mocha'", "pytest"),
    ] {
        project.write("shortlist.toml", format!("[suite.a]\n{table}"));
        project.run("shortlist select --suite a --format skip").fails_with(&[cause]);
    }
}

#[test]
fn each_suite_has_its_own_clock() {
    let project = Trained::new();
    project.configure("budget = '20%'\n[suite.default]\nfull_run_every = '10m'\n[suite.other]\n");
    assert_eq!(project.plan("")["rule"], "full_run_due");
    project.record(&tests(), &[], "--suite other").ok();
    assert_eq!(project.plan("")["rule"], "full_run_due");
    project.record(&tests(), &[], "").ok();
    assert_eq!(project.plan("")["rule"], "budget");
}
