//! `export`. `scripts/run_notebooks.sh` reads its Parquet.

use crate::support::Sandbox;
use crate::{simulated, write_tables};

fn column(csv: &str, name: &str) -> Vec<String> {
    let mut rows = csv.lines().map(|line| line.split(',').collect::<Vec<_>>());
    let place = rows.next().unwrap().iter().position(|heading| *heading == name).unwrap();
    rows.map(|row| row[place].to_owned()).collect()
}

#[test]
fn the_tables_hold_the_replays_decisions_and_replace_an_earlier_export() {
    let project = Sandbox::new();
    let mut records = simulated(30);
    for record in &mut records {
        record.results[0].test = "=cmd()".into();
    }
    crate::add_records(&project, &records);
    project.write("shortlist.toml", "recall = 0.5");
    project.write("out/misses.csv", "mine");
    project.run("shortlist-trainer export --out out").ok();
    project
        .run("shortlist-trainer export --out out --format csv")
        .fails_with(&["misses.csv", "no part of an export"]);
    assert!(project.read("out/misses.csv") == "mine" && project.path("out/curves.parquet").exists());
    std::fs::rename(project.path("out/misses.csv"), project.path("out/notes.txt")).unwrap();
    project.run("shortlist-trainer export --out out --format csv").ok();
    let figures =
        project.run("shortlist-trainer evaluate --decisions decisions.csv --format json").ok().json();
    let [features, scores] =
        ["features", "scores"].map(|table| project.read(&format!("out/{table}/part-00000.csv")));
    for name in ["run", "test", "score", "selected"] {
        assert_eq!(column(&scores, name), column(&project.read("decisions.csv"), name));
    }
    assert!(column(&features, "test") == column(&scores, "test") && column(&scores, "test")[0] == "'=cmd()");
    assert!(column(&features, "Files").contains(&"2.0".to_owned()));
    let cost: f64 = column(&project.read("out/curves.csv"), "open_loop_cost")[0].parse().unwrap();
    assert!(cost < 1.0 && cost == figures["strategies"]["model"]["cost"]);
    assert_eq!(project.path("out/features").read_dir().unwrap().count(), 1);
    assert!(project.path("out/notes.txt").exists() && !project.path("out/curves.parquet").exists());

    write_tables(&project, "one", &simulated(1));
    project.run("shortlist-trainer export --history one").ok();
}
