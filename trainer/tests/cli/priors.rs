//! Pretraining, and never scoring a history with a prior that saw it.

use std::fs;

use shortlist_trainer::simulator::Simulator;

use crate::support::{Sandbox, shared};
use crate::{simulated, write_tables};

fn with_prior() -> Sandbox {
    let project = Sandbox::new();
    write_tables(&project, "seen", &simulated(200));
    write_tables(&project, "other", &Simulator::new(8).history(100, "2024-01-01T00:00:00Z".parse().unwrap()));
    let told = project.run("shortlist-trainer pretrain seen other --out ours.prior").ok().stdout;
    assert!(told.contains("seen: 200 runs") && told.contains("other: 100 runs"), "{told}");
    project
}

#[test]
fn an_own_prior_helps_a_young_project() {
    let project = with_prior();
    write_tables(&project, "young", &Simulator::new(9).history(30, "2023-01-01T00:00:00Z".parse().unwrap()));
    let cost = |prior: &str| {
        let printed = project
            .run(&format!("shortlist-trainer evaluate --history young --prior {prior} --format json"))
            .ok()
            .json();
        printed["strategies"]["model"]["cost@90"].as_f64().unwrap()
    };
    assert!(cost("ours.prior") < 0.75 * cost("none"), "{} {}", cost("ours.prior"), cost("none"));
    assert!(
        project
            .run("shortlist-trainer train --history young --prior ours.prior")
            .ok()
            .stdout
            .contains("on a prior from other, seen")
    );
    project
        .run("shortlist-trainer train --history young --prior .shortlist/model.bin")
        .fails_with(&["model.bin", "not a Shortlist prior"]);
}

#[test]
fn a_part_of_a_seen_history_gets_no_prior_under_any_name() {
    let project = with_prior();
    let mut part = simulated(200).split_off(120);
    part.iter_mut().for_each(|record| record.key.run.insert_str(0, "renamed-"));
    write_tables(&project, "copy", &part);
    for command in ["evaluate --history copy --decisions out.csv", "train --history copy"] {
        let refused = project.run(&format!("shortlist-trainer {command} --prior ours.prior")).ok();
        assert!(refused.stderr.contains("as `seen`, so no prior is used"), "{}", refused.stderr);
        assert_eq!(
            refused.stdout,
            project.run(&format!("shortlist-trainer {command} --prior none")).ok().stdout
        );
    }
}

#[test]
#[ignore = "needs the shared data"]
fn shared_histories_are_known_to_the_built_in_prior() {
    let project = Sandbox::new();
    for table in ["runs.parquet", "changes.parquet", "results.parquet"] {
        project.write(&format!("tables/{table}"), fs::read(shared("histories/jade4j").join(table)).unwrap());
    }
    assert!(project.run("shortlist-trainer evaluate --history tables").ok().stderr.contains("as `jade4j`"));
}
