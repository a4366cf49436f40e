//! `run` with `go test`.

use crate::project::{File, Project, file};
use crate::story::{Story, capitalized};

fn module() -> File {
    file("go.mod", "module example.org/shop\ngo 1.22\n")
}

/// `tests` are the functions' names and bodies.
fn package(name: &str, tests: &[(&str, &str)]) -> File {
    let functions: String =
        tests.iter().map(|(test, body)| format!("func {test}(t *testing.T) {{ {body} }}\n")).collect();
    let imports = "import (\"os\"; \"testing\"; \"time\")\nvar _, _ = os.Args, time.Hour\n";
    file(format!("{name}/{name}_test.go"), format!("package {name}\n{imports}{functions}"))
}

#[test]
#[ignore = "needs the runners"]
fn from_the_first_run_to_a_subset() {
    let subtests = r#"t.Run("a [b] 'c' \"d\" (e/f)", func(*testing.T) {})"#;
    let story = Story {
        job: "shortlist run OPTIONS -- go test ./... -count 1",
        failure_status: 1,
        build_files: vec![module()],
        source: |module, works| {
            file(format!("shop/{module}.go"), format!("package shop\nconst {module} = {works}\n"))
        },
        test: |module| {
            let name = format!("Test{}", capitalized(module));
            let text = format!(
                "package shop\nimport \"testing\"\nfunc {name}(t *testing.T) {{ if !{module} {{ t.Fail() }} }}\n"
            );
            (file(format!("shop/{module}_test.go"), text), format!("example.org/shop/shop::{name}"))
        },
        odd_tests: vec![
            (package("sizes", &[("TestGröße", "")]), "example.org/shop/sizes::TestGröße"),
            (package("tables", &[("Test_table", subtests)]), "example.org/shop/tables::Test_table"),
        ],
    };
    story.play(&story.project());
}

#[test]
#[ignore = "needs the runners"]
fn a_name_is_skipped_only_in_its_own_package_and_the_users_flags_stay() {
    let tests = [("TestA", "F()"), ("TestAB", "F()"), ("TestSlow", "t.Fail()"), ("TestOther", "t.Fail()")];
    let source = |name: &str| file(format!("{name}/f.go"), format!("package {name}\nfunc F() {{ _ = 1 }}\n"));
    let project =
        Project::new(&[module(), package("p", &tests), package("q", &tests), source("p"), source("q")]);
    let go = "go test -run 'TestA|Slow/x' -skip=Slow ./... -coverprofile cover.out";
    project.sh(&format!("shortlist run --dry-run --plan plan.json -- {go}")).ok();
    let selected = project.skip_in_plan("plan.json", 1);
    let output = project.sh(&format!("shortlist run --from-plan plan.json -- {go}")).ok();
    assert_eq!((project.outcomes(), selected.len()), (selected, 3));
    assert!(
        output.stdout.contains("ok  \texample.org/shop/p") && !output.stdout.contains("=== RUN"),
        "{}",
        output.stdout
    );
    project.sh("go tool cover -func cover.out").ok().says("shop/p/f.go").says("shop/q/f.go");
}

#[test]
#[ignore = "needs the runners"]
fn a_panic_is_shown_and_a_build_failure_is_a_hidden_one() {
    let project = Project::new(&[
        module(),
        package("p", &[("TestA", "go panic(\"boom\"); time.Sleep(time.Minute)"), ("TestB", "")]),
    ]);
    project.sh("shortlist run -- go test ./...").exits(1).says("panic: boom");
    assert_eq!(
        (project.outcomes(), project.last_record().full),
        (vec!["example.org/shop/p::TestA failed".to_owned()], false)
    );
    project.add(&[package("p", &[("TestA", "undefined()")])]);
    project.sh("shortlist run --retries 1 -- go test ./...").exits(1).says("undefined: undefined");
    assert!(project.last_record().incompleteness.hidden_failure);
}

#[test]
#[ignore = "needs the runners"]
fn a_package_of_benchmarks_is_never_left_out() {
    let benchmark =
        file("b/b_test.go", "package b\nimport \"testing\"\nfunc BenchmarkB(b *testing.B) { b.Fatal() }\n");
    let project = Project::new(&[module(), package("p", &[("TestA", ""), ("TestB", "")]), benchmark]);
    project.sh("shortlist run --shard 1/2 -- go test -bench=. ./...").exits(1).says("BenchmarkB");
}

#[test]
#[ignore = "needs the runners"]
fn ctrl_c_is_no_failure() {
    let hangs = r#"time.Sleep(time.Second); os.WriteFile("../started", nil, 0o644); time.Sleep(time.Minute)"#;
    let project = Project::new(&[module(), package("p", &[("TestA", ""), ("TestB", hangs)])]);
    project
        .interrupt("shortlist run -- go test ./...", "kill -INT -- -PID")
        .exits(1)
        .says("the runner was stopped");
    assert_eq!(project.outcomes(), ["example.org/shop/p::TestA passed"]);
}

