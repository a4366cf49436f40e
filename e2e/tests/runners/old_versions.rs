//! `run` with a runner that is too old. A script stands in for it, and refuses every argument that it does not know.

use crate::project::{Project, file};

#[test]
#[ignore = "needs the runners"]
fn the_command_runs_untouched_and_the_needed_version_is_named() {
    for (program, arguments, query, answer, needed) in [
        ("go", "test ./... -v", "env*", r#"{"GOVERSION": "go1.19.13", "GOFLAGS": ""}"#, "Go 1.20"),
        ("go", "test ./... -v", "env*", r#"{"GOVERSION": "", "GOFLAGS": ""}"#, "Go 1.20"),
        ("cargo", "nextest run -j2", "nextest?--version", "cargo-nextest 0.9.67", "nextest 0.9.84"),
        ("ctest", "-j2", "--version", "ctest version 3.16.3", "CTest 3.29"),
        (
            "jest",
            "--ci",
            "*--showConfig",
            "{\n  \"globalConfig\": {},\n  \"version\": \"27.5.1\"\n}",
            "Jest 29",
        ),
    ] {
        let script = format!(
            "case \"$*\" in\n{query}) echo '{answer}' ;;\n'{arguments}') echo ran; exit $STATUS ;;\n*) exit 99 ;;\nesac\n"
        );
        let project = Project::new(&[file(program, script)]);
        for status in [0, 3] {
            let output = project
                .sh(&format!("STATUS={status} shortlist run --retries 1 -- sh ./{program} {arguments}"))
                .exits(status)
                .says(&format!("needs {needed} or later"));
            assert_eq!(output.stdout, "ran\n", "{program}");
        }
    }
}
