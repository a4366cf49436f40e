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
            let (path, name) =
                (entry.as_ref().unwrap().path(), entry.unwrap().file_name().into_string().unwrap());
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
