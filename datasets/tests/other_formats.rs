//! From `go test -json` and TRX to tests.
#![allow(clippy::unwrap_used)]

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use shortlist_datasets::reports::{ReportSettings, Reports, SourceTree};

/// Each test as `name outcome`, then each failure outside any test.
fn read(report: &[u8]) -> shortlist_datasets::Result<Vec<String>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, report).unwrap();
    let tree = SourceTree::default();
    let mut reports = Reports::with_settings(&tree, ReportSettings::default());
    reports.read(file.path())?;
    let tests =
        reports.results().into_iter().map(|result| format!("{} {}", result.test, result.outcome.name()));
    Ok(tests.chain(reports.non_test_failures().to_vec()).collect())
}

/// Events of the package `p`, from words such as `run:TestA`, or `fail` for the package itself.
fn events(words: &str) -> String {
    let event = |word: &str| match word.split_once(':') {
        Some(("signal", name)) => {
            format!(r#"{{"Action":"output","Package":"p","Output":"signal: {name}\n"}}"#)
        }
        Some((action, test)) => format!(r#"{{"Action":"{action}","Package":"p","Test":"{test}"}}"#),
        None => format!(r#"{{"Action":"{word}","Package":"p"}}"#),
    };
    words.split(' ').map(|word| event(word) + "\r\n").collect()
}

#[test]
fn go_tests_count_only_once_they_end() {
    let cases: [(&str, &[&str]); 9] = [
        (
            "run:TestA run:TestA/x fail:TestA/x fail:TestA skip:TestB fail",
            &["p::TestA failed", "p::TestB skipped"],
        ),
        ("fail:TestA fail pass:TestA pass", &["p::TestA flaky"]),
        ("fail:TestA pass:TestA fail", &["p::TestA failed"]),
        ("run:BenchmarkA pass", &[]),
        ("run:TestA pause:TestA run:TestB fail", &["p::TestB failed"]),
        ("run:TestA run:TestA/x pass:TestA/x", &["package p did not finish"]),
        ("run:TestA signal:interrupt fail", &["package p failed outside any test"]),
        ("pass:TestA fail", &["p::TestA passed", "package p failed outside any test"]),
        ("pass:TestA", &["p::TestA passed", "package p did not finish"]),
    ];
    for (words, expected) in cases {
        assert_eq!(read(events(words).as_bytes()).unwrap(), expected, "{words}");
    }
}

#[test]
fn go_events_are_read_among_other_lines_and_from_utf16() {
    let stream = format!("\u{feff}go: downloading x\nFAIL\tq [build failed]\n{}", events("pass:TestA pass"));
    for bytes in [stream.encode_utf16().flat_map(u16::to_le_bytes).collect(), stream.into_bytes()] {
        assert_eq!(read(&bytes).unwrap(), ["p::TestA passed", "q [build failed]"]);
    }
}

fn trx(results: &str, summary: &str) -> String {
    format!(
        "<TestRun><Results>{results}</Results><TestDefinitions>\
         <UnitTest id='1'><TestMethod className='Shop.CartTests+Inner, Shop, Version=1'/></UnitTest>\
         </TestDefinitions><ResultSummary outcome='{summary}'/></TestRun>"
    )
}

#[test]
fn trx_results_roll_up_into_their_outer_class() {
    let result = |outcome: &str, rows: &str| {
        format!(
            "<UnitTestResult testId='1' testName='t' outcome='{outcome}'><InnerResults>{rows}</InnerResults></UnitTestResult>"
        )
    };
    let (passed, failed) = (result("Passed", ""), result("Failed", ""));
    for (results, outcome) in [
        (passed.clone(), "passed"),
        (result("NotExecuted", ""), "skipped"),
        (result("Timeout", ""), "failed"),
        (failed.clone() + &passed, "failed"),
        (result("Passed", &failed), "failed"),
        (result("Failed", &passed), "failed"),
    ] {
        assert_eq!(
            read(trx(&results, "Completed").as_bytes()).unwrap(),
            [format!("Shop.CartTests {outcome}")]
        );
    }
    assert_eq!(read(trx(&passed, "Failed").as_bytes()).unwrap()[1], "the test run's outcome is `failed`");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_go_package_that_did_not_pass_never_reads_as_green(
        words in "((run|pass|fail|skip|pause):Test[AB](/x)? ){1,8}",
        ending in "(fail|start)",
    ) {
        let lines = read(events(&(words + &ending)).as_bytes()).unwrap();
        prop_assert!(lines.iter().any(|line| line.contains("fail") || line.contains("flaky") || line.contains("not finish")));
    }

    #[test]
    fn damaged_trx_never_panics(edits in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4)) {
        let nested = "<UnitTestResult duration='0:0:1.5'><UnitTestResult outcome='Passed'/></UnitTestResult>";
        let mut xml = trx(nested, "Failed").into_bytes();
        for (at, byte) in edits {
            *at.get_mut(&mut xml) = byte;
        }
        if let Err(error) = read(&xml) {
            prop_assert!(error.to_string().contains(".tmp"), "{}", error);
        }
    }
}
