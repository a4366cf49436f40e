//! The text of each format. `e2e/tests/runners` gives them to the real tools.

use crate::trained::Trained;

#[track_caller]
fn check(format: &str, selected: &[&str], skipped: &[&str], expected: &str) {
    let project = Trained::new();
    let mut plan = project.plan("");
    for (list, tests, reason) in [("selected", selected, "new"), ("skipped", skipped, "below_cutoff")] {
        plan[list] = tests
            .iter()
            .map(|test| serde_json::json!({ "test": test, "score": 1, "reason": reason }))
            .collect();
    }
    project.write("plan.json", plan.to_string());
    assert_eq!(
        project.run(&format!("shortlist select --from-plan plan.json --format {format}")).ok().stdout,
        expected
    );
}

#[test]
fn an_exclusion_never_reaches_past_its_test() {
    let classes = ["a.ATest", "m/src/test/java/b/BTest.java", "elsewhere/CTest.java", "a.*"];
    check("surefire", &[], &classes, "**/*$*\n%regex[a/ATest\\.class]\n%regex[b/BTest\\.class]\n");
    check("gtest", &[], &["A", "P/B", "C.one", "D*", "E:F"], "--gtest_filter=-A.*:P/B.*:C.one\n");
    check("gtest", &["A"], &[], "--gtest_filter=-\n");
}

#[test]
fn a_name_stays_text() {
    check("rspec", &["a_spec.rb", "-$(b) 'é'_spec.rb"], &[], "a_spec.rb\n./-\\$\\(b\\)\\ \\'é\\'_spec.rb\n");
    check("bazel", &["//a:b", "//c:d#e"], &["//f:g"], "//a:b\n//c:all\n");
}
