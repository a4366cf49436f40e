//! The formats of `select`, each taken by its real tool through `[commands]`.

use shortlist_testkit::installed;

use crate::project::{File, Project, file};

/// After a full run, a plan skips the first test by name.
fn subset_of(files: &[File], commands: &str, all: &[&str]) {
    let project = Project::new(files);
    project.write("shortlist.toml", format!("[commands]\n{commands}"));
    let passed: Vec<String> = all.iter().map(|test| format!("{test} passed")).collect();
    project.sh("shortlist run --plan plan.json").ok();
    assert_eq!((project.outcomes(), project.last_record().full), (passed.clone(), true));
    project.skip_in_plan("plan.json", 1);
    project.sh("shortlist run --from-plan plan.json").ok();
    assert_eq!(project.outcomes(), passed[1..]);
}

const MAVEN_COMMANDS: &str = r#"list = "find src/test -name '*Test.java'"
    run = 'mvn --offline -q -Dmaven.repo.local=/usr/share/maven-repo compiler:testCompile surefire:test -Dsurefire.excludesFile="$SHORTLIST_SELECTION"'
    format = "surefire"
    reports = ["**/surefire-reports/TEST-*.xml"]"#;

/// A Maven project of three classes, each with a nested one that fails.
fn maven_files(surefire_settings: &str) -> [File; 4] {
    let plugin = |name: &str, settings: &str| {
        let versions =
            std::fs::read_dir(format!("/usr/share/maven-repo/org/apache/maven/plugins/{name}")).unwrap();
        let version = versions.map(|entry| entry.unwrap().file_name().into_string().unwrap()).min().unwrap();
        format!(
            "<plugin><artifactId>{name}</artifactId><version>{version}</version><configuration>{settings}</configuration></plugin>"
        )
    };
    let pom = format!(
        "<project><modelVersion>4.0.0</modelVersion><groupId>x</groupId><artifactId>x</artifactId><version>1</version>
         <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
         <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
         <build><plugins>{}{}</plugins></build></project>",
        plugin("maven-compiler-plugin", ""),
        plugin("maven-surefire-plugin", surefire_settings)
    );
    let class = |package: &str, name: &str| {
        let body = "@org.junit.Test public void it() {} public static class NestedTest { @org.junit.Test public void it() { throw new Error(); } }";
        file(
            format!("src/test/java/{}/{name}.java", package.replace('.', "/")),
            format!("package {package}; public class {name} {{ {body} }}"),
        )
    };
    [file("pom.xml", pom), class("a", "CartTest"), class("a", "CartTestTest"), class("b.a", "CartTest")]
}

#[test]
#[ignore = "needs the runners"]
fn surefire_excludes_exactly_one_class() {
    subset_of(&maven_files(""), MAVEN_COMMANDS, &["a.CartTest", "a.CartTestTest", "b.a.CartTest"]);
}

#[test]
#[ignore = "needs the runners"]
fn nested_classes_run_where_a_pom_has_excludes_of_its_own() {
    let project = Project::new(&maven_files("<excludes><exclude>b/**</exclude></excludes>"));
    project.write("shortlist.toml", format!("[commands]\n{MAVEN_COMMANDS}"));
    project.sh("shortlist run --dry-run --plan plan.json").ok();
    project.skip_in_plan("plan.json", 1);
    project.sh("shortlist run --from-plan plan.json").exits(1);
    assert_eq!(project.outcomes(), ["a.CartTestTest failed"]);
}

#[test]
#[ignore = "needs the runners"]
fn googletest_lists_its_suites_and_takes_a_flag_file() {
    let source = "#include <gtest/gtest.h>\nTEST(Cart, Adds) {}\nTEST(Cart, Empties) {}\nTEST(CartTwo, Adds) {}\n\
                  class Rows : public testing::TestWithParam<int> {};\nTEST_P(Rows, Add) {}\nINSTANTIATE_TEST_SUITE_P(Some, Rows, testing::Values(1, 2));\n\
                  TEST(Cart, Live) { FAIL(); }";
    let commands = r#"list = "test -e tests || g++ tests.cc -o tests -lgtest -lgtest_main && ./tests --gtest_list_tests"
        run = 'GTEST_FILTER=-*.Live ./tests --gtest_flagfile="$SHORTLIST_SELECTION" --gtest_output="xml:$SHORTLIST_REPORTS/"'
        format = "gtest""#;
    subset_of(&[file("tests.cc", source)], commands, &["Cart", "CartTwo", "Some/Rows"]);
}

#[test]
#[ignore = "needs the runners"]
fn rspec_takes_any_file_name_through_xargs() {
    // Debian has no JUnit formatter for RSpec.
    let formatter = r#"require 'cgi'
        RSpec.configure do |config|
          config.after(:suite) do
            cases = RSpec.world.all_examples.map { |each| "<testcase name='it' file='#{CGI.escapeHTML(each.file_path)}'/>" }
            File.write(File.join(ENV['SHORTLIST_REPORTS'], 'report.xml'), "<testsuite>#{cases.join}</testsuite>")
          end
        end"#;
    let specs = ["spec/a_spec.rb", "spec/b [c] 'd' \"e\"_spec.rb", "spec/größe_spec.rb"];
    let files = specs
        .iter()
        .map(|path| file(*path, "describe('x') { it('works') {} }"))
        .chain([file("report.rb", formatter)]);
    let commands = r#"list = "find spec -name '*_spec.rb'"
        run = 'xargs rspec --require ./report.rb < "$SHORTLIST_SELECTION"'
        format = "rspec""#;
    subset_of(&files.collect::<Vec<_>>(), commands, &specs);
}

#[test]
#[ignore = "needs the runners"]
fn bazel_takes_targets_and_their_folders_name_its_reports() {
    let rule = r##"def _script(ctx):
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    ctx.actions.write(script, """#!/bin/sh\necho "<testcase classname='Own' name='it'/>" > $XML_OUTPUT_FILE""", is_executable = True)
    return [DefaultInfo(executable = script)]
script_test = rule(implementation = _script, test = True)
"##;
    let build = "load('//:rule.bzl', 'script_test')\nscript_test(name = 'a')\nscript_test(name = 'manual', tags = ['manual'])\n";
    let options = "startup --batch\ncommon --noenable_bzlmod --experimental_repository_disable_download\n";
    let files = [
        file("WORKSPACE", "\n"),
        file(".bazelrc", options),
        file("rule.bzl", rule),
        file("BUILD", build),
        file("cart/BUILD", build),
    ];
    let bazel =
        format!("PATH={0}/bin:$PATH JAVA_HOME={0}/lib/jvm bazel", installed("runners/bazel").display());
    let commands = format!(
        r#"list = "{bazel} query 'tests(//...) except attr(tags, manual, //...)'"
        run = '{bazel} test --cache_test_results=no --target_pattern_file="$SHORTLIST_SELECTION"'
        format = "bazel"
        reports = ["bazel-testlogs/**/test.xml"]"#
    );
    subset_of(&files, &commands, &["a", "cart/a"]);
}
