//! From JUnit XML to cases and tests.
#![allow(clippy::unwrap_used)]

use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use shortlist_core::{Outcome, TestKind, TestResult};
use shortlist_datasets::Result;
use shortlist_datasets::reports::parsed::ParsedReports;
use shortlist_datasets::reports::{ReportSettings, Reports, SourceTree};

fn read(xml: &[u8], exit_code: Option<i32>) -> Result<(Vec<TestResult>, Vec<String>)> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, xml).unwrap();
    let files = [
        "core/src/test/java/com/x/FooTest.java",
        "api/tests/Upper.py",
        "api/tests/v1.2/test_c.py",
        "README.rst",
        "api/tests/test_cart.py",
        "api/tests/test_store.py",
        "web/a.test.js",
        "test/cart_test.rb",
    ];
    let tree = SourceTree::new(Path::new("/repo"), files.map(str::to_owned).to_vec());
    let mut reports =
        Reports::with_settings(&tree, ReportSettings { exit_code, ..ReportSettings::default() });
    reports.read(file.path())?;
    Ok((reports.results(), reports.non_test_failures().to_vec()))
}

/// Each test as `name outcome`.
#[track_caller]
fn check(xml: &str, expected: &[&str]) {
    let (results, _) = read(xml.as_bytes(), None).unwrap();
    assert_eq!(
        results.iter().map(|result| format!("{} {}", result.test, result.outcome.name())).collect::<Vec<_>>(),
        expected
    );
}

/// One suite of the class `C`, from words such as `a:F`: the case's name and its child's initial.
fn attempts(words: &str) -> String {
    let case = |word: &str| {
        let (name, mark) = word.split_once(':').unwrap();
        let child = [("F", "<failure/>"), ("E", "<error/>"), ("S", "<skipped/>"), ("K", "<flakyFailure/>")];
        let children: String =
            child.iter().filter(|(initial, _)| mark.contains(initial)).map(|(_, child)| *child).collect();
        format!("<testcase classname='C' name='{name}'>{children}</testcase>")
    };
    format!("<testsuite name='S' tests='99'>{}</testsuite>", words.split(' ').map(case).collect::<String>())
}

#[test]
fn retries_are_flaky_and_unclear_repeats_keep_their_failure() {
    for (words, outcome) in [
        ("a:P b:S", "passed"),
        ("a:S", "skipped"),
        ("a:SF", "failed"),
        ("a:K", "flaky"),
        ("a:F a:E a:P", "failed"),
        ("a:P a:P a:F", "failed"),
        ("a:F a:S", "failed"),
        ("a:F b:P", "failed"),
        ("a:P a:F a:P", "failed"),
        ("a:F a:P b:P b:P", "failed"),
        ("initializationError:F a:P", "failed"),
    ] {
        check(&attempts(words), &[&format!("C {outcome}")]);
    }
    let (retried, _) = read(attempts("initializationError:F a:P").as_bytes(), Some(0)).unwrap();
    assert_eq!(retried[0].outcome.name(), "flaky");
}

#[test]
fn a_pass_after_a_failure_is_a_retry_only_where_the_tool_or_its_exit_status_shows_that() {
    for (title, suite, name, exit_code, outcome) in [
        ("", "com.x.FooTest", "a", None, "failed"),
        ("", "com.x.FooTest", "a", Some(1), "failed"),
        ("", "com.x.FooTest", "a", Some(0), "flaky"),
        ("vitest tests", "a.test.js", "a", Some(0), "failed"),
        ("", "x.org/a", "TestA", Some(1), "flaky"),
    ] {
        let case = format!("<testcase classname='{suite}' name='{name}'");
        let xml = format!(
            "<testsuites name='{title}'><testsuite name='{suite}'>{case}><failure/></testcase>{case}/></testsuite></testsuites>"
        );
        assert_eq!(
            read(xml.as_bytes(), exit_code).unwrap().0[0].outcome.name(),
            outcome,
            "{xml} {exit_code:?}"
        );
    }
}

#[test]
fn pytest_is_recognised_under_any_suite_name_and_prefix() {
    for (suite, prefix) in [("unit", ""), ("pytest", "linux"), ("tests", "ci.py3")] {
        let dot = if prefix.is_empty() { "" } else { "." };
        check(
            &format!(
                "<testsuite name='{suite}'><testcase classname='{prefix}{dot}tests.test_cart.TestA' name='t'/>\
                 <testcase classname='{prefix}{dot}tests.test_untracked' name='t'/>\
                 <testcase classname='{prefix}' name='tests.test_store'><error/></testcase></testsuite>"
            ),
            &["tests/test_cart.py passed", "tests/test_untracked.py passed", "tests/test_store.py failed"],
        );
    }
    check(
        "<testsuite name='tests.test_cart.A-1'><testcase classname='tests.test_cart.A' name='t'/></testsuite>",
        &["tests.test_cart.A passed"],
    );
}

