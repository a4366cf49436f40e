//! A killed job, in shallow clones of a pull request's merges, with the stores that need a server or git.

use crate::forge::{Forge, Job};

const TEAM: &str = "team/shop";
/// Ends `shortlist run` as soon as its runner starts.
const KILLED: &str = "sed -i 's/^status=0/kill -KILL $PPID; exit/' shortlist.toml; shortlist run --at NOW";

fn rule(job: &Job<'_>) -> String {
    job.test().1["rule"].as_str().unwrap().to_owned()
}

fn a_killed_job_is_remembered_until_newer_code_runs_in_full(forge: &Forge) {
    let night = || forge.on_main("schedule").train().ok();
    forge.on_main("push").test().0.ok();
    night();
    forge.edit(1, "ant", "first");
    let older = forge.pull_request(1, TEAM);
    forge.edit(1, "ant", "second");
    let run_of_older = older.variables.iter().find(|(name, _)| name == "GITHUB_RUN_ID").unwrap().1.clone();
    assert_ne!(forge.pull_request(1, TEAM).sh(KILLED).code, 0);
    night();

    // Its run gets the higher number, so that only its commit shows it to be older.
    assert_eq!(rule(&older.with("GITHUB_RUN_ID", &format!("{run_of_older}00"))), "lost_job");
    forge.edit(1, "ant", "third");
    assert_eq!(rule(&forge.pull_request(1, TEAM)), "lost_job");
    assert_eq!(rule(&forge.pull_request(1, TEAM)), "uncalibrated");

    night();
    let copies = forge.pull_request(1, TEAM).sh("shortlist pull --strict; ls .shortlist").ok();
    assert!(!copies.stdout.contains("marks"), "{}", copies.stdout);
}

#[test]
#[ignore = "needs git"]
fn in_git() {
    a_killed_job_is_remembered_until_newer_code_runs_in_full(&Forge::new(&[("SHORTLIST_STORE", "git")]));
}

#[test]
#[ignore = "needs the S3 server"]
fn in_s3() {
    let server = crate::s3_server::S3Server::start();
    a_killed_job_is_remembered_until_newer_code_runs_in_full(&server.forge());
}
