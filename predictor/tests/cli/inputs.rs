//! Files as people save them, and mistakes that must be errors.

use crate::support::reason_of;
use crate::trained::{Trained, tests};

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
