//! `report`: its data, and its page in Chromium.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use shortlist_core::{Outcome, PlanRecord, Record, SkippedTest, Verdict};

use crate::support::{Output, Sandbox, installed};
use crate::{add_records, simulated};

const HOSTILE: &str = "</script><img src=x>";
const CONFIG: &str = "recall = 0.8\nfull_run_every = '7d'\nfull_run_every_runs = 6\nfull_run_share = 0\n";

/// Ends with a change that skips the first test, on the last of February, and a nightly run in which that fails.
fn history() -> Vec<Record> {
    let mut records = simulated(130);
    for record in &mut records {
        record.results[0].test = HOSTILE.into();
        record.results[0].seconds = Some(600.0);
        record.branch = record.branch.take().map(|branch| branch + HOSTILE);
    }
    let plan = |verdict, rule: &str, skipped| {
        let rule = rule.parse().unwrap();
        let reason = format!("{HOSTILE} changed");
        Some(PlanRecord { verdict, rule, reason, cutoff: None, skipped, observation: None })
    };
    let [.., change, nightly] = &mut records[..] else { unreachable!() };
    change.incompleteness.missing = vec![change.results.remove(0).test];
    change.plan = plan(Verdict::Subset, "recall", vec![SkippedTest::new(HOSTILE, 0.001)]);
    nightly.results[0].outcome = Outcome::Failed;
    (nightly.protected, nightly.plan) = (true, plan(Verdict::All, "schedule", Vec::new()));
    (nightly.branch, nightly.change) = (Some("main".to_owned()), Default::default());
    records
}

fn project_with(records: &[Record]) -> Sandbox {
    let project = Sandbox::new();
    add_records(&project, records);
    project.write("shortlist.toml", CONFIG);
    project
}

fn project() -> (Sandbox, Vec<Record>) {
    let records = history();
    (project_with(&records), records)
}

fn evaluate(project: &Sandbox, recall: &Value, flags: &str) -> Value {
    let output = project.run(&format!("shortlist-trainer evaluate --recall {recall} --format json {flags}"));
    let mut figures = output.ok().json()["strategies"].as_object().unwrap().values().next().unwrap().clone();
    figures.as_object_mut().unwrap().remove("hiding");
    figures
}

#[test]
fn each_setting_is_what_evaluate_gives_and_the_prices_choose_among_them() {
    let (project, _) = project();
    let report = |flags: &str| {
        project.run(&format!("shortlist-trainer report --strategy path --format json {flags}")).ok().json()
    };
    let data = report("--minute-cost 1 --escape-cost 0");
    for setting in data["settings"].as_array().unwrap() {
        let closed = "--strategy path --closed-loop --as-configured";
        assert_eq!(setting["closed_loop"], evaluate(&project, &setting["asked"], closed));
        assert_eq!(setting["open_loop"], evaluate(&project, &setting["asked"], "--strategy path"));
        assert_eq!(
            setting["supported"],
            setting["broken_runs_needed"].as_u64() <= data["broken_runs"].as_u64()
        );
    }
    assert_eq!(data["pace"]["periodic_share"], 15.0 / 91.0);
    let saved = |setting: &&Value| (setting["time_saved"].as_f64().unwrap() * 1e9) as u64;
    let cheapest = data["settings"].as_array().unwrap().iter().max_by_key(saved).unwrap();
    assert_eq!(data["recommendation"]["recall"], cheapest["asked"]);
    assert_eq!(report("--minute-cost 1 --escape-cost 1e9")["recommendation"]["recall"], Value::Null);
    project.run("shortlist-trainer report --minute-cost 1").is_usage_error(&["--escape-cost"]);
    project.run("shortlist-trainer report --since 2025-03-02 --until 2025-03-01").fails_with(&["later than"]);
}

