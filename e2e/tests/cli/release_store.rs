//! A store that release 0.4.0 wrote still gives the plans that the release printed.
//!
//! `../stored/generate.py` says what the store holds. Where a test here fails, change the code and not those files.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use shortlist_testkit::{Sandbox, names};
use walkdir::WalkDir;

/// The time at which the release made its plans.
const NOW: &str = "2025-03-04T06:00:00Z";
/// The store holds 72 runs in its archive, and 4 in records of their own.
const STORED_RUNS: u64 = 76;
/// How far a number in a plan may be from the release's.
const TOLERANCE: f64 = 1e-9;

fn stored(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored").join(path)
}

fn stored_json(path: &str) -> Value {
    serde_json::from_slice(&fs::read(stored(path)).unwrap()).unwrap()
}

/// A new checkout of the project that the store is for, on the branch `topic`.
struct Checkout {
    sandbox: Sandbox,
    base: String,
    head: String,
}

impl Checkout {
    /// Has the release's prior and a copy of its store, but has pulled nothing.
    fn new() -> Self {
        let sandbox = Sandbox::new();
        let project = stored_json("project.json");
        let commit = |branch: &str| {
            let files = project[branch].as_object().unwrap();
            let files: Vec<(&str, &str)> =
                files.iter().map(|(path, content)| (path.as_str(), content.as_str().unwrap())).collect();
            sandbox.switch(branch);
            sandbox.commit(branch, &files)
        };
        let base = commit("main");
        let head = commit("topic");
        for entry in WalkDir::new(stored("store")) {
            let path = entry.unwrap().into_path();
            if path.is_file() {
                let name = path.strip_prefix(stored("")).unwrap();
                sandbox.write(&format!(".git/{}", name.display()), fs::read(&path).unwrap());
            }
        }
        sandbox.write("ours.prior", fs::read(stored("ours.prior")).unwrap());
        Self { sandbox, base, head }
    }

    fn pulled(flags: &str) -> Self {
        let checkout = Self::new();
        checkout.sandbox.run(&format!("shortlist pull --store .git/store --strict --at {NOW} {flags}")).ok();
        checkout
    }

    /// The plan that the release printed, with this checkout's commit ids.
    fn released_plan(&self, case: &str) -> Value {
        let mut plan = stored_json(&format!("plans/{case}.json"));
        plan["commit"] = self.head.as_str().into();
        plan["base"] = self.base.as_str().into();
        plan
    }

    /// The release set its cutoff in another way, so only the cutoff's size is the same. It had no default stages.
    #[track_caller]
    fn assert_model_selects_as_released(&self) {
        let command =
            format!("{} --strategy model", stored_json("commands.json")["recall"].as_str().unwrap());
        let plan = self.sandbox.run(&command).ok().json();
        let mut released = self.released_plan("recall");
        let ratio = plan["cutoff"].as_f64().unwrap() / released["cutoff"].as_f64().unwrap();
        assert!((0.2..2.0).contains(&ratio), "{ratio}");
        for key in ["reason", "cutoff", "promises"] {
            released.as_object_mut().unwrap().remove(key);
        }
        assert_contains(&plan, &released, "recall");
    }

    #[track_caller]
    fn assert_plans_as_released(&self, case: &str) {
        let plan = self.sandbox.run(stored_json("commands.json")[case].as_str().unwrap()).ok().json();
        let mut released = self.released_plan(case);
        // This is prose, which may improve.
        released.as_object_mut().unwrap().remove("reason");
        assert_contains(&plan, &released, case);
    }
}

/// Asserts that two values are equal, except that the objects in `today` may have more keys.
#[track_caller]
fn assert_contains(today: &Value, released: &Value, place: &str) {
    match (today, released) {
        (Value::Object(today), Value::Object(released)) => {
            for (key, released) in released {
                let Some(today) = today.get(key) else { panic!("{place} has lost `{key}`") };
                assert_contains(today, released, &format!("{place}.{key}"));
            }
        }
        (Value::Array(today), Value::Array(released)) => {
            assert_eq!(today.len(), released.len(), "{place} is {today:?}, and was {released:?}");
            for (index, (today, released)) in today.iter().zip(released).enumerate() {
                assert_contains(today, released, &format!("{place}[{index}]"));
            }
        }
        (Value::Number(today), Value::Number(released)) if today.is_f64() && released.is_f64() => {
            let difference = today.as_f64().unwrap() - released.as_f64().unwrap();
            assert!(difference.abs() <= TOLERANCE, "{place} is {today}, and was {released}");
        }
        _ => assert_eq!(today, released, "{place}"),
    }
}

#[test]
fn a_recall_target_gives_the_same_plan() {
    Checkout::pulled("").assert_model_selects_as_released();
}

#[test]
fn a_budget_gives_the_same_plan() {
    Checkout::pulled("").assert_plans_as_released("budget");
}

#[test]
fn the_coverage_reaches_the_same_tests() {
    Checkout::pulled("").assert_plans_as_released("affected");
}

#[test]
fn a_variant_gets_the_same_plan() {
    Checkout::pulled("").assert_plans_as_released("variant");
}

#[test]
fn a_shard_gets_the_same_tests() {
    Checkout::pulled("").assert_plans_as_released("shard");
}

#[test]
fn the_releases_plan_is_followed_in_the_same_way() {
    let checkout = Checkout::pulled("");
    checkout.sandbox.write("plan.json", checkout.released_plan("budget").to_string());
    checkout.assert_plans_as_released("from_plan");
}

#[test]
fn the_prior_ranks_the_same_without_a_model() {
    Checkout::new().assert_plans_as_released("prior");
}

#[test]
fn the_model_with_its_pending_records_agrees_with_the_refreshed_model() {
    let checkout = Checkout::pulled("--all");
    let pulled = fs::read(checkout.sandbox.path(".shortlist/model.bin")).unwrap();
    assert!(pulled == fs::read(stored("store/model.bin")).unwrap(), "--all takes the unrefreshed model");
    checkout.assert_model_selects_as_released();
}

#[test]
fn record_takes_the_releases_plan() {
    let checkout = Checkout::pulled("");
    let plan = checkout.released_plan("budget");
    let selected: Vec<String> = names(&plan["selected"]).into_iter().map(str::to_owned).collect();
    let sandbox = checkout.sandbox;
    sandbox.write("plan.json", plan.to_string());
    sandbox.report("report.xml", &selected, &[]);
    sandbox.run(&format!("CI=true shortlist record report.xml --plan plan.json --run new --at {NOW}")).ok();

    let record = sandbox.records().into_iter().find(|record| record.key.run == "new").unwrap();
    assert_eq!((record.full, record.results.len()), (false, selected.len()));
    let recorded = serde_json::to_value(record.plan.unwrap()).unwrap();
    assert_eq!([&recorded["verdict"], &recorded["rule"]], ["subset", "budget"]);
    assert_eq!(recorded["skipped"].as_array().unwrap().len(), names(&plan["skipped"]).len());
}

#[test]
fn the_trainer_reads_the_whole_store() {
    let sandbox = Checkout::pulled("--all").sandbox;
    assert_eq!(sandbox.run("shortlist-trainer evaluate --format json").ok().json()["runs"], STORED_RUNS);
    let trained = sandbox.run(&format!("shortlist-trainer train --format json --at {NOW}")).ok().json();
    let suite = &trained["suites"]["default"];
    assert_eq!(suite["runs"], STORED_RUNS);
    // Only a trainer that has read the stored model can compare its new trees with that model's.
    assert!(suite["comparison"]["current_cost"].is_number(), "{suite}");
}
