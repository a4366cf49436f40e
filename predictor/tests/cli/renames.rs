//! A renamed test keeps its history.

use crate::support::{names, reason_of};
use crate::trained::{Trained, tests};

#[test]
fn a_renamed_test_runs_as_new_and_then_keeps_its_history() {
    let project = Trained::new();
    project.switch("main");
    project.switch("move");
    let moved = [
        ("tests/test_fern.py", ""),
        ("tests/test_zzz.py", "tests/test_fern.py"),
        ("src/fern.py", ""),
        ("src/qqq.py", "one\n"),
    ];
    project.commit("Rename", &moved);
    let renamed: Vec<String> = tests().iter().map(|test| test.replace("fern", "zzz")).collect();
    project.write("tests.txt", renamed.join("\n"));
    assert_eq!(reason_of(&project.plan(""), "tests/test_zzz.py"), "new");
    project.report("report.xml", &renamed, &[]);
    project.write("report.xml", project.read("report.xml").replace("1.5", "6.5"));
    project.command("record report.xml", "").ok();

    project.write("changed.txt", "src/qqq.py");
    let plan = project.plan("--all --changed changed.txt --branch later");
    let place = names(&plan["selected"]).iter().position(|test| *test == "tests/test_zzz.py").unwrap();
    // Its earlier 1.5 seconds weigh four times the latest 6.5.
    assert!((plan["selected"][place]["expected_seconds"].as_f64().unwrap() - 2.5).abs() < 1e-3, "{plan}");
}

#[test]
fn the_configuration_names_what_git_cannot_follow() {
    let project = Trained::new();
    project.record(&["old.py".to_owned()], &["old.py"], "").ok();
    project.write("tests.txt", tests().join("\n") + "\nnew.py");
    assert_eq!(reason_of(&project.plan(""), "new.py"), "new");
    project.configure("[renamed]\n'old.py' = 'new.py'");
    assert_eq!(reason_of(&project.plan(""), "new.py"), "failing");
}
