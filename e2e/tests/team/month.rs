//! A month of a simulated team, with the commands of `recipes/`.

use jiff::SignedDuration;
use shortlist_testkit::{names, reason_of};

use crate::forge::{Forge, MODULES};

const TEAM: &str = "team/shop";

/// Sixty pull requests, of which every second broke its module's test, and `quiet` older builds whose commits are lost.
fn backfill(forge: &Forge, quiet: usize) {
    let mut manifest = "reports,commit,branch,time\n".to_owned();
    for build in 0..quiet + 60 {
        let module = MODULES[build * 5 / 2 % MODULES.len()];
        let is_broken = build >= quiet && build % 2 == 0;
        let commit = if build < quiet {
            format!("{build:a>40}")
        } else {
            forge.edit(10_000 + build, module, "edited")
        };
        let case = |test: &&str| {
            format!(
                "<testcase name='it' file='tests/test_{test}.py' time='2'>{}</testcase>",
                if is_broken && *test == module { "<failure/>" } else { "" }
            )
        };
        std::fs::write(forge.path(&format!("{build}.xml")), MODULES.iter().map(case).collect::<String>())
            .unwrap();
        let time = forge.now.get() - SignedDuration::from_hours((quiet + 60 - build) as i64);
        manifest += &format!("{build}.xml,{commit},pr/{},{time}\n", 10_000 + build);
    }
    std::fs::write(forge.path("builds.csv"), manifest).unwrap();
    let found = format!("{} runs", quiet + 60);
    forge
        .as_developer("shortlist backfill ../builds.csv; shortlist push --strict")
        .ok()
        .says(&found)
        .says("30 broken runs");
}

fn a_red_job_is_run_again(forge: &Forge, number: usize) {
    forge.edit(number, "owl", "edited");
    let first = forge.pull_request(number, TEAM).with("FLAKE", "tests/test_owl.py");
    first.test().0.exits(1);
    let again = |attempt: &str| {
        forge
            .pull_request(number, TEAM)
            .with(
                "GITHUB_RUN_ID",
                &first.variables.iter().find(|(name, _)| name == "GITHUB_RUN_ID").unwrap().1,
            )
            .with("GITHUB_RUN_ATTEMPT", attempt)
            .test()
    };
    let (output, plan) = again("2");
    assert_eq!(
        (output.code, &plan["verdict"], reason_of(&plan, "tests/test_owl.py")),
        (0, &"subset".into(), "failing")
    );
    assert_eq!(again("4").1["rule"], "missing_attempt");
}

fn a_fork_counts_only_for_itself(forge: &Forge, number: usize) {
    forge.edit(number, "pig", "broken");
    // It can read the store, and cannot write to it.
    let job = forge.pull_request(number, "stranger/shop");
    job.sh("shortlist pull --strict; shortlist run --offline --at NOW").exits(1);
    let artifact =
        format!("mkdir ../fork; cp -r {}/.shortlist/forks/pr-{number}/records ../fork", job.folder.display());
    forge
        .on_main("workflow_run")
        .sh(&format!("{artifact}; shortlist push --strict --fork {number} --history ../fork"))
        .ok()
        .says("1 new record");
    job.sh("shortlist push --model").fails_with(&["only the nightly job"]);

    let reason = |number: usize, from: &str| {
        let plan =
            forge.pull_request(number, from).sh("shortlist run --at NOW --dry-run --format json").ok().json();
        reason_of(&plan, "tests/test_pig.py").to_owned()
    };
    forge.edit(number + 1, "ant", "edited");
    assert_eq!(reason(number, "stranger/shop"), "failing");
    assert!(!reason(number + 1, TEAM).starts_with("failing"));
}

/// Whether jobs can reach the store.
enum Store {
    Reachable,
    Unreachable,
}

