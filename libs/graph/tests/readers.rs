//! The readers of build graphs and coverage.
#![allow(clippy::unwrap_used)]

use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use shortlist_graph::Graph;
use shortlist_graph::build::{Checkout, Targets, depfile};
use shortlist_graph::coverage::{AffectedTests, CoverageTrace, PerTestCoverage, SHARED};
use tempfile::NamedTempFile;

fn file(text: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    file
}

fn shared(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/reports").join(path)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_names_come_back_from_a_depfile(names in prop::collection::vec("[a-c$# é./]{0,6}[a-c]", 1..6), ending in "\r?\n") {
        let escaped: Vec<String> = names.iter().map(|name| name.replace(' ', "\\ ").replace('#', "\\#").replace('$', "$$")).collect();
        let text = format!("C:\\out\\a.o: {}{ending}{ending}{}:{ending}", escaped.join(&format!(" \\{ending} ")), escaped[0]);
        let rule = depfile::Rule { targets: vec!["C:\\out\\a.o".to_owned()], prerequisites: names };
        prop_assert_eq!(depfile::parse(&text).unwrap(), [rule]);
    }

    /// Whatever is inserted into a function, a test that ran all of it is selected unless it is only a comment or a space.
    #[test]
    fn no_edit_of_python_goes_unseen(place in 9_usize..60, inserted in "[a-z0-9(),:.*=\\[\\]'\"-]") {
        let old = "def f(a):\n    for b in a:\n        a = [b, (a + 1) * 2]\n    return a\n";
        let mut measured = PerTestCoverage { tests: ["t".to_owned()].into(), ..PerTestCoverage::default() };
        measured.files.insert("m.py".to_owned(), [(1, vec![SHARED]), (2, vec![0]), (3, vec![0]), (4, vec![0])].into());
        let new = format!("{}{inserted}{}", &old[..place], &old[place..]);
        let touch = CoverageTrace::new(measured, |_| Some(old.into())).unwrap().touch("m.py", Some(new.as_bytes()));
        prop_assert!(touch != AffectedTests::Tests([].into()) || new.contains("2,]"), "{}", new);
    }
}

#[test]
fn only_a_line_that_ran_is_an_edge_and_a_fixtures_is_shared() {
    let lcov = file(
        "TN:adds\nSF:a.c\nDA:1,4294967296\nDA:2,0,hash\nend_of_record\nTN:\nSF:a.c\nDA:3,1\nend_of_record\n",
    );
    let lines = PerTestCoverage::read(lcov.path()).unwrap().unwrap().files.remove("a.c").unwrap();
    assert_eq!(lines, [(1, vec![0]), (2, vec![]), (3, vec![SHARED])].into());
    let json = file(
        r#"{"files": {"a.py": {"executed_lines": [1, 2, 3], "contexts": {"1": [""], "2": ["t::a[x|y]|setup"], "3": ["t::a[x|y]|run"]}}}}"#,
    );
    let measured = PerTestCoverage::read(json.path()).unwrap().unwrap();
    assert_eq!(measured.files["a.py"], [(1, vec![SHARED]), (2, vec![0, SHARED]), (3, vec![0])].into());
    assert_eq!(Vec::from_iter(measured.tests), ["t::a[x|y]"]);
    for (text, cause) in [
        ("TN:a\nSF:a.c\nDA:1,1\n", "cut short"),
        ("TN:a\nSF:a.c\nDA:x\n", "line 3"),
        ("<coverage/>", "--show-contexts"),
    ] {
        assert!(PerTestCoverage::read(file(text).path()).unwrap_err().to_string().contains(cause));
    }
}

#[test]
#[ignore = "needs ../shared"]
fn shared_samples_are_read_or_refused_with_the_remedy() {
    for entry in shared("coverage").read_dir().unwrap().flatten() {
        let name = entry.file_name().into_string().unwrap();
        match PerTestCoverage::read(&entry.path()) {
            Ok(measured) => {
                assert!(!name.contains("cobertura") && !name.contains("aggregate") && measured.is_some())
            }
            Err(cause) => assert!(cause.to_string().contains("does not say which test"), "{cause}"),
        }
    }
    for (name, changed, target) in [
        ("bazel-query--factored-graph.dot", "src/armstrong_numbers.c", "//src:main"),
        ("cargo--absolute-paths.d", "rs/data file.txt", "/home/ci/project/rs/target/debug/libdemo.rlib"),
        ("gcc--escapes-phony.d", "cc/c$d#e.h", "cc/t.o"),
        ("gcc--escapes-phony.d", "cc/a_rather_long_header_name_to_force_line_continuation.h", "cc/t.o"),
        (
            "rustc--env-dep.d",
            "cc/data file.txt",
            "/home/ci/project/rs/target/debug/deps/libdemo-6f83c5f66ec29e1e.rlib",
        ),
    ] {
        let mut graph = Graph::new(vec![changed.to_owned()]);
        Targets::add(
            &mut graph,
            &[shared("deps").join(name)],
            Checkout { top: Path::new("/absent"), folder: "cc" },
        )
        .unwrap();
        assert!(graph.reachable(&[0]).hops(graph.find(target).unwrap()).is_some(), "{name}");
    }
}
