//! Files as people save them, and mistakes that must be errors.

use shortlist_core::paths;

use crate::support::{Sandbox, names, reason_of};
use crate::trained::{CONFIG, Trained, tests};

#[test]
fn a_bad_configuration_is_always_an_error() {
    let project = Trained::new();
    for (text, mention) in [
        ("recal = 0.9", "recal"),
        ("recall = 95", "0.95"),
        ("recall = 0.9\nbudget = '5m'", "not both"),
        ("full_run_every = 'often'", "24h"),
        ("full_run_share = 5", "from 0 to 1"),
        ("run_all = ['[a']", "[a"),
        ("ignore = ['!src']", "negated"),
        ("min_tests = 0", "min_tests"),
    ] {
        project.write("shortlist.toml", text);
        project.select("--all").fails_with(&["shortlist.toml", mention]);
    }
    std::fs::rename(project.path("shortlist.toml"), project.path(".shortlist.toml")).unwrap();
    project.select("").fails_with(&["rename it"]);
}

#[test]
fn a_bad_flag_is_always_an_error() {
    let project = Trained::new();
    for (flags, cause) in [
        ("--recall 1", ["--recall", "0.9998"]),
        ("--recall NaN", ["--recall", "above 0"]),
        ("--budget 0%", ["--budget", "above 0%"]),
        ("--budget 10", ["--budget", "such as 10m"]),
        ("--at 01/02/2025", ["--at", "the day or the month"]),
        ("--strategy best", ["--strategy", "recent-per-second"]),
        ("--base main --diff d", ["--base", "cannot be used with '--diff"]),
    ] {
        let output = project.select(flags);
        output.is_usage_error(&cause);
        assert_eq!(output.stdout, "");
    }
}

#[test]
fn a_missing_list_of_changes_is_an_error() {
    let output = Trained::new().select("--changed missing.txt");
    output.fails_with(&["missing.txt", "os error 2"]);
    assert_eq!(output.stdout, "");
}

#[test]
fn lists_read_the_same_however_they_were_saved() {
    let project = Trained::new();
    let plan_for = |bytes: &[u8]| {
        project.write("changed", bytes);
        project.plan("--changed changed")
    };
    let clean = "path\tstatus\tadded\nsrc/oak.py\tmodified\t1200\n";
    let expected = plan_for(clean.as_bytes());
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(plan_for(&utf16), expected);
    for text in [
        "\u{feff}Changed files\t\t\r\n\r\nPath\tStatus\tAdded\r\n\t\t\r\n./src/oak.py \tMODIFIED\t1,200\r\n",
        "added;path\n1200.0;\"src\\oak.py\"",
    ] {
        assert_eq!(plan_for(text.as_bytes()), expected, "{text}");
    }
    project.write("changed", "path\tadded\nsrc/oak.py\t3\nsrc/elm.py\tmany\n");
    project.select("--changed changed").fails_with(&["changed", "line 3", "many"]);
}

#[test]
fn a_table_of_tests_gives_files_and_distances() {
    let project = Trained::new();
    let rows = tests()
        .join("\t\t\n")
        .replace("oak.py\t\t", "oak.py\tsrc/fern.py\t")
        .replace("elm.py\t\t", "elm.py\t\t0");
    project.write("tests.txt", format!("test\tfile\tdistance\n{rows}"));
    let plan = project.plan("");
    assert_eq!([reason_of(&plan, "tests/test_oak.py"), reason_of(&plan, "tests/test_elm.py")], ["edited"; 2]);
}

#[test]
fn a_line_that_names_several_files_is_not_taken_for_one() {
    let project = Trained::new();
    project.configure("ignore = ['*.md']");
    for line in [
        "src/oak.py notes.md",
        "src/oak.py,notes.md",
        "[\"notes.md\"]",
        " M notes.md",
        "M\0notes.md",
        "notes.md | 3 +++",
    ] {
        project.write("changed", line);
        project.select("--changed changed").fails_with(&["changed", "line 1"]);
    }
    project.write("changed", "my docs/release notes.md");
    assert_eq!(project.plan("--changed changed")["verdict"], "none");
}