#[test]
fn a_wrong_file_gives_way_to_that_of_the_class() {
    for attributes in [
        "classname='' name='setUpClass (tests.test_store.StoreTest)' file='tests/test_cart.py'",
        "classname='' name='tearDownModule (test_store)' file='tests/test_cart.py'",
        "classname='unittest.loader._FailedTest' name='tests.test_store' file='/usr/lib/unittest/loader.py'",
        "classname='tests.test_store.StoreTest' name='test_inherited' file='tests/test_cart.py'",
    ] {
        check(
            &format!(
                "<testsuite file='tests/test_cart.py'><testcase classname='test_cart.A' name='t' file='tests/test_cart.py'/>\
                 <testcase {attributes}><error/></testcase></testsuite>"
            ),
            &["tests/test_cart.py passed", "tests/test_store.py failed"],
        );
    }
    for (suite_file, class, file, test) in [
        ("tests/ATest.php", "Shop.ATest", "tests/BaseTest.php", "tests/ATest.php"),
        ("test/shared.rb", "Shop::CartTest", "test/shared.rb", "test/cart_test.rb"),
        ("", "Typed", "typed_test.h", "Typed"),
        ("", "adds", "/home/runner/work/web/a.test.js", "web/a.test.js"),
        ("", "com.x.FooTest(jdk21)", "", "com.x.FooTest"),
    ] {
        check(
            &format!(
                "<testsuite file='{suite_file}'><testcase classname='{class}' name='t' file='{file}'/></testsuite>"
            ),
            &[&format!("{test} passed")],
        );
    }
}

#[test]
fn a_spec_that_is_named_once_holds_the_suites_after_it() {
    let spec = |file: &str, child: &str| {
        format!(
            "<testsuite name='Root Suite' tests='0' file='{file}'/>\
             <testsuite name='cart'><testcase name='{file}'>{child}</testcase></testsuite>"
        )
    };
    check(
        &format!("<testsuites>{}{}</testsuites>", spec("a.cy.js", "<failure/>"), spec("b.cy.js", "")),
        &["a.cy.js failed", "b.cy.js passed"],
    );
    check(
        "<testsuite><properties><property name='file' value='file://./a.e2e.js'/></properties><testcase name='t'/></testsuite>",
        &["a.e2e.js passed"],
    );
}

#[test]
fn cases_are_found_under_any_root() {
    let cases = "<testcase name='a'><failure/></testcase><testcase name='b' ignored='true'/>";
    for xml in [
        format!("<testrun>{cases}</testrun>"),
        format!("<testrun><testsuite>{cases}</testsuite></testrun>"),
        format!("<report><about/><part><testsuite>{cases}</testsuite></part></report>"),
    ] {
        check(&xml, &["a failed", "b skipped"]);
    }
    assert!(read(format!("<TestRun>{cases}</TestRun>").as_bytes(), None).is_err());
    check("<TestLog><TestSuite><TestCase name='a'/></TestSuite></TestLog>", &[]);
}

