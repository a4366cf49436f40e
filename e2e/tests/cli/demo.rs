//! `demo` leaves a project in which its own advice works.

use shortlist_testkit::{Sandbox, names};

#[test]
fn the_demo_says_it_is_simulated_and_leaves_a_project_to_select_on() {
    let project = Sandbox::new();
    let told = project.run("GITHUB_EVENT_NAME=schedule shortlist-trainer demo").ok().stdout;
    assert!(told.contains("simulated") && told.contains("subset: run"), "{told}");
    let command = told.lines().map(str::trim).rfind(|line| line.starts_with("shortlist select")).unwrap();
    let plan = project.run_in("shortlist-demo", &format!("{command} --format json --strict")).ok().json();
    assert_eq!(plan["verdict"], "subset");
    assert!(names(&plan["selected"]).contains(&"tests/search/test_model.py"));
}

#[test]
fn the_demo_overwrites_no_one_elses_files() {
    let project = Sandbox::new();
    project.write("mine/shortlist.toml", "recall = 0.9");
    project.run("shortlist-trainer demo --out mine").fails_with(&["mine", "--out"]);
    assert_eq!(project.read("mine/shortlist.toml"), "recall = 0.9");
}
