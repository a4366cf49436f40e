//! `refresh` with the stores that need a server or git.

use crate::forge::Forge;

fn jobs_take_the_refreshed_model_until_the_night(forge: &Forge) {
    let record =
        "echo \"<testcase name='t'/>\" > r.xml; shortlist record r.xml --at NOW; shortlist push --strict";
    let pull = || forge.on_main("push").sh("shortlist pull --strict").ok();
    forge.on_main("push").sh(record).ok();
    forge.on_main("schedule").train().ok();
    for _ in 0..2 {
        forge.on_main("push").sh(record).ok();
        forge.wait(1);
        forge.on_main("schedule").sh("shortlist refresh --at NOW").ok().says("added 1 run");
        pull().says("the refreshed model and 0 new records");
    }
    forge.on_main("schedule").train().ok().says("3 runs");
    pull().says("pulled the model and 0 new records");
}

#[test]
#[ignore = "needs git"]
fn in_git() {
    jobs_take_the_refreshed_model_until_the_night(&Forge::new(&[("SHORTLIST_STORE", "git")]));
}

#[test]
#[ignore = "needs the S3 server"]
fn in_s3() {
    let server = crate::s3_server::S3Server::start();
    jobs_take_the_refreshed_model_until_the_night(&server.forge());
}
