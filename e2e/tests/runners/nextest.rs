//! `run` with cargo-nextest.

use crate::project::{Project, file};
use crate::story::Story;

const MANIFEST: &str =
    "[package]\nname = 'shop'\nedition = '2024'\n[lib]\ndoctest = false\n[profile.dev]\ndebug = false\n";

fn project(library: &str, config: &str) -> Project {
    Project::new(&[
        file("Cargo.toml", MANIFEST),
        file("src/lib.rs", library),
        file(".config/nextest.toml", format!("{config}\n")),
    ])
}

#[test]
#[ignore = "needs the runners"]
fn from_the_first_run_to_a_subset() {
    // A harness of its own may give a test any name.
    let harness = r#"fn main() {
        if std::env::args().any(|word| word == "--list") && !std::env::args().any(|word| word == "--ignored") {
            println!("a [b] 'c' \"d\" (e), f/g\\h: test");
        }
    }"#;
    let story = Story {
        job: "shortlist run OPTIONS -- cargo nextest run --no-fail-fast -j2",
        failure_status: 100,
        build_files: vec![
            file("Cargo.toml", format!("{MANIFEST}[[test]]\nname = 'own'\nharness = false\n")),
            file("src/lib.rs", "\n"),
        ],
        source: |module, works| file(format!("src/{module}.rs"), format!("pub const OK: bool = {works};\n")),
        test: |module| {
            let text = format!("include!(\"../src/{module}.rs\");\n#[test]\nfn works() {{ assert!(OK) }}\n");
            (file(format!("tests/{module}.rs"), text), format!("shop::{module}::works"))
        },
        odd_tests: vec![
            (file("tests/own.rs", harness), "shop::own::a [b] 'c' \"d\" (e), f/g\\h"),
            (file("tests/sizes.rs", "mod r#type { #[test] fn größe() {} }"), "shop::sizes::r#type::größe"),
        ],
    };
    story.play(&story.project());
}

#[test]
#[ignore = "needs the runners"]
fn the_repositorys_filter_profile_and_report_stay_in_force() {
    let library = "#[test] fn a() {} #[test] fn ab() {} #[test] fn b() {} #[test] fn c() {} #[test] fn broken() { panic!() }";
    let config = "[profile.default.junit]\npath = 'own.xml'\nreport-name = 'ours'\n[profile.ci]\ndefault-filter = 'not test(broken)'";
    let project = project(library, config);
    let nextest = "cargo nextest run -P ci --status-level pass -E 'not test(=c)'";
    project.sh(&format!("shortlist run --dry-run --plan plan.json -- {nextest}")).ok();
    assert_eq!(project.skip_in_plan("plan.json", 1), ["shop::ab passed", "shop::b passed"]);
    project.sh(&format!("shortlist run --from-plan plan.json -- {nextest}")).ok();
    assert_eq!(project.outcomes(), ["shop::ab passed", "shop::b passed"]);
    assert!(project.read("target/nextest/ci/own.xml").contains("name=\"ours\" tests=\"2\""));
}

#[test]
#[ignore = "needs the runners"]
fn a_failing_test_starts_first_and_a_retry_runs_what_fail_fast_left() {
    let library = r#"#[test] fn a() {} #[test] fn b() {} #[test] fn z() { assert!(std::fs::remove_file("broken").is_err()) }"#;
    let project = project(library, "");
    project.write("shortlist.toml", "keep_order = false");
    project.sh("touch broken; shortlist run -- cargo nextest run -j1 --no-fail-fast").exits(100);
    assert_eq!(project.confirmed_flakes(), ["shop::z"]);
    project.sh("touch broken; shortlist run -- cargo nextest run -j1").exits(100);
    assert_eq!(project.outcomes(), ["shop::z failed"]);
    project.sh("touch broken; shortlist run --retries 1 -- cargo nextest run -j1").ok();
    assert_eq!(project.outcomes(), ["shop::a passed", "shop::b passed", "shop::z flaky"]);
}

#[test]
#[ignore = "needs the runners"]
fn ctrl_c_is_no_failure() {
    let hangs =
        r#"std::fs::write("started", "").unwrap(); std::thread::sleep(std::time::Duration::from_secs(60))"#;
    let project =
        project(&format!("#[test] fn a() {{}} #[test] fn b() {{ {hangs} }} #[test] fn c() {{}}"), "");
    project.write("shortlist.toml", "keep_order = true");
    project
        .interrupt("shortlist run -- cargo nextest run -j1", "kill -INT -- -PID")
        .exits(100)
        .says("the runner was stopped");
    assert_eq!(
        (project.outcomes(), project.last_record().full),
        (vec!["shop::a passed".to_owned(), "shop::b skipped".to_owned()], false)
    );
}

#[test]
#[ignore = "needs the runners"]
fn a_selection_of_50_000_tests_arrives_whole() {
    // nextest starts a process for each test, so the harness is the least that will do.
    let harness = r#"fn main() {
        if std::env::args().any(|word| word == "--list") && !std::env::args().any(|word| word == "--ignored") {
            (0..51_000).for_each(|number| println!("module_{}::with_quite_a_long_name_{number}: test", number % 100));
        }
    }"#;
    let manifest = format!("{MANIFEST}[[test]]\nname = 'many'\nharness = false\n");
    let project = Project::new(&[
        file("Cargo.toml", manifest),
        file("src/lib.rs", "\n"),
        file("tests/many.rs", harness),
    ]);
    let nextest = "env NEXTEST_DOUBLE_SPAWN=0 cargo nextest run --status-level none";
    project.sh(&format!("shortlist run --dry-run --plan plan.json -- {nextest}")).ok();
    let selected = project.skip_in_plan("plan.json", 1_000);
    project
        .sh(&format!("shortlist run --from-plan plan.json -- {nextest}"))
        .ok()
        .says("50000 passed, 1000 skipped");
    assert_eq!(project.outcomes(), selected);
}

#[test]
#[ignore = "needs the runners"]
fn default_keeps_its_meaning_in_a_subset() {
    let library = r#"#[test] fn quick() {} #[test] fn slow_a() {}
        #[test] fn slow_b() { assert_eq!(std::env::var("NEXTEST_TEST_GROUP").unwrap(), "slow") }"#;
    let config = "test-groups.slow.max-threads = 1\n[profile.ci]\ndefault-filter = 'not test(slow)'\n\
                  overrides = [{ filter = 'not default()', test-group = 'slow' }]";
    let project = project(library, config);
    let nextest = "env NEXTEST_PROFILE=ci cargo nextest run --ignore-default-filter -E 'not default()'";
    project.sh(&format!("shortlist run --dry-run --plan plan.json -- {nextest}")).ok();
    project.skip_in_plan("plan.json", 1);
    project.sh(&format!("shortlist run --from-plan plan.json -- {nextest}")).ok();
    assert_eq!(project.outcomes(), ["shop::slow_b passed"]);
}