#[test]
fn each_runners_cases_roll_up_into_what_it_can_select() {
    check(
        "<testsuite><testcase classname='com.x.FooTest$Inner' name='a'><error/></testcase><testcase classname='com.x.FooTest' name='b'/></testsuite>",
        &["com.x.FooTest failed"],
    );
    check(
        "<testsuite><testcase name='t' file='a.rb'><failure/></testcase><testcase name='t' file='b.rb'/></testsuite>",
        &["a.rb failed", "b.rb passed"],
    );
    check(
        "<testsuite name='pytest'><testcase classname='tests.v1.2.test_c.TestC' name='t'/><testcase classname='README.rst' name='README.rst'/></testsuite>",
        &["tests/v1.2/test_c.py passed", "README.rst passed"],
    );
    check("<testsuite name='com.x.FooTest'><error/></testsuite>", &["com.x.FooTest failed"]);
    check(
        "<testsuite name='pytest'><testcase classname='tests.test_a.TestA' name='t' file='tests/base.py'/><testcase classname='' name='tests.test_b'><error/></testcase>\
         <testcase classname='tests.Upper' name='t'/><testcase classname='tests.Upper' name='t'/></testsuite>",
        &["tests/test_a.py passed", "tests/test_b.py failed", "tests/Upper.py flaky"],
    );
    check(
        "<testsuite name='x.org/a'><testcase classname='x.org/a' name='TestA'/><testcase classname='x.org/a' name='TestA/sub'><failure/></testcase></testsuite>",
        &["x.org/a::TestA failed"],
    );
    check(
        "<testsuites name='nextest-run'><testsuite name='app'><testcase classname='app' name='db::opens'/></testsuite></testsuites>",
        &["app::db::opens passed"],
    );
    check(
        "<testsuites name='jest tests'><testsuite name='src\\a.test.js'><testcase classname='adds' name='adds'/></testsuite></testsuites>",
        &["src/a.test.js passed"],
    );
    check(
        "<testsuite file='/repo/tests/ATest.php'><testsuite name='rows'><testcase name='0'/></testsuite></testsuite>",
        &["tests/ATest.php passed"],
    );
    check(
        "<testsuite name='Math'><testcase classname='Math' name='adds' file='math_test.cc' status='notrun'/></testsuite>",
        &["Math skipped"],
    );
    check(
        "<testsuite><testcase classname='t' name='t' status='notrun'><skipped message='Unable to find executable'/></testcase></testsuite>",
        &["t failed"],
    );
    check(
        "<testsuites><testsuite name='a.spec.ts' hostname='chromium'><testcase name='t'><failure/></testcase></testsuite>\
         <testsuite name='a.spec.ts' hostname='webkit'><testcase name='t'/></testsuite></testsuites>",
        &["a.spec.ts failed"],
    );
}

#[test]
fn a_class_is_traced_to_its_file() {
    let (results, _) =
        read(b"<testsuite><testcase classname='com.x.FooTest' name='a'/></testsuite>", None).unwrap();
    assert_eq!(results[0].file.as_deref(), Some("core/src/test/java/com/x/FooTest.java"));
}

#[test]
fn a_packages_failure_belongs_to_no_test() {
    let (results, stray) = read(
        b"<testsuite name='x.org/a'><testcase classname='' name='TestMain'><failure/></testcase></testsuite>",
        None,
    )
    .unwrap();
    assert!(results.is_empty() && stray[0].contains("x.org/a"));
}

#[test]
fn a_bad_time_never_loses_the_outcome() {
    for (time, seconds) in [
        ("1,024.5", Some(1024.5)),
        ("0,160", Some(0.16)),
        ("1.024,5", Some(1024.5)),
        ("1,024", None),
        ("80us", None),
        ("", None),
        ("-3", None),
        ("NaN", None),
    ] {
        let (results, _) =
            read(format!("<testcase name='a' time='{time}'><failure/></testcase>").as_bytes(), None).unwrap();
        assert_eq!((results[0].failed(), results[0].seconds), (true, seconds), "{time}");
    }
}

