//! The readers of mutation reports.
#![allow(clippy::unwrap_used)]

use std::path::{Path, PathBuf};

use shortlist_trainer::minimize::mutants::MutationReport;
use tempfile::NamedTempFile;

fn file(text: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    file
}

/// The message with which a report is refused.
fn refusal(path: &Path) -> String {
    MutationReport::read(path).err().unwrap().to_string()
}

fn shared(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/reports").join(path)
}

#[test]
fn pits_full_matrix() {
    let mutation =
        |tests: &str| format!("<mutation detected='true'><mutatedClass>A</mutatedClass>{tests}</mutation>");
    let matrix = mutation(
        "<killingTests>a.T.x(a.T)|a.T.y&lt;1&gt;()</killingTests><succeedingTests>a.T.z(a.T)</succeedingTests>",
    );
    let report = format!("<mutations>{matrix}{}</mutations>", mutation("<killingTests/>"));
    let read = MutationReport::read(file(&report).path()).unwrap().unwrap();
    assert_eq!(read.mutants[0].killed_by, ["a.T.x", "a.T.y<1>()"]);
    assert_eq!(read.tests, ["a.T.z"]);
    assert_eq!(read.unattributed, 1);
    let cause = refusal(file(&report[..report.len() - 5]).path());
    assert!(cause.contains("is not PIT's mutations.xml"), "{cause}");
}

#[test]
#[ignore = "needs ../shared"]
fn shared_mutation_reports_are_read_if_they_name_killers() {
    for (name, has_killers) in [
        ("pit--single-killing-test.xml", true),
        ("pit--survived-indexes.xml", false),
        ("stryker--killed-by.json", true),
        ("stryker-net--no-killed-by.json", false),
    ] {
        let path = shared("mutation").join(name);
        if has_killers {
            let report = MutationReport::read(&path).unwrap().unwrap();
            assert!(report.mutants.iter().any(|mutant| !mutant.killed_by.is_empty()), "{name}");
        } else {
            let cause = refusal(&path);
            assert!(cause.contains("names no test that killed a mutant"), "{cause}");
        }
    }
}
