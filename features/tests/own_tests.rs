//! Which tests are the own tests of a changed file.
#![allow(clippy::unwrap_used)]

use shortlist_core::{Change, FileChange, Outcome, Reach, Run, Status, TestResult};
use shortlist_features::{Candidate, FeatureExtractor, State, TestStatus};

fn own_tests<'a>(tests: &[&'a str], files: Vec<FileChange>, reach: Option<Reach>) -> Vec<&'a str> {
    let results = tests.iter().map(|test| TestResult::new(*test, Outcome::Passed)).collect();
    let mut state = State::default();
    state.update(&Run { results, ..Run::default() }).unwrap();
    let next = Run { change: Change::new(files), ..Run::default() };
    let extractor = FeatureExtractor::new(&state, (&next).into()).unwrap();
    let is_own = |name: &&str| {
        let candidate = Candidate { name, file: None, distance: None, reach };
        matches!(extractor.status(state.id(name), candidate), TestStatus::OwnTest(_))
    };
    tests.iter().copied().filter(is_own).collect()
}

fn own_tests_of<'a>(path: &str, tests: &[&'a str]) -> Vec<&'a str> {
    own_tests(tests, vec![FileChange::modified(path)], None)
}

#[test]
fn every_usual_naming_is_known() {
    for (path, tests) in [
        (
            "web/src/main/java/com/shop/Cookie.java",
            &[
                "web/src/test/java/com/shop/CookieTest.java",
                "com.shop.CookieTest",
                "com.shop.TestCookie",
                "com.shop.it.CookieIT",
                "com.shop.CookieIntegrationTest",
                "com.shop.CookieSpec$Parsing",
                "com.shop.CookieTests::parses",
                ":web com.shop.CookieTestCase",
            ][..],
        ),
        ("src/shop/cookie.py", &["tests/test_cookie.py", "tests/test_cookie.py::TestJar::test_add"]),
        ("src/shop/_cookie.py", &["tests.test_cookie.TestJar", "shop/cookie_test.py"]),
        ("src/shop/cookie/__init__.py", &["tests/test_cookie.py", "tests/cookie/test_init.py"]),
        ("net/web/cookie.go", &["net/web/cookie_test.go", "example.org/shop/net/web::TestParse"]),
        ("src/features/cookie.ts", &["src/features/cookie.test.ts", "test/cookie.spec.js"]),
        ("src/Cookie.vue", &["src/__tests__/Cookie.js", "cypress/e2e/cookie.cy.ts"]),
        ("src/cookie.service.ts", &["src/cookie.service.spec.ts", "test/cookie.service.e2e-spec.ts"]),
        ("lib/shop/cookie_jar.rb", &["spec/shop/cookie_jar_spec.rb", "Shop::CookieJarTest"]),
        ("Shop/Cookie.cs", &["Shop.Tests/CookieTests.cs", "Shop.Tests.CookieTests.Parses"]),
        ("src/Cookie.php", &["Shop\\Tests\\CookieTest"]),
        ("net/cookie.h", &["net/cookie_unittest.cc", "net/cookie_test", "CookieTest.Parses"]),
        ("src/cookie.rs", &["tests/cookie.rs", "shop::cookie_test::parses"]),
    ] {
        assert_eq!(own_tests_of(path, tests), tests, "{path}");
    }
}

#[test]
fn a_similar_name_is_not_enough() {
    let tests =
        ["com.shop.CookieJarTest", "com.cookie.JarTest", "tests/cookie/test_jar.py", "x.org/a/b/c::TestD"];
    assert!(own_tests_of("src/Cookie.java", &tests).is_empty());
    assert!(own_tests_of("docs/jar.md", &tests).is_empty());
    assert!(own_tests_of("a/d/e.go", &tests).is_empty());
}

#[test]
fn renamed_and_deleted_files_have_own_tests() {
    let old_path = Some("src/cookie.py".to_owned());
    let renamed = FileChange { status: Status::Renamed, old_path, ..FileChange::modified("src/biscuit.py") };
    let deleted = FileChange { status: Status::Deleted, ..FileChange::modified("src/jar.py") };
    let tests = ["test_cookie.py", "test_biscuit.py", "test_jar.py", "test_lid.py"];
    assert_eq!(own_tests(&tests, vec![renamed, deleted], None), tests[..3]);
}

#[test]
fn coverage_rules_an_own_test_out() {
    let change = vec![FileChange::modified("cookie.py")];
    assert!(own_tests(&["test_cookie.py"], change, Some(Reach::NotCovered)).is_empty());
}

#[test]
fn of_namesakes_the_nearest_are_taken() {
    let tests = [
        "tests/unit/cart/test_utils.py",
        "tests/integration/cart/test_utils.py",
        "tests/cart/tax/test_utils.py",
        "tests/test_utils.py",
        "plugins/shop/tests/test_utils.py",
    ];
    assert_eq!(own_tests_of("src/cart/utils.py", &tests), tests[..2]);
    assert_eq!(own_tests_of("src/shop/cart/tax/utils.py", &tests), tests[2..3]);
    assert_eq!(own_tests_of("src/shop/utils.py", &tests), tests[3..]);
}

#[test]
fn thousands_of_namesakes_each_have_their_own_test() {
    let names: Vec<String> = (0..4_000).map(|number| format!("packages/p{number}/index.test.ts")).collect();
    let tests: Vec<&str> = names.iter().map(String::as_str).collect();
    let changed =
        (2_000..6_000).map(|number| FileChange::modified(format!("packages/p{number}/src/index.ts")));
    assert_eq!(own_tests(&tests, changed.collect(), None), tests[2_000..]);
}