#[test]
fn encodings_and_forbidden_characters_are_read() {
    let xml = |encoding: &str| {
        format!(
            "<?xml version='1.0' encoding='{encoding}'?><testcase name='größe'><failure message='&#27;'>\x1b &</failure></testcase>"
        )
    };
    let latin1: Vec<u8> = xml("ISO-8859-1").chars().map(|c| c as u8).collect();
    let utf16: Vec<u8> =
        format!("\u{feff}{}", xml("UTF-8")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [latin1, utf16, xml("utf8").into_bytes()] {
        assert_eq!(&*read(&bytes, None).unwrap().0[0].test, "größe");
    }
}

#[test]
fn nesting_has_a_limit() {
    let nested = |depth| {
        format!("{}<testcase name='a'/>{}", "<testsuite>".repeat(depth), "</testsuite>".repeat(depth))
    };
    check(&nested(900), &["a passed"]);
    assert!(read(nested(100_000).as_bytes(), None).unwrap_err().to_string().contains("limit"));
}

#[test]
fn entities_and_huge_tags_are_refused() {
    let laughs = "<!DOCTYPE t [<!ENTITY a 'ha'><!ENTITY b '&a;&a;<x>'>]><testcase name='&b;'/>";
    assert!(read(laughs.as_bytes(), None).unwrap_err().to_string().contains("entities"));
    check("<!DOCTYPE testcase SYSTEM 'a>b.dtd'><testcase name='a'/>", &["a passed"]);
    let attributes = format!("<testcase {}/>", "a='b' ".repeat(1 << 20));
    assert!(read(attributes.as_bytes(), None).unwrap_err().to_string().contains("limit"));
}

#[test]
fn long_names_that_differ_at_the_end_are_not_retries() {
    let long = "é".repeat(10_000);
    check(&attempts(&format!("x{long}a:F x{long}b:P")), &["C failed"]);
}

#[test]
fn a_test_that_ctrl_c_stopped_did_not_fail() {
    let stopped = "<testcase name='a'><failure message='process aborted with signal 2 (SIGINT)'/></testcase>";
    check(stopped, &["a skipped"]);
    check(&stopped.replace("2 (SIGINT)", "11 (SIGSEGV)"), &["a failed"]);
}

#[test]
fn a_report_states_the_kind_of_each_test() {
    for (suite, class, name, kind) in [
        ("pytest", "tests.test_a", "t", TestKind::File),
        ("S", "com.x.FooTest", "t", TestKind::Class),
        ("x.org/a", "a", "TestA/sub", TestKind::GoFunction),
        ("app", "app", "db::opens", TestKind::RustTest),
        ("Mocha Tests", "Cart", "adds", TestKind::Title),
    ] {
        let xml =
            format!("<testsuite name='{suite}'><testcase classname='{class}' name='{name}'/></testsuite>");
        assert_eq!(read(xml.as_bytes(), None).unwrap().0[0].kind, Some(kind), "{xml}");
    }
}

#[test]
fn each_file_that_is_not_used_gives_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("good.xml", "<testcase name='a'/>"),
        ("pom.xml", "<project><testsuites/></project>"),
        ("cut.xml", "<testsuite>"),
    ];
    let paths = files.map(|(name, text)| {
        let path = folder.path().join(name);
        std::fs::write(&path, text).unwrap();
        path
    });
    let parsed = ParsedReports::read(paths, &SourceTree::default(), ReportSettings::default()).unwrap();
    assert_eq!((parsed.usable, parsed.unreadable, parsed.warnings.len()), (1, 1, 2));
    assert!(parsed.warnings[0].contains("pom.xml: ignored") && parsed.warnings[1].contains("cut.xml"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_name_survives(name in "[A-Z][^\\p{C}$.]{0,20}[a-z]") {
        let escaped = name.replace('&', "&amp;").replace('<', "&lt;").replace('\'', "&apos;");
        let (results, _) = read(format!("<testcase classname='{escaped}' name='a'/>").as_bytes(), None).unwrap();
        prop_assert_eq!(&*results[0].test, name);
    }

    #[test]
    fn output_is_never_taken_for_markup(output in "(<failure/>|</testcase>|[]'\"<>-]|a{3000}){0,12}") {
        let (data, comment) = (output.replace("]]>", "]]]]><![CDATA[>"), output.replace('-', "- "));
        let xml = format!("<testcase name='a'><system-out><![CDATA[{data}]]></system-out><!--{comment}--></testcase>");
        prop_assert_eq!(read(xml.as_bytes(), None).unwrap().0[0].outcome.name(), "passed");
    }

    /// A failure is flaky only if a later attempt at the same case passed, and the runner exited with 0.
    #[test]
    fn a_failure_never_becomes_a_pass(words in "([abc]:[PFESK] ){1,8}", exit_code in prop::option::of(0..2)) {
        // For each case, the marks of the attempts that ran.
        let cases = ["a:", "b:", "c:"].map(|name| {
            words.split(' ').filter_map(|word| word.strip_prefix(name)).filter(|mark| *mark != "S").collect::<String>()
        });
        let has_failure = words.contains(['F', 'E']);
        let ends_in_failure = cases.iter().any(|marks| marks.ends_with(['F', 'E']));
        let expected = if ends_in_failure || has_failure && exit_code != Some(0) {
            Outcome::Failed
        } else if has_failure || words.contains('K') {
            Outcome::Flaky
        } else if words.contains('P') {
            Outcome::Passed
        } else {
            Outcome::Skipped
        };
        let (results, _) = read(attempts(words.trim()).as_bytes(), exit_code).unwrap();
        prop_assert_eq!(results[0].outcome, expected);
    }

    #[test]
    fn a_truncated_report_is_never_read(words in "([abc]:[PFS] ){1,4}", cut in any::<prop::sample::Index>()) {
        let xml = attempts(words.trim());
        prop_assert!(read(&xml.as_bytes()[..cut.index(xml.len())], None).is_err());
    }

    #[test]
    fn damage_never_panics(edits in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4)) {
        let mut xml = format!("<?xml version='1.0' encoding='latin1'?>{}", attempts("a:F b:S")).into_bytes();
        for (at, byte) in edits {
            *at.get_mut(&mut xml) = byte;
        }
        if let Err(error) = read(&xml, None) {
            prop_assert!(error.to_string().contains(".tmp"), "{}", error);
        }
    }
}
