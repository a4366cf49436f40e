//! The graph walk, and the mapping of lines, on coverage that is written out by hand.
#![allow(clippy::unwrap_used)]

use shortlist_graph::coverage::{AffectedTests, CoverageTrace, PerTestCoverage, SHARED};

/// Each line ends with who ran it: `a` to `d` are tests, `i` is the import, and `-` nobody.
const MODULE: &str = r#"import math                      # i
LIMIT = 3                        # i
def price(items, member):        # i
    """The total."""
    total = sum(items)           # abc
    if member:                   # abc
        total -= 1               # a
    elif total > LIMIT:          # bc
        total *= 0.9             # b
    else:
        pass
    try:
        check(total, 'x')        # abc
    except ValueError:           # c
        return None              # c
    for item in items:           # ab
        if item < 0:             # ab
            log(item)            # -
    return total                 # ab
def other(x):                    # i
    return math.floor(x)         # d
def decorate(f):                 # i
    return f                     # i
"#;

/// The tests that an edit selects, or `all`.
#[track_caller]
fn selected(path: &str, old: &str, from: &str, to: &str) -> String {
    assert!(old.contains(from));
    let mut measured = PerTestCoverage {
        tests: ["a", "b", "c", "d"].map(str::to_owned).into(),
        ..PerTestCoverage::default()
    };
    for (number, line) in (1..).zip(old.lines()) {
        let Some((_, marks)) = line.rsplit_once("# ") else { continue };
        let tests = marks
            .bytes()
            .filter(|mark| *mark != b'-')
            .map(|mark| if mark == b'i' { SHARED } else { u32::from(mark - b'a') });
        measured.files.entry(path.to_owned()).or_default().insert(number, tests.collect());
    }
    let trace = CoverageTrace::from_bytes(
        &CoverageTrace::new(measured, |_| Some(old.into())).unwrap().to_bytes().unwrap(),
    )
    .unwrap();
    match trace.touch(path, Some(old.replace(from, to).as_bytes())) {
        AffectedTests::Shared => "all".to_owned(),
        AffectedTests::Tests(tests) => {
            tests.into_iter().map(|test| trace.tests[test as usize].as_str()).collect()
        }
    }
}

#[test]
fn comments_and_formatting_select_nothing() {
    for (from, to) in [
        ("import math", "# A note.\n\n\nimport   math"),
        ("sum(items)", "sum(\n        items,  # all of them\n    )"),
        ("'x'", "\"x\""),
        ("if member:", "if (member):"),
        ("total > LIMIT", "total \\\n  > (LIMIT)"),
        ("    else:\n", "    # Otherwise:\n    else:\n        # nothing\n"),
        ("\n", "\r\n"),
        ("    ", "  "),
    ] {
        assert_eq!(selected("m.py", MODULE, from, to), "", "{to}");
    }
}

#[test]
fn an_edit_selects_the_tests_that_come_to_it() {
    for (from, to, expected) in [
        ("total -= 1", "total -= 2", "a"),
        ("total > LIMIT", "total >= LIMIT", "bc"),
        ("total *= 0.9", "total *= 0.9\n        total += 1", "b"),
        ("        total -= 1 ", "        log(0)\n        total -= 1 ", "a"),
        ("return None", "return 0", "c"),
        ("except ValueError", "except KeyError", "abc"),
        ("pass", "total = 0", "bc"),
        ("    return total", "    log(total)\n    return total", "ab"),
        // Only the indentation differs.
        ("    return total", "        return total", "ab"),
        ("math.floor(x)", "math.floor(x,)[0,]", "d"),
        ("'x'", "b'x'", "abc"),
        ("sum(items)", "(sum(items),)", "abc"),
        // No test runs it, and one must show that the file still loads.
        ("log(item)", "warn(item)", "a"),
    ] {
        assert_eq!(selected("m.py", MODULE, from, to), expected, "{to}");
    }
}

#[test]
fn a_line_that_never_runs_can_change_the_whole_function() {
    for to in ["yield item", "LIMIT = 4", "global total", "import sum", "del check"] {
        assert_eq!(selected("m.py", MODULE, "log(item)", to), "abc", "{to}");
    }
}

#[test]
fn what_runs_on_import_or_cannot_be_parsed_concerns_every_user() {
    for (from, to) in [
        ("LIMIT = 3", "LIMIT = 4"),
        ("(items, member)", "(items, member=True)"),
        ("def other", "@decorate\ndef other"),
        ("The total", "The sum"),
        ("return f", "return lambda: f"),
        ("log(item)", "log(item"),
        ("            log(item)", "        log(item)"),
        ("def other(x)", "def another(x)"),
    ] {
        assert_eq!(selected("m.py", MODULE, from, to), "all", "{to}");
    }
    let nested = format!("x = {}1{}\n", "[".repeat(20_000), "]".repeat(20_000));
    let deep: String = (0..300).map(|depth| format!("{}if x:\n", " ".repeat(depth))).collect();
    for text in [nested, deep + &" ".repeat(300) + "pass\n"] {
        assert_eq!(selected("m.py", MODULE, "import math", &text), "all");
    }
}

#[test]
fn other_languages_go_by_lines() {
    let source =
        "int limit = 3;\nint f(int x) {  # ab\n  if (x)  # ab\n    return 1;  # a\n  return 2;  # b\n}\n";
    for (from, to, expected) in [
        ("return 1", "return 3", "a"),
        ("  return 2;  # b\n", "", "b"),
        ("  return 2", "  x++;\n  return 2", "ab"),
        ("limit = 3", "limit = 4", "all"),
        ("\n", "\r\n", ""),
    ] {
        assert_eq!(selected("m.c", source, from, to), expected, "{to}");
    }
}
