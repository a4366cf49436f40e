//! Files as released versions wrote them. They must keep opening, so never rewrite one: add the next.

use shortlist_graph::coverage::{AffectedTests, CoverageTrace};
use shortlist_models::Model;

use crate::support::{names, reason_of};
use crate::trained::Trained;

#[test]
fn record_format_1_opens_whole() {
    let project = Trained::new();
    project.write(".shortlist/model.bin", include_bytes!("../stored/model-4.bin"));
    project.write(".shortlist/records/stored.json.gz", include_bytes!("../stored/record-1.json.gz"));
    let plan = project.plan("--strict");
    assert_eq!(names(&plan["selected"])[..2], ["tests/test_oak.py", "tests/test_fern.py"]);
    assert_eq!(reason_of(&plan, "tests/test_oak.py"), "failing");

    let record = &project.records()[0];
    assert_eq!(
        (record.key.variant.as_deref(), record.change.paths(), record.results.len()),
        (Some("linux"), vec!["src/fern.py"], 4)
    );
    assert_eq!(
        (record.plan.as_ref().unwrap().skipped.len(), record.incompleteness.missing.len(), record.exit_code),
        (17, 16, Some(1))
    );
}

#[test]
fn model_format_4_opens_whole() {
    let project = Trained::new();
    project.write(".shortlist/model.bin", include_bytes!("../stored/model-4.bin"));
    let plan = project.plan("CI=true --strict");
    assert_eq!(names(&plan["selected"])[..2], ["tests/test_oak.py", "tests/test_fern.py"]);
    assert_eq!((&plan["rule"], reason_of(&plan, "tests/test_oak.py")), (&"recall".into(), "failing"));
    assert_eq!(project.plan("CI=true --branch died --variant linux")["rule"], "hidden_failure");
    let model = Model::from_bytes(include_bytes!("../stored/model-4.bin")).unwrap();
    assert_eq!((model.ingested.count(), model.suites["default"].state.tests().len()), (242, 20));
}

#[test]
fn trace_format_1_opens_whole() {
    let trace = CoverageTrace::from_bytes(include_bytes!("../stored/trace-1.bin")).unwrap();
    let edited = b"def price(member):\n    if member:\n        return 0\n    return 2\n";
    assert_eq!(trace.touch("shop.py", Some(edited)), AffectedTests::Tests([1].into()));
    assert_eq!(trace.tests[1], "test_shop.py::test_member");
}