/// `set_store` starts or ends an outage of the store.
fn play(forge: &Forge, quiet: usize, set_store: &dyn Fn(Store)) {
    backfill(forge, quiet);
    let mut records = quiet + 60;
    let mut subsets = 0;
    let mut caught = 0;
    for day in 0..30 {
        forge.on_main("schedule").test().0.ok().says("run     full");
        records += 1;
        if day % 6 == 0 {
            forge.on_main("schedule").train().ok().says(&format!("{records} runs"));
        }

        let number = day + 1;
        let module = MODULES[day * 7 % MODULES.len()];
        if day % 3 == 0 {
            forge.edit(number, module, "broken");
            let (output, plan) = forge.pull_request(number, TEAM).test();
            let is_caught = names(&plan["selected"]).contains(&format!("tests/test_{module}.py").as_str());
            output.exits(i32::from(is_caught));
            caught += usize::from(is_caught);
            records += 1;
        }
        forge.edit(number, module, "edited");
        let (output, plan) = forge.pull_request(number, TEAM).test();
        assert_eq!(
            (output.code, &plan["rule"], plan["change"].as_array().unwrap().len()),
            (0, &"recall".into(), 1),
            "{}",
            output.stderr
        );
        subsets += usize::from(plan["verdict"] == "subset");
        let queued = forge.merge_queue(number);
        assert_eq!(queued.test().1["rule"], "merge_queue");
        assert_eq!(
            queued.records().iter().max_by_key(|record| record.time).unwrap().change.paths(),
            [format!("src/{module}.py")]
        );
        forge.land(number);
        records += 2;

        match day {
            8 => {
                a_red_job_is_run_again(forge, 100);
                records += 3;
            }
            13 => a_fork_counts_only_for_itself(forge, 200),
            20 => {
                forge.edit(300, "ant", "edited");
                let job = forge.pull_request(300, TEAM);
                let nightly = forge.on_main("schedule");
                set_store(Store::Unreachable);
                let output = job.sh("shortlist run --at NOW --timeout 2s");
                nightly.sh("shortlist pull --all --timeout 2s").fails_with(&["cannot reach the store"]);
                set_store(Store::Reachable);
                output.ok().says("all: run everything").says("::warning").says("NOT sent");
                job.sh("shortlist push --strict").ok().says("1 new record");
                records += 1;
            }
            _ => {}
        }
        forge.wait(18);
    }
    assert!(subsets >= 25 && caught >= 8, "{subsets} subsets of 30, {caught} faults caught of 10");
    let nightly = forge.on_main("schedule");
    nightly.train().ok().says(&format!("{records} runs")).says("that the store no longer needs");
    let fresh = forge.on_main("schedule");
    fresh.sh("shortlist pull --all; shortlist misses; test -s .shortlist/model.previous.bin").ok();
    assert!(fresh.records().len() < 50, "{} of {records} records are not compacted", fresh.records().len());
    fresh.sh("shortlist-trainer evaluate --strategy recent").ok().says(&format!("of {records} runs"));
    // The developer's clone still has the backfilled records, which the store has compacted.
    forge.as_developer("shortlist push --strict").ok().says("0 new records");
    nightly
        .sh("rm .shortlist/records/archive/2025-02-*; shortlist-trainer train --at NOW")
        .fails_with(&["has shrunk"]);
    nightly
        .sh("shortlist-trainer train --at NOW --allow-shrink; shortlist push --model")
        .fails_with(&["has shrunk"]);
    forge.on_main("push").sh("shortlist pull --strict").ok().says("the model and 0 new records");
}

#[test]
#[ignore = "needs git"]
fn with_the_store_in_git() {
    let forge = Forge::new(&[("SHORTLIST_STORE", "git")]);
    let origin = forge.path("origin");
    let moved = forge.path("moved");
    play(&forge, 10, &|store| match store {
        Store::Unreachable => std::fs::rename(&origin, &moved).unwrap(),
        Store::Reachable => std::fs::rename(&moved, &origin).unwrap(),
    });
    // Only the fork's record, which no model knows, has stayed out of the archive.
    assert_eq!(forge.sh("origin", "git for-each-ref refs/shortlist").ok().stdout.lines().count(), 3);
}

#[test]
#[ignore = "needs the S3 server"]
fn with_the_store_in_s3() {
    let server = crate::s3_server::S3Server::start();
    // A listing comes in pages of 1,000.
    play(&server.forge(), 1_000, &|store| match store {
        Store::Unreachable => server.signal("STOP"),
        Store::Reachable => server.signal("CONT"),
    });
}