#[test]
#[ignore = "needs the runners"]
fn goflags_stay_in_force_wherever_they_are_set() {
    let tests = [("TestA", ""), ("TestB", ""), ("TestLive", "t.Fail()")];
    let project = Project::new(&[module(), package("p", &tests)]);
    for (before, go) in [
        ("GOFLAGS=-skip=Live", "go test ./..."),
        ("", "env GOFLAGS='-json -run=A|B' go test ./..."),
        ("export GOENV=$PWD/.git/goenv; go env -w GOFLAGS=-skip=Live;", "go test ./..."),
        ("", "go test ./... -args -test.run 'A|B'"),
    ] {
        project.sh(&format!("{before} shortlist run --dry-run --plan plan.json -- {go}")).ok();
        let selected = project.skip_in_plan("plan.json", 1);
        project.sh(&format!("{before} shortlist run --from-plan plan.json -- {go}")).ok();
        assert_eq!((project.outcomes(), selected.len()), (selected, 1), "{before} {go}");
    }
}

#[test]
#[ignore = "needs the runners"]
fn a_package_that_is_left_out_is_still_vetted() {
    let project = Project::new(&[module(), package("p", &[("TestA", "")]), package("q", &[("TestB", "")])]);
    project.sh("shortlist run --dry-run --plan plan.json -- go test ./...").ok();
    project.skip_in_plan("plan.json", 1);
    let (path, wrong_format) = package("p", &[("TestA", r#"t.Logf("%d", "a")"#)]);
    project.write(&path, wrong_format);
    project.sh("shortlist run --from-plan plan.json -- go test ./...").exits(1).says("wrong type");
}

#[test]
#[ignore = "needs the runners"]
fn a_package_that_disturbs_its_list_loses_no_test() {
    let with_main = |name: &str, body: &str| {
        let (path, text) = package(name, &[("TestZ", r#"if os.Getenv("BREAK") == "NAME" { t.Fail() }"#)]);
        file(
            path,
            format!(
                "{}func TestMain(m *testing.M) {{ {body}; os.Exit(m.Run()) }}\n",
                text.replace("NAME", name)
            ),
        )
    };
    let project = Project::new(&[
        module(),
        package("a", &[("TestA", "")]),
        with_main("noisy", r#"os.Stdout.WriteString("starting... ")"#),
        with_main("phantom", r#"os.Stdout.WriteString("TestSetup\n")"#),
        with_main("silent", "os.Stdout, _ = os.Create(os.DevNull)"),
    ]);
    project.sh("shortlist run --dry-run --plan plan.json -- go test ./...").ok().says("run whole");
    project.skip_in_plan("plan.json", 1);
    let job = "shortlist run --from-plan plan.json -- go test ./...";
    project.sh(job).ok();
    for name in ["noisy", "phantom", "silent"] {
        project.sh(&format!("BREAK={name} {job}")).exits(1);
    }
}

#[test]
#[ignore = "needs the runners"]
fn a_name_does_not_depend_on_how_the_package_is_given() {
    let project = Project::new(&[module(), package("p", &[("TestA", "")])]);
    for job in [
        "shortlist run -- go test p/p_test.go",
        "shortlist run -- go test -C p",
        "cd p; shortlist run -- go test",
    ] {
        project.sh(job).ok();
        assert_eq!(project.outcomes(), ["example.org/shop/p::TestA passed"], "{job}");
    }
}

#[test]
#[ignore = "needs the runners"]
fn a_namesake_that_passes_excuses_no_failure() {
    let external = file("p/x_test.go", "package p_test\nimport \"testing\"\nfunc TestA(t *testing.T) {}\n");
    let flaky = r#"if os.Mkdir("seen", 0o755) == nil { t.Fail() }"#;
    let project = Project::new(&[
        module(),
        package("p", &[("TestA", "t.Fail()")]),
        external,
        package("q", &[("TestB", flaky)]),
    ]);
    project.sh("shortlist run --retries 1 -- go test ./...").exits(1);
    assert_eq!(project.outcomes(), ["example.org/shop/p::TestA failed", "example.org/shop/q::TestB flaky"]);
}

#[test]
#[ignore = "needs the runners"]
fn a_confirmation_prints_nothing() {
    let fails_once = r#"if os.Mkdir("seen", 0o755) == nil { t.Fail() }"#;
    let test =
        format!("package p\nimport (\"os\"; \"testing\")\nfunc TestA(t *testing.T) {{ {fails_once} }}\n");
    let project = Project::new(&[module(), file("p/p_test.go", test)]);
    let output = project.sh("shortlist run -- go test -v ./...").exits(1);
    assert_eq!(project.confirmed_flakes(), ["example.org/shop/p::TestA"]);
    assert!(!output.stdout.contains("PASS"), "{}", output.stdout);
}
