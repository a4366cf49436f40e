//! Fifty jobs at once.

use std::process::Stdio;

use shortlist_testkit::Output;

use crate::forge::{Forge, command};

const JOBS: usize = 50;

fn nothing_is_lost_or_doubled(forge: &Forge) {
    let jobs: Vec<_> = (0..JOBS).map(|_| forge.on_main("push")).collect();
    let all_at_once = |line: &str| -> Vec<Output> {
        let start = |job: &crate::forge::Job<'_>| {
            command(line, &job.folder, &job.variables)
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap()
        };
        let started: Vec<_> = jobs.iter().map(start).collect();
        started.into_iter().map(|job| job.wait_with_output().unwrap().into()).collect()
    };
    let record = "echo \"<testcase name='t$GITHUB_RUN_ID'/>\" > r.xml; shortlist record r.xml; shortlist push --strict --timeout 5m";
    for job in all_at_once(record) {
        job.ok().says("pushed 1 new record");
    }
    let pulled = || {
        let job = forge.on_main("schedule");
        job.sh("shortlist pull --all").ok();
        job.records()
    };
    let records = pulled();
    assert_eq!(
        records.iter().map(|record| &record.results[0].test).collect::<std::collections::HashSet<_>>().len(),
        JOBS
    );
    // Also from a job that has lost its own copy.
    for job in all_at_once(&format!("rm -r .shortlist; {record}")) {
        job.ok().says("pushed 0 new records");
    }
    assert_eq!(pulled(), records);
}

#[test]
#[ignore = "needs git"]
fn in_a_folder() {
    let store = tempfile::TempDir::new().unwrap();
    nothing_is_lost_or_doubled(&Forge::new(&[("SHORTLIST_STORE", store.path().to_str().unwrap())]));
}

#[test]
#[ignore = "needs git"]
fn in_git() {
    nothing_is_lost_or_doubled(&Forge::new(&[("SHORTLIST_STORE", "git")]));
}

#[test]
#[ignore = "needs the S3 server"]
fn in_s3() {
    let server = crate::s3_server::S3Server::start();
    nothing_is_lost_or_doubled(&server.forge());
}
