//! The model with Shortlist's own graphs, and the risk of a whole change.

use shortlist_core::{ComputedSignals, Reach, Record};

use crate::support::Sandbox;
use crate::{add_records, simulated};

/// From `first` on, coverage points at each failure, and at every seventh test.
fn with_coverage(first: usize) -> Sandbox {
    let project = Sandbox::new();
    let mut records = simulated(160);
    for (step, record) in records.iter_mut().enumerate().skip(first) {
        record.signals = ComputedSignals { dependencies: false, coverage: true };
        for (index, result) in record.results.iter_mut().enumerate() {
            result.reach = Some(if result.failed() || (index + step) % 7 == 0 {
                Reach::Covers
            } else {
                Reach::NotCovered
            });
        }
    }
    add_records(&project, &records);
    project.write("shortlist.toml", "recall = 0.8\nfull_run_share = 0");
    project.write("changed.txt", "shop/cart/api.py");
    project
}

fn select(project: &Sandbox, flags: &str) -> serde_json::Value {
    let select = "shortlist select --branch a --changed changed.txt --at 2025-03-01 --format json";
    project.run(&format!("{select} {flags}")).ok().json()
}

#[test]
fn coverage_lowers_the_cost_and_a_model_that_has_it_needs_it() {
    let project = with_coverage(0);
    let figures = |flags: &str| {
        project.run(&format!("shortlist-trainer evaluate --format json {flags}")).ok().json()["strategies"]
            .take()
    };
    let with = figures("--strategy model,affected");
    let without = figures("--ignore-distances");
    assert!(
        with["model"]["cost@95"].as_f64().unwrap() < 0.5 * without["model"]["cost@95"].as_f64().unwrap(),
        "{with} {without}"
    );
    assert!(with["affected"]["recall"]["value"] == 1.0 && with["affected"]["cost"].as_f64() < Some(0.2));
    project.run("shortlist-trainer train").ok().says("they use coverage");
    assert_eq!(
        [&select(&project, "")["rule"], &select(&project, "--budget 10%")["rule"]],
        ["missing_graph", "budget"]
    );
}

#[test]
fn a_graph_that_most_broken_runs_lack_is_not_used_yet() {
    let project = with_coverage(140);
    let model = |flags: &str| {
        project.run(&format!("shortlist-trainer train --replace {flags}")).ok();
        select(&project, "")
    };
    let plan = model("");
    assert_eq!(plan["rule"], "recall");
    // The cutoffs may differ a little, since coverage decides which own tests are forced to run.
    let without = model("--ignore-distances");
    assert!(plan["skipped"].as_array().is_some_and(|skipped| !skipped.is_empty()));
    assert_eq!([&plan["skipped"], &plan["risk"]], [&without["skipped"], &without["risk"]]);
}

#[test]
fn a_plan_gives_the_chance_that_the_change_breaks_anything() {
    let (project, records): (_, Vec<Record>) = (Sandbox::new(), simulated(600));
    add_records(&project, &records);
    let summary = project.run("shortlist-trainer train --prior none --format json").ok().json();
    let figure = |name: &str| summary["suites"]["default"]["change_risk"][name].as_f64().unwrap();
    let standard_error = (figure("observed") / figure("runs")).sqrt();
    assert!(
        (figure("predicted") - figure("observed")).abs() < 3.0 * standard_error && figure("auc") > 0.55,
        "{summary}"
    );
    let [source, docs] = ["shop/search/api.py\nshop/search/model.py", "docs/search.md"].map(|paths| {
        project.write("changed.txt", paths);
        select(&project, "")["risk"].as_f64().unwrap()
    });
    assert!(docs < source && source < 0.5, "{docs} {source}");
}