#[test]
fn production_and_the_efficiency_index() {
    let (project, records) = project();
    let tests = records[129].results.iter().enumerate();
    let rows: String = tests.map(|(index, result)| format!("{};line {}\n", result.test, index % 4)).collect();
    project.write("coverage.csv", format!("Coverage\n\nTest;Element\n{rows}"));
    let flags = "--strategy recent --since 2025-02-28T21:00:00Z --until 2025-03-01 --coverage coverage.csv --weights 1,0,0,1";
    let data = project.run(&format!("shortlist-trainer report --format json {flags}")).ok().json();

    let real = &data["production"];
    let seconds: f32 =
        records[128..].iter().flat_map(|record| &record.results).map(|own| own.seconds.unwrap()).sum();
    assert!((real["minutes_run"].as_f64().unwrap() - f64::from(seconds) / 60.0).abs() < 1e-3);
    assert_eq!(
        json!([real["runs"], real["minutes_skipped"], real["full_runs"][0]["rule"]]),
        json!([2, 10.0, "schedule"])
    );
    assert_eq!(
        [&real["escapes"][0]["test"], &real["escapes"][0]["suspects"][0]["run"]],
        [HOSTILE, "run-128"]
    );

    let [full, _, _, minimised] = &data["efficiency"].as_array().unwrap()[..] else { unreachable!() };
    assert_eq!(json!([full["index"], minimised["coverage"]]), json!([2.0, 1.0]));
    assert!(minimised["resources"].as_f64() < Some(0.1) && minimised["defects"].as_f64() < Some(0.5));
    project.write("coverage.csv", "test,element\nother,1\n");
    project
        .run("shortlist-trainer report --coverage coverage.csv")
        .fails_with(&["coverage.csv", "under half"]);
}

#[test]
#[ignore = "needs Chromium and Playwright"]
fn in_chromium_the_slider_shows_evaluates_figures_and_names_stay_text() {
    // The replay runs the night in full, so the slow first test must fail on a change to be among its misses.
    let mut records = history();
    records.iter_mut().find(|record| record.key.run == "run-83").unwrap().results[0].outcome =
        Outcome::Failed;
    let project = project_with(&records);
    let data =
        project.run("shortlist-trainer report --minute-cost 1 --escape-cost 40 --format json").ok().json();
    let tiny = Sandbox::new();
    add_records(&tiny, &simulated(1));
    tiny.run("shortlist-trainer report").ok();
    let browse = |project: &Sandbox| {
        let trainer = Path::new(env!("CARGO_MANIFEST_DIR"));
        let mut node = Command::new("node");
        node.arg(trainer.join("tests/cli/browse.cjs")).arg(project.path("shortlist-report.html"));
        Output::from(node.env("NODE_PATH", installed("runners/node_modules")).output().unwrap()).ok().json()
    };
    let seen = browse(&project);
    for seen in [&seen, &browse(&tiny)] {
        assert_eq!(
            json!([seen["requests"], seen["errors"], seen["images"], seen["overflows"]]),
            json!([[], [], 0, false])
        );
        assert!(
            !["NaN", "undefined", "null"].iter().any(|word| seen["text"].as_str().unwrap().contains(word)),
            "{seen}"
        );
    }
    let text = seen["text"].as_str().unwrap();
    assert!(
        text.contains(&format!("{HOSTILE} is still failing")) && text.contains(&format!("{HOSTILE} ranked")),
        "{text}"
    );
    assert!(
        text.contains(&format!("recall = {} costs the least", data["recommendation"]["recall"])),
        "{text}"
    );

    let stops = seen["stops"].as_array().unwrap();
    for (place, recall, is_grey) in [(0, 0.5, false), (7, 0.95, false), (11, 0.995, true)] {
        let figures = evaluate(&project, &recall.into(), "--closed-loop --as-configured");
        let shares = [1.0 - figures["cost"].as_f64().unwrap(), figures["recall"]["value"].as_f64().unwrap()];
        let tiles = shares.map(|share| format!("{:.1}%", 100.0 * share));
        assert_eq!(
            stops[place],
            json!({ "line": format!("recall = {recall}"), "tiles": tiles, "grey": is_grey })
        );
    }
    assert_ne!(stops[0]["tiles"], stops[7]["tiles"]);
}
