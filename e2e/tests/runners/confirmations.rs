//! pytest confirms its new failures cheaply, and leaves all that the first attempt wrote.

use crate::project::{Project, file};

/// Each file notes that it is loaded, and each case that it runs.
fn project() -> Project {
    let start = "import os\ndef note(text):\n    print(text, file=open('.git/log', 'a'))\nnote(__name__)\n";
    let cases = "def test_steady():\n    note('steady')\ndef test_shaky():\n    note('shaky')\n    \
                 assert os.path.exists('.git/seen') or open('.git/seen', 'w').close()\n";
    Project::new(&[
        file("pytest.ini", "[pytest]\nlog_file = own.log\n"),
        file("test_a.py", format!("{start}{cases}")),
        file("test_b.py", format!("{start}def test_it():\n    pass\n")),
    ])
}

#[test]
#[ignore = "needs the runners"]
fn only_the_failed_cases_run_again_and_nothing_is_overwritten() {
    for (command, log) in [
        ("pytest --cov=. test_a.py test_b.py", Some("test_a test_b steady shaky test_a shaky")),
        ("coverage run -m pytest", Some("test_a test_b steady shaky test_a shaky")),
        ("pytest --cov=. -n2", None),
    ] {
        let project = project();
        let output = project.sh(&format!("shortlist run -- {command} --junitxml=own.xml")).exits(1);
        assert_eq!(output.stdout.matches("test session starts").count(), 1);
        assert_eq!(project.outcomes(), ["test_a.py failed", "test_b.py passed"]);
        assert_eq!(project.confirmed_flakes(), ["test_a.py"], "{command}: {}", output.stderr);
        let found = project.read(".git/log").replace('\n', " ");
        assert!(log.is_none_or(|log| found.trim() == log) && found.matches("test_b").count() <= 2, "{found}");
        assert!(project.read("own.xml").contains("<failure"));
        assert!(project.read(".pytest_cache/v/cache/lastfailed").contains("test_shaky"));
        project.sh("coverage report --include=test_b.py --fail-under=100").ok();
    }
}

#[test]
#[ignore = "needs the runners"]
fn a_command_that_would_repeat_a_step_or_a_report_is_not_confirmed() {
    let report = "def pytest_sessionfinish(exitstatus):\n    open('report', 'w').write(str(exitstatus))\n";
    for (path, text, command) in [
        ("conftest.py", report, "-- pytest"),
        ("test.sh", "shift; pytest \"$@\"", "--runner pytest -- sh test.sh --"),
    ] {
        let project = project();
        project.write(path, text);
        project.sh(&format!("shortlist run {command}")).exits(1);
        assert_eq!(project.outcomes()[0], "test_a.py failed");
        assert_eq!(project.read(".git/log").matches("shaky").count(), 1);
    }
}

#[test]
#[ignore = "needs the runners"]
fn an_empty_commit_that_passes_shows_a_flake_to_doctor() {
    let project = project();
    project.sh("shortlist run --retries 0 -- pytest").exits(1);
    project.sh("git -c user.name=a -c user.email=a@example.org commit --allow-empty -m again").ok();
    project.sh("shortlist run -- pytest && shortlist-trainer train").ok();
    let found = project.sh("shortlist-trainer doctor").stdout;
    assert!(
        found.contains("1 of the last 1 red run: test_a.py (failed and passed on the same code 1 time)"),
        "{found}"
    );
}
