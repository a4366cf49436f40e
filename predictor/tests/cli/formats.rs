//! The text of each format. `e2e/tests/runners` gives them to the real tools.

use crate::trained::Trained;

#[track_caller]
fn check(format: &str, selected: &[&str], skipped: &[&str], expected: &str) {
    check_in(&Trained::new(), format, selected, skipped, expected);
}

#[track_caller]
fn check_in(project: &Trained, format: &str, selected: &[&str], skipped: &[&str], expected: &str) {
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
    check("gtest", &["A"], &[], "");
}

#[test]
fn a_name_stays_text() {
    check("rspec", &["a_spec.rb", "-$(b) 'é'_spec.rb"], &[], "a_spec.rb\n./-\\$\\(b\\)\\ \\'é\\'_spec.rb\n");
    check("bazel", &["//a:b", "//c:d#e"], &["//f:g"], "//a:b\n//c:all\n");
}

#[test]
fn nested_classes_are_excluded_only_in_the_modules_that_have_surefires_default() {
    let child_of = |parent: &str| {
        format!("<project><parent><groupId>x</groupId><artifactId>{parent}</artifactId></parent></project>")
    };
    let with_excludes = "<project><groupId>x</groupId><artifactId>base</artifactId><plugin><artifactId>maven-surefire-plugin</artifactId>\
                         <configuration><excludes><exclude/></excludes></configuration></plugin></project>";
    let project = Trained::new();
    project.commit(
        "Add modules",
        &[
            ("base/pom.xml", with_excludes),
            ("heir/pom.xml", &child_of("base")),
            ("heir/src/test/java/HeirTest.java", "class HeirTest {}"),
            ("orphan/pom.xml", &child_of("unknown")),
            ("orphan/src/test/java/OrphanTest.java", "class OrphanTest {}"),
            ("plain/pom.xml", "<project/>"),
            ("plain/src/test/java/PlainTest.java", "class PlainTest {}"),
        ],
    );
    let expected = "%regex[PlainTest\\$.*\\.class]\n%regex[a/ATest\\$.*\\.class]\n%regex[a/ATest\\.class]\n";
    check_in(&project, "surefire", &[], &["a.ATest"], expected);
}

#[test]
fn a_chain_of_commands_starts_even_with_no_test_selected() {
    for (run, status) in [("false && true", 1), ("cd . && false", 0)] {
        let project = Trained::new();
        project.configure(&format!("ignore = ['src/']\n[commands]\nlist = 'ls tests/*.py'\nrun = '{run}'"));
        project.job("CI=true").exits(status).says("none: run nothing");
    }
}