#[test]
fn pytests_own_list_is_read_unless_collection_failed() {
    let project = Trained::new();
    let ids: String = tests().iter().map(|test| format!("{test}::test_it\n")).collect();
    project
        .write("tests.txt", format!("{ids}\n== warnings summary ==\n  x::y\n20 tests collected in 0.03s\n"));
    assert_eq!(project.command("select --tests tests.txt --all", "").ok().stdout.lines().count(), 20);
    project.write(
        "tests.txt",
        format!("{ids}\nERROR tests/test_yew.py\n20 tests collected, 1 error in 0.03s\n"),
    );
    project.select("").fails_with(&["tests.txt", "1 error"]);
}

/// Records these tests and their files as passed, changes one file, and selects from `folder`.
fn edited_after(folder: &str, tests: &[(&str, &str)], changed: (&str, &str)) -> Vec<String> {
    let project = Sandbox::new();
    let in_folder = |name: &str| paths::join(folder, name);
    project.write(&in_folder("shortlist.toml"), CONFIG);
    let mut list = "test\tfile\n".to_owned();
    let mut cases = String::new();
    for (test, file) in tests {
        list += &format!("{test}\t{file}\n");
        cases += &format!("<testcase classname='{test}' name='works' time='1'/>");
        if !file.is_empty() {
            project.write(&in_folder(file), "");
        }
    }
    project.write(&in_folder("tests.txt"), list);
    project.write(&in_folder("report.xml"), format!("<testsuite>{cases}</testsuite>"));
    project.run_in(folder, "CI=true shortlist record report.xml --tests tests.txt").ok();
    project.switch("topic");
    project.commit("Edit", &[changed]);
    let plan = project
        .run_in(folder, "CI=true shortlist select --tests tests.txt --budget 1% --format json")
        .ok()
        .json();
    let names = tests.iter().map(|(test, _)| (*test).to_owned());
    names.filter(|test| reason_of(&plan, test) == "edited").collect()
}

#[test]
fn a_test_is_edited_wherever_its_code_lies() {
    let go = [("cart::TestCart", "cart/suite_test.go"), ("mail::TestMail", "mail/mail_test.go")];
    assert_eq!(edited_after("", &go, ("cart/totals_test.go", "var _ = It(adds)")), ["cart::TestCart"]);
    assert_eq!(edited_after("", &go, ("mail/testdata/a.golden", "hello")), ["mail::TestMail"]);

    let googletest = [("Sums.Add", "unit.cc"), ("Mail.Sends", "unit.cc")];
    assert_eq!(edited_after("", &googletest, ("math_test.cc", "TEST(Sums, Add) {}")), ["Sums.Add"]);
    assert_eq!(edited_after("", &[("unit", "")], ("math_test.cc", "TEST(Sums, Add) {}")), ["unit"]);

    let python = [("tests/test_a.py", "tests/test_a.py"), ("other/test_b.py", "other/test_b.py")];
    assert_eq!(edited_after("api", &python, ("api/tests/conftest.py", "pass")), ["tests/test_a.py"]);
    assert_eq!(edited_after("api", &python, ("api/conftest.py", "pass")).len(), 2);
    assert!(edited_after("api", &python, ("web/tests/conftest.py", "pass")).is_empty());
}

#[test]
fn a_test_that_the_runner_always_skips_is_not_new_and_still_runs() {
    let project = Trained::new();
    project.write("tests.txt", tests().join("\n") + "\ntests/test_win.py");
    assert_eq!(reason_of(&project.plan(""), "tests/test_win.py"), "new");
    project.write(
        "report.xml",
        "<testsuite><testcase name='t' file='tests/test_oak.py'/><testcase name='t' file='tests/test_win.py'><skipped/></testcase></testsuite>",
    );
    project.command("record report.xml", "CI=true").ok();
    let plan = project.plan("");
    assert_eq!(reason_of(&plan, "tests/test_win.py"), "always_skipped");
    assert!(names(&plan["selected"]).contains(&"tests/test_win.py"));
}

#[test]
fn a_list_from_another_checkout_finds_its_tests() {
    let project = Trained::new();
    project.write("tests.txt", String::from_iter(tests().iter().map(|test| format!("/app/{test}\n"))));
    assert_eq!(project.plan("")["verdict"], "subset");
}

#[test]
fn a_name_in_a_summary_is_never_a_command() {
    let project = Trained::new();
    project.write("tests.txt", tests().join("\n") + "\na ##[error]b");
    let summary = project.select("").ok().stderr;
    assert!(summary.contains(r"a ##\[error]b") && !summary.contains("##["), "{summary}");
}
