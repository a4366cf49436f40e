//! A C project with two products, built by the real compiler.

use std::process::Command;

use crate::affected::Repository;
use crate::support::Output;

const CONFIG: &str = r#"ignore = ["*.md"]
[product.meter]
depfiles = ["build/meter"]
metadata = ["products/meter.cfg"]
[product.router]
depfiles = ["build/router/*.d"]
metadata = ["products/router*"]
"#;

fn sh(project: &Repository, script: &str) {
    Output::from(Command::new("sh").args(["-ec", script]).current_dir(project.0.path("")).output().unwrap())
        .ok();
}

fn built(config: &str) -> Repository {
    let files = [
        ("include/common types.h", "typedef int word;\n"),
        ("modules/uart/uart.h", "#include <stdio.h>\n#include \"common types.h\"\nword uart(void);\n"),
        ("modules/uart/uart.c", "#include \"uart.h\"\nword uart(void) { return 0; }\n"),
        ("modules/uart/test/test_uart.c", "#include \"../uart.h\"\nint main(void) { return uart(); }\n"),
        ("modules/wifi/wifi.h", "int wifi(void);\n"),
        ("modules/wifi/wifi.c", "#include \"wifi.h\"\nint wifi(void) { return 0; }\n"),
        ("modules/wifi/test/test_scan.c", "#include \"../wifi.h\"\nint main(void) { return wifi(); }\n"),
        ("modules/adc/adc.c", "int adc(void) { return 0; }\n"),
        ("tests/adc_test.c", "\n"),
        ("products/meter.cfg", "\n"),
    ];
    let project = Repository::new(&files, &["test_uart", "test_scan"], config);
    // One from the root, and one from its own build folder.
    sh(&project, "mkdir -p build/meter build/router
        for module in uart adc; do gcc -MD -MP -Iinclude -c modules/$module/$module.c -o build/meter/$module.o; done
        cd build/router; gcc -MD -I../../include -c ../../modules/uart/uart.c ../../modules/wifi/wifi.c");
    project
}

fn affected(project: &Repository, flags: &str) -> String {
    project
        .0
        .run(&format!("shortlist affected {flags}"))
        .ok()
        .stdout
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn each_kind_of_file_affects_its_products() {
    let project = built(CONFIG);
    for (path, expected) in [
        ("include/common types.h", "meter router"),
        ("modules/wifi/wifi.h", "router"),
        ("modules/adc/adc.c", "meter"),
        ("modules/uart/test/test_uart.c", "meter router"),
        ("modules/wifi/test/test_scan.c", "router"),
        ("tests/adc_test.c", "meter"),
        ("products/meter.cfg", "meter"),
        ("products/router-eu.cfg", "router"),
        ("README.md", ""),
        ("tests/test_everything.c", "meter router"),
        ("Makefile", "meter router"),
    ] {
        project.change(&[(path, "/* edited */\n")]);
        assert_eq!(affected(&project, ""), expected, "{path}");
    }
    project.change(&[("modules/adc/adc.c", "")]);
    assert_eq!(affected(&project, "--base main"), "meter");
    project.0.write("build/router/wifi.d", "");
    assert_eq!(affected(&project, ""), "meter router");
    Repository::new(&[], &[], "").0.run("shortlist affected").fails_with(&["[product.NAME]"]);
}

#[test]
fn each_product_is_compared_with_its_own_last_pass() {
    let project = built(CONFIG);
    let test = |product: &str, failed: &[&str]| {
        project.0.report("report.xml", &["a.c".to_owned()], failed);
        project.0.run(&format!("shortlist record report.xml {product}")).ok();
    };
    assert_eq!(affected(&project, "--base last-tested"), "meter router");
    test("--suite meter", &[]);
    test("--variant router", &[]);
    assert_eq!(affected(&project, "--base last-tested"), "");
    project.0.commit("Edit what both hold", &[("modules/uart/uart.c", "/* edited */\n")]);
    test("--suite meter", &[]);
    test("--variant router", &["a.c"]);
    project.change(&[("README.md", "elsewhere")]);
    test("--variant router", &[]);
    project.0.switch("main");
    project.0.commit("Edit the docs", &[("README.md", "edited")]);
    assert_eq!(affected(&project, "--base last-tested"), "router");
    // The variants' records may hold a failure that it has not read.
    project.0.write("shortlist.toml", format!("max_backlog = 2\n{CONFIG}"));
    let said = project.0.run("CI=true shortlist affected --base last-tested").ok().stderr;
    assert_eq!(said.matches("max_backlog").count(), 2, "{said}");
}

#[test]
fn tests_are_linked_with_every_object_until_the_linker_says_which() {
    let project = built("[graph]\nfiles = ['build/router']");
    sh(&project, "cd build/router; gcc -MD -I../../include -c ../../modules/*/test/*.c");
    project.check(&[("modules/wifi/wifi.c", "ab"), ("modules/wifi/test/test_scan.c", "b")]);
    sh(
        &project,
        "cd build/router
        gcc test_uart.o uart.o -o test_uart -Wl,--dependency-file=test_uart.link.d
        gcc test_scan.o wifi.o -o test_scan -Wl,--dependency-file=test_scan.link.d",
    );
    project.check(&[
        ("modules/wifi/wifi.c", "b"),
        ("include/common types.h", "a"),
        ("modules/adc/adc.c", "ab"),
    ]);
    sh(
        &project,
        "cd build/router; ar rc libwifi.a wifi.o
        gcc test_uart.o uart.o libwifi.a -o test_uart -Wl,--dependency-file=test_uart.link.d",
    );
    project.check(&[("modules/wifi/wifi.c", "ab")]);
}
