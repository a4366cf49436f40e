//! Coverage that `shortlist run` collects from pytest, and what `affected` makes of it.

use shortlist_testkit::names;

use crate::project::{Project, file};

const SHOP: &str = "import json
RATE = 2
def price(member):
    if member:
        return 1
    return RATE
def connect():
    return 'db'
def rates():
    return json.load(open('rates.json'))
";
const TESTS: &str = "import subprocess, sys, shop
def test_member(): assert shop.price(True)
def test_guest(): assert shop.price(False)
def test_first(db): pass
def test_second(request): request.getfixturevalue('db')
def test_data(): shop.rates()
def test_program(): subprocess.run([sys.executable, '-c', 'import shop'], check=True)
";
const CONFTEST: &str =
    "import pytest, shop\n@pytest.fixture(scope='session')\ndef db():\n    return shop.connect()\n";
const CONFIG: &str = "unit = 'function'\nfull_run_share = 0\nstrategy = 'affected'\n";
const COLLECTING: &str = "[graph]\ncollect_coverage = true\n";

fn project(config: &str) -> Project {
    let others =
        [("test_other.py", "def test_alone(): pass\n"), ("rates.json", "1"), ("pytest.ini", "[pytest]\n")];
    let files = [("shop.py", SHOP), ("a/test_shop.py", TESTS), ("a/conftest.py", CONFTEST)];
    let project =
        Project::new(&Vec::from_iter(files.into_iter().chain(others).map(|(path, text)| file(path, text))));
    project.write("shortlist.toml", format!("{CONFIG}{config}"));
    project
}

fn selected_for(project: &Project, path: &str, from: &str, to: &str) -> String {
    project.switch("main");
    let branch = format!("edit-{}", project.repo.branches(None).unwrap().count());
    project.propose(&branch, &[file(path, project.read(path).replace(from, to))]);
    let plan = project.sh("shortlist run --dry-run --format json -- python -m pytest").ok().json();
    let mut tests: Vec<&str> =
        names(&plan["selected"]).iter().map(|test| test.rsplit("::test_").next().unwrap()).collect();
    tests.sort();
    tests.join(" ")
}

#[test]
#[ignore = "needs the runners"]
fn lines_fixtures_data_files_and_other_processes() {
    for options in ["", "-n2"] {
        let project = project(COLLECTING);
        project
            .sh(&format!("shortlist run -- python -m pytest {options}"))
            .ok()
            .says("trace   .shortlist/coverage/");
        for (path, from, to, expected) in [
            ("shop.py", "return 1", "return 3", "member program"),
            ("shop.py", "'db'", "'other'", "first program second"),
            ("rates.json", "1", "2", "data program"),
            ("shop.py", "RATE = 2", "RATE = 3", "data first guest member program second"),
            ("shop.py", "if member:", "# Members pay less.\n    if (member):", ""),
        ] {
            assert_eq!(selected_for(&project, path, from, to), expected, "{to} {options}");
        }
    }
}

#[test]
#[ignore = "needs the runners"]
fn a_filter_or_pytest_cov_keeps_it_from_being_collected_and_pytest_covs_own_will_do() {
    let project = project(COLLECTING);
    project
        .sh("shortlist run -- python -m pytest test_other.py::test_alone")
        .ok()
        .says("NO coverage was kept");
    project
        .sh("shortlist run -- python -m pytest --cov=. --cov-context=test --cov-fail-under=90")
        .ok()
        .says("another tool");
    project.sh("coverage json --show-contexts && shortlist coverage coverage.json").ok().says("7 tests");
    assert_eq!(selected_for(&project, "shop.py", "return 1", "return 3"), "member");
    assert!(selected_for(&project, "shop.py", "'db'", "'other'").contains("second"));
}

#[test]
#[ignore = "needs the runners"]
fn the_newest_trace_travels_in_the_store() {
    let project = project(&format!("store = '.git/store'\n{COLLECTING}"));
    project.sh("mkdir .git/store; for night in 1 2; do shortlist run -- python -m pytest; rm -r .shortlist; done").ok();
    project
        .sh("shortlist pull --all && shortlist-trainer train && shortlist push --model && rm -r .shortlist")
        .ok();
    assert_eq!(project.path(".git/store/coverage").read_dir().unwrap().count(), 1);
    assert_eq!(selected_for(&project, "shop.py", "return 1", "return 3"), "member program");
}

#[test]
#[ignore = "needs the runners"]
fn what_one_tests_lines_do_not_show() {
    let lazy = "def test_it():\n    import lazy\n";
    let with_mark = |mark: &str| {
        format!("import pytest\ndef test_it(): pass\n@pytest.mark.{mark}\ndef test_more(): pass\n")
    };
    let closing =
        "import pytest, tools\n@pytest.fixture(scope='session')\ndef db():\n    yield\n    tools.close()\n";
    let spawning = "import multiprocessing as m\ndef test_it():\n    p = m.get_context('spawn').Process(target=int); p.start(); p.join()\n";
    let project = Project::new(&[
        file("pytest.ini", "[pytest]\nmarkers = slow\n"),
        file("tools.py", "def close():\n    return 1\n"),
        file("lazy.py", "def build():\n    return 1\nN = build()\n"),
        file("conftest.py", closing),
        file("test_a_db.py", "def test_it(db): pass\n"),
        file("test_by_name.py", "import importlib\ndef test_it(): importlib.import_module('yzal'[::-1])\n"),
        file("test_a_lazy.py", lazy),
        file("test_lazy.py", lazy),
        file("test_part.py", with_mark("slow")),
        file("test_skip.py", with_mark("skip")),
        file("test_spawn.py", spawning),
        file("test_z.py", "def test_it(): pass\n"),
    ]);
    project.write("shortlist.toml", format!("full_run_share = 0\nstrategy = 'affected'\n{COLLECTING}"));
    project.sh("shortlist run -- python -m pytest -m 'not slow'").ok();
    let unsure = "test_part.py test_skip.py test_spawn.py";
    assert_eq!(selected_for(&project, "tools.py", "1", "2"), format!("test_a_db.py {unsure}"));
    assert_eq!(
        selected_for(&project, "lazy.py", "1", "2"),
        format!("test_a_lazy.py test_by_name.py test_lazy.py {unsure}")
    );
}
