//! A trace must not rule out a test once something other than the tracked code has made it untrue.

use shortlist_testkit::Output;

use crate::project::{Project, file};

const RUN: &str = "shortlist run -- pytest";
const TEST_OTHER: &str = "def test_it(): pass\n";
/// It leaves a file outside the working tree whenever pytest starts.
const CONFTEST: &str = "open('.git/started', 'w').close()\n";

/// A project with these files, and with a test that uses none of them.
fn project(files: &[(&str, &str)]) -> Project {
    let usual = [("pytest.ini", "[pytest]\n"), ("conftest.py", CONFTEST), ("test_other.py", TEST_OTHER)];
    Project::new(&Vec::from_iter(usual.iter().chain(files).map(|(path, text)| file(*path, *text))))
}

/// Runs `command` on a new branch with this file.
fn propose(project: &Project, command: &str, path: &str, text: &str) -> Output {
    let branch = format!("edit-{}", project.repo.branches(None).unwrap().count());
    project.propose(&branch, &[file(path, text)]);
    project.sh(&format!("rm -f .git/started; {command}"))
}

fn assert_docs_start_no_pytest(project: &Project, command: &str) {
    propose(project, command, "docs/unread.md", "Words.\n").ok();
    assert!(!project.path(".git/started").exists());
}

#[test]
#[ignore = "needs the runners"]
fn a_generated_file_counts_unless_the_tests_wrote_it() {
    let test = "import made
def test_made(): assert made.N == 1
def test_scratch():
    with open('scratch', 'w') as file: file.write('x')
    assert open('scratch').read()
";
    let ignored = "made.py\nscratch\n__pycache__\n.shortlist\n";
    let project = project(&[(".gitignore", ignored), ("schema.json", "1"), ("test_made.py", test)]);
    let command = format!("rm -f scratch; echo \"N = $(cat schema.json)\" > made.py; {RUN}");
    project.sh(&command).ok();
    assert_docs_start_no_pytest(&project, &command);
    propose(&project, &command, "schema.json", "22").exits(1).says("1 failed");
}

/// Which of its lines a test runs depends on the database.
const SHOP: &str = "def price(db):\n    if db == 'pg':\n        return 1\n    return 2\n";

fn break_pg(project: &Project, command: &str) -> Output {
    propose(project, command, "shop.py", &SHOP.replace("return 1", "return None"))
}

#[test]
#[ignore = "needs the runners"]
fn commands_with_different_options_keep_a_trace_each() {
    let conftest = format!("{CONFTEST}def pytest_addoption(parser): parser.addoption('--db')\n");
    let test = "import shop, warnings
def test_first(): assert shop.price('')
def test_price(request): assert shop.price(request.config.getoption('--db'))
def test_warning(): warnings.warn('old')
";
    let project = project(&[("conftest.py", &conftest), ("shop.py", SHOP), ("test_shop.py", test)]);
    for db in ["lite", "pg"] {
        project.sh(&format!("{RUN} --db={db}")).ok().says("4 test functions measured");
    }
    assert_docs_start_no_pytest(&project, &format!("{RUN} --db=lite -q"));
    break_pg(&project, &format!("{RUN} --db=pg")).exits(1).says("1 failed").says("ruled out");
    propose(&project, &format!("{RUN} --db=lite -W error"), "notes.txt", "A note.")
        .exits(1)
        .says("test_warning");
}

const TEST_BY_VARIABLE: &str = "import os, shop
def test_first(): assert shop.price('')
def test_price(): assert shop.price(os.getenv('DB'))
";

#[test]
#[ignore = "needs the runners"]
fn main_measures_again_after_a_change_to_a_file_that_matters_unopened() {
    let manifest = "[project]\nname = 'shop'\nversion = '1.0'\n";
    let project =
        project(&[("shop.py", SHOP), ("test_shop.py", TEST_BY_VARIABLE), ("pyproject.toml", manifest)]);
    project.sh(RUN).ok();
    project.add(&[
        file("pyproject.toml", manifest.replace("1.0", "1.1")),
        file("notes.txt", "A note."),
        file("requirements/docs.txt", "sphinx==8.0\n"),
        file("test_other.py", TEST_OTHER.replace("pass", "assert 1")),
    ]);
    project.sh(RUN).ok().says("1 test function measured");

    let command = format!("DB=pg {RUN}");
    project.add(&[file(".github/workflows/ci.yml", "env: {DB: pg}\n")]);
    project.sh(&command).ok().says("3 test functions measured");
    break_pg(&project, &command).exits(1).says("1 failed");
}

#[test]
#[ignore = "needs the runners"]
fn a_ruled_out_function_that_fails_on_main_is_measured_again() {
    let project = project(&[("shop.py", SHOP), ("test_shop.py", TEST_BY_VARIABLE)]);
    project.sh(RUN).ok();
    let command = format!("DB=pg {RUN}");
    project.add(&[file("shop.py", SHOP.replace("return 1", "return 0"))]);
    project.sh(&command).exits(1);
    project.add(&[file("shop.py", SHOP)]);
    project.sh(&command).ok().says("measured");
    break_pg(&project, &command).exits(1).says("1 failed");
}

#[test]
#[ignore = "needs the runners"]
fn a_traced_use_counts_in_spite_of_ignore() {
    let test = "import os
def test_guide(): assert open('docs/guide.md').read() == 'Good'
def test_pages(): assert os.listdir('docs/pages') == ['a.md']
";
    let project =
        project(&[("docs/guide.md", "Good"), ("docs/pages/a.md", "Words."), ("test_docs.py", test)]);
    project.sh(RUN).ok();
    assert_docs_start_no_pytest(&project, RUN);
    propose(&project, RUN, "docs/guide.md", "Bad").exits(1).says("test_guide");
    propose(&project, RUN, "docs/pages/b.md", "Words.").exits(1).says("test_pages");
}
