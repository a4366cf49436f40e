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
    assert!(MutationReport::read(file(&report[..report.len() - 5]).path()).is_err());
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
        assert_eq!(MutationReport::read(&shared("mutation").join(name)).is_ok(), has_killers, "{name}");
    }
}
