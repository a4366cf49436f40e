//! Files as released versions wrote them. They must keep opening, so never rewrite one: add the next.

use shortlist_graph::coverage::{Touch, Trace};
use shortlist_models::Model;

use crate::scripted::COMMANDS;
use crate::support::{names, reason_of};
use crate::trained::Trained;

#[test]
fn format_1_opens_whole() {
    let project = Trained::new();
    project.write(".shortlist/model.bin", include_bytes!("../stored/model-1.bin"));
    project.write(".shortlist/records/stored.json.gz", include_bytes!("../stored/record-1.json.gz"));
    let plan = project.plan("--strict");
    assert_eq!(names(&plan["selected"])[..2], ["tests/test_oak.py", "tests/test_fern.py"]);
    assert_eq!(
        (reason_of(&plan, "tests/test_oak.py"), &plan["promises"][0]["delivered"]["broken_runs"]),
        ("failing", &53.into())
    );

    let record = &project.records()[0];
    assert_eq!(
        (record.key.variant.as_deref(), record.change.paths(), record.results.len()),
        (Some("linux"), vec!["src/fern.py"], 4)
    );
    assert_eq!(
        (record.plan.as_ref().unwrap().skipped.len(), record.shortfall.missing.len(), record.exit_code),
        (17, 16, Some(1))
    );
}

#[test]
fn format_2_opens_whole() {
    let project = Trained::scripted("");
    project.write(".shortlist/model.bin", include_bytes!("../stored/model-2.bin"));
    let plan =
        project.plan("--strict --variant linux GITHUB_ACTIONS=true GITHUB_RUN_ID=5 GITHUB_RUN_ATTEMPT=2");
    assert_eq!((&plan["rule"], reason_of(&plan, "tests/test_oak.py")), (&"recall".into(), "failing"));
    project.configure(&COMMANDS.replace("tests/*.py", "tests/test_[a-o]*.py"));
    project.job("CI=true --all --variant linux").ok().says("and usually 20");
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
    assert_eq!((model.folded.count(), model.suites["default"].state.tests().len()), (242, 20));
}

#[test]
fn model_format_3_and_trace_format_1_open_whole() {
    let model = Model::from_bytes(include_bytes!("../stored/model-3.bin")).unwrap();
    let suite = &model.suites["default"];
    assert!(suite.own_graphs.dependencies && suite.own_graphs.coverage && suite.change_risk.is_some());
    assert_eq!((model.folded.count(), suite.passes.of(None).count()), (25, 13));

    let trace = Trace::from_bytes(include_bytes!("../stored/trace-1.bin")).unwrap();
    let edited = b"def price(member):\n    if member:\n        return 0\n    return 2\n";
    assert_eq!(trace.touch("shop.py", Some(edited)), Touch::Tests([1].into()));
    assert_eq!(trace.tests[1], "test_shop.py::test_member");
}
