//! The test kit finds the programs from a package that has none. `src/programs.rs` names this test to cargo.

use shortlist_testkit::Sandbox;

#[test]
fn a_program_of_another_package_is_built_and_runs() {
    let output = Sandbox::new().run("shortlist --version").ok();
    assert_eq!(output.stdout.trim(), format!("shortlist {}", env!("CARGO_PKG_VERSION")));
}
