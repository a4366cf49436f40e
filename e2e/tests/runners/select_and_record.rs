//! The script of `docs/selection.md`, with the real pytest.

use std::process::Command;

use shortlist_testkit::{Sandbox, installed};

const MODULES: [&str; 12] =
    ["ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen", "jay", "koi", "owl", "pig"];

fn pytest(project: &Sandbox, arguments: &str) -> (i32, String) {
    let mut command = Command::new(installed("venv/bin/python3"));
    command
        .args(["-B", "-m", "pytest", "-p", "no:cacheprovider"])
        .args(arguments.split(' '))
        .current_dir(project.path(""));
    let output = command.output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
}

#[test]
#[ignore = "needs pytest"]
fn a_team_records_trains_and_then_catches_a_fault_with_a_subset() {
    let project = Sandbox::new();
    for module in MODULES {
        let test = format!(
            "import pytest, {module}\nclass TestIt:\n    @pytest.mark.parametrize('x', ['a b', 'c::d'])\n    def test_it(self, x):\n        assert {module}.OK\n"
        );
        project.commit(
            "Add",
            &[(&format!("{module}.py"), "OK = True\n"), (&format!("tests/test_{module}.py"), &test)],
        );
    }
    project.write("shortlist.toml", "full_run_share = 0");
    let (_, collected) = pytest(&project, "--collect-only --verbosity=-1");
    project.write("tests.txt", collected);
    let job = || {
        let selection = project.run("shortlist select --tests tests.txt --plan plan.json").ok();
        project.write("selected.txt", &selection.stdout);
        let (code, _) = pytest(&project, "@selected.txt --junitxml=report.xml");
        let record = project
            .run(&format!("shortlist record report.xml --plan plan.json --exit-code {code} --format json"))
            .ok()
            .json();
        (code, record["full"] == true, selection.stdout)
    };
    for module in MODULES {
        project.switch("main");
        project.switch(module);
        for (content, code) in [("OK = False\n", 1), ("OK = 1\n", 0)] {
            project.commit("Edit", &[(&format!("{module}.py"), content)]);
            let (exit_code, full, _) = job();
            assert_eq!((exit_code, full), (code, true));
        }
    }
    assert!(project.run("shortlist-trainer train").ok().stdout.contains("24 runs (24 full) of 12 tests"));

    project.write("shortlist.toml", "budget = '25%'\nfull_run_share = 0");
    project.switch("main");
    project.switch("topic");
    project.commit("Break", &[("gnu.py", "OK = None\n")]);
    let (code, full, selected) = job();
    assert_eq!((code, full), (1, false), "{selected}");
    assert!(selected.contains("tests/test_gnu.py::TestIt::test_it[a b]\n"), "{selected}");
}
