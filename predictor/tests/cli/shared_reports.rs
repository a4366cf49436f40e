//! `record --dry-run` on reports that real tools wrote.

use std::fs;

use crate::support::{Output, Sandbox, shared};

fn record(project: &Sandbox, report: &std::path::Path) -> Output {
    let name = report.file_name().unwrap().to_str().unwrap();
    project.write(name, fs::read(report).unwrap());
    project.run(&format!("shortlist record {name} --dry-run --format json"))
}

fn counts(output: &Output) -> [u64; 4] {
    ["passed", "failed", "flaky", "skipped"].map(|outcome| output.json()["cases"][outcome].as_u64().unwrap())
}

#[test]
#[ignore = "needs the shared data"]
fn counts_match_where_they_are_clear_and_no_failure_is_lost_elsewhere() {
    let project = Sandbox::new();
    let expected = fs::read_to_string(shared("reports/EXPECTED.tsv")).unwrap();
    let mut clear = 0;
    for line in expected.lines().skip(1) {
        let cells: Vec<&str> = line.split('\t').collect();
        let found = counts(&record(&project, &shared("reports").join(cells[0])).ok());
        let listed = [3, 4, 5, 6].map(|column| cells[column].parse::<u64>().unwrap());
        if cells[7] == "yes" {
            clear += 1;
            assert_eq!(found, listed, "{}", cells[0]);
        } else {
            // Node does not count the failure of a test that is marked as to do.
            assert!(found[1] + u64::from(cells[0].contains("node-test")) >= listed[1], "{}", cells[0]);
        }
    }
    assert!(clear > 50);
}

#[test]
#[ignore = "needs the shared data"]
fn broken_and_foreign_files_are_named_and_never_recorded() {
    let project = Sandbox::new();
    for (folder, cause) in
        [("reports/broken", ["truncated", "empty"]), ("reports/not-junit", ["not JUnit"; 2])]
    {
        for entry in fs::read_dir(shared(folder)).unwrap() {
            let path = entry.as_ref().unwrap().path();
            let name = entry.unwrap().file_name().into_string().unwrap();
            let output = record(&project, &path);
            if name.contains("raw-escape") {
                assert_eq!(counts(&output.ok()), [1, 1, 0, 0]);
            } else {
                output.fails_with(&[&name]);
                assert!(
                    output.stdout.is_empty()
                        && cause.iter().any(|cause| output.stderr.replace(&name, "").contains(cause))
                );
            }
        }
    }
}

#[test]
#[ignore = "needs the shared data"]
fn go_events_and_trx_give_their_failures() {
    let project = Sandbox::new();
    for (report, failed) in [
        ("gotest-json/go--build-failed.jsonl", 0),
        ("gotest-json/go--missing-fail-event.jsonl", 1),
        ("gotest-json/go--panic-race.jsonl", 0),
        ("gotest-json/go--subtests.jsonl", 2),
        ("trx/mstest--pickles.trx", 1),
        ("trx/vstest--no-tests.trx", 0),
        ("trx/vstest-nunit--sample.trx", 3),
        ("trx/vstest-xunit--mixed.trx", 5),
        ("trx/xunit-v3--basic.trx", 3),
    ] {
        let output = record(&project, &shared("reports").join(report)).ok();
        assert_eq!((counts(&output)[1], output.json()["green"] == true), (failed, false), "{report}");
    }
}
