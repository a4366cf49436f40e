//! `run` with CTest.

use crate::project::{Project, file};
use crate::story::Story;

const CMAKE: &str = r#"cmake_minimum_required(VERSION 3.29)
project(shop C)
enable_testing()
file(GLOB sources tests/*.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  add_test(NAME ${name} COMMAND ${name})
endforeach()
add_test(NAME [=[a [b] 'c' "d" $e.*]=] COMMAND sh ${CMAKE_SOURCE_DIR}/tests/quotes.sh)
add_test(NAME größe COMMAND sh ${CMAKE_SOURCE_DIR}/tests/sizes.sh)
"#;

#[test]
#[ignore = "needs the runners"]
fn from_the_first_run_to_a_subset() {
    let story = Story {
        job: "cmake -B build >/dev/null && cmake --build build -j2 >/dev/null && shortlist run OPTIONS -- ctest --test-dir build -j2",
        failure_status: 8,
        build_files: vec![file("CMakeLists.txt", CMAKE)],
        source: |module, works| file(format!("src/{module}.h"), format!("#define OK {}\n", u8::from(works))),
        test: |module| {
            let text = format!("#include \"../src/{module}.h\"\nint main(void) {{ return !OK; }}\n");
            (file(format!("tests/{module}_test.c"), text), format!("{module}_test"))
        },
        odd_tests: vec![
            (file("tests/quotes.sh", "true"), "a [b] 'c' \"d\" $e.*"),
            (file("tests/sizes.sh", "true"), "größe"),
        ],
    };
    story.play(&story.project());
}

#[test]
#[ignore = "needs the runners"]
fn fixtures_labels_and_the_users_files_stay_in_force() {
    let tests = "add_test(a_setup touch ready)\nadd_test(b test -e ready)\nadd_test(c false)\nadd_test(d false)\nadd_test(e no-such-program)\n\
                 set_tests_properties(a_setup PROPERTIES FIXTURES_SETUP f)\nset_tests_properties(b PROPERTIES FIXTURES_REQUIRED f)\n\
                 set_tests_properties(c PROPERTIES LABELS slow)\n";
    let project = Project::new(&[file("CTestTestfile.cmake", tests), file("skip.txt", "d")]);
    let ctest = "ctest -LE slow --exclude-from-file skip.txt --output-junit own.xml";
    project.sh(&format!("shortlist run --dry-run --plan plan.json -- {ctest}")).ok();
    project.skip_in_plan("plan.json", 1);
    project.sh(&format!("shortlist run --from-plan plan.json -- {ctest}")).exits(8);
    assert_eq!(project.outcomes(), ["a_setup passed", "b passed", "e failed"]);
    assert!(project.read("own.xml").contains("a_setup"));
}

#[test]
#[ignore = "needs the runners"]
fn a_selected_test_keeps_its_number_and_the_tests_it_depends_on() {
    let tests = "add_test(a touch ready)\nadd_test(b false)\nadd_test(c test -e ready)\nadd_test(d false)\nadd_test(e true)\n\
                 set_tests_properties(c PROPERTIES DEPENDS a)\n";
    let project = Project::new(&[file("CTestTestfile.cmake", tests)]);
    let ctest = "ctest -R . -I 1,,2";
    project.sh(&format!("shortlist run --dry-run --plan plan.json -- {ctest}")).ok();
    project.skip_in_plan("plan.json", 1);
    project.sh(&format!("shortlist run --from-plan plan.json -- {ctest}")).ok();
    assert_eq!(project.outcomes(), ["a passed", "c passed", "e passed"]);
}

#[test]
#[ignore = "needs the runners"]
fn a_presets_build_folder_gets_the_report_and_a_namesake_excuses_no_failure() {
    let presets = r#"{"version": 3, "configurePresets": [{"name": "p", "binaryDir": "out"}],
        "testPresets": [{"name": "p", "configurePreset": "p"}]}"#;
    let project = Project::new(&[
        file("CMakePresets.json", presets),
        file("out/CTestTestfile.cmake", "add_test(a false)\nadd_test(a true)\n"),
    ]);
    project.sh("shortlist run -- ctest --preset p --output-junit own.xml").exits(8);
    assert!(project.outcomes() == ["a failed"] && project.read("out/own.xml").contains("<testcase"));
}

#[test]
#[ignore = "needs the runners"]
fn a_script_runs_once() {
    let project = Project::new(&[file("steps.cmake", "file(APPEND log once)\n")]);
    project.sh("shortlist run -- ctest -S steps.cmake").ok();
    assert_eq!(project.read("log"), "once");
}

#[test]
#[ignore = "needs the runners"]
fn a_confirmation_keeps_the_logs() {
    let cmake = "cmake_minimum_required(VERSION 3.29)\nproject(shop NONE)\nenable_testing()\n\
                 add_test(NAME shaky COMMAND sh -c \"! mkdir seen\")\nadd_test(NAME steady COMMAND true)\n";
    let project = Project::new(&[file("CMakeLists.txt", cmake)]);
    project.sh("cmake -B build && shortlist run -- ctest --test-dir build --output-junit own.xml").exits(8);
    assert_eq!(project.confirmed_flakes(), ["shaky"]);
    assert!(project.read("build/own.xml").contains("<failure"));
    assert!(project.read("build/Testing/Temporary/LastTest.log").contains("Test Failed"));
}
