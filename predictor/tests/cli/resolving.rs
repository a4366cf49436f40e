//! How imports are resolved, what runs where one cannot be followed, and what a workspace's packages leave alone.

use crate::affected::Repository;

type Files<'a> = &'a [(&'a str, &'a str)];

#[test]
fn typescripts_paths_lead_to_one_file_through_extends_and_references() {
    let files = [
        ("package.json", r#"{"workspaces": ["settings"]}"#),
        ("settings/package.json", r#"{"name": "@shop/tsconfig"}"#),
        (
            "settings/tsconfig.json",
            r#"{/* shared */ "compilerOptions": {"paths": {"@money/*": ["../lib/*"]}}}"#,
        ),
        ("a/tsconfig.json", r#"{"extends": "@shop/tsconfig/tsconfig.json"}"#),
        ("b/tsconfig.json", r#"{"files": [], "references": [{"path": "./config/app.json"}]}"#),
        ("b/config/app.json", r#"{"compilerOptions": {"baseUrl": "../src"}}"#),
        ("b/src/dates/index.ts", "\n"),
        ("lib/vat.ts", "\n"),
        ("lib/rates.ts", "\n"),
        ("a/a.test.ts", "import '@money/vat.js';"),
        ("b/b.test.ts", "import 'dates'; import 'node:fs'; import 'path';"),
        ("c.test.ts", "import './lib/rates';"),
    ];
    Repository::new(&files, &["a/a.test.ts", "b/b.test.ts", "c.test.ts"], "").check(&[
        ("lib/vat.ts", "a"),
        ("lib/rates.ts", "c"),
        ("b/src/dates/index.ts", "b"),
        ("a/tsconfig.json", "a"),
    ]);
}

#[test]
fn globs_and_templates_lead_to_the_files_that_they_match() {
    let files = [
        ("src/words/en.json", "{}"),
        ("src/rules/tax-vat.ts", "\n"),
        ("src/rules/other.ts", "\n"),
        ("src/pages/deep/a.js", "\n"),
        ("src/look.scss", "@use 'parts/colors';\n"),
        ("src/parts/_colors.scss", "\n"),
        (
            "a.test.js",
            "import.meta.glob<string>(['./src/words/*.json', '!./src/rules/*'], { import: 'default' });",
        ),
        ("b.test.js", "import(`./src/rules/tax-${name}.js`); import './src/look.scss';"),
        ("c.test.js", "require.context('./src/pages', true); require('./src/words/' + language);"),
        ("d.test.js", "import './src/rules/other'; import './src/parts/_colors.scss';"),
    ];
    Repository::new(&files, &["a.test.js", "b.test.js", "c.test.js", "d.test.js"], "").check(&[
        ("src/words/en.json", "ac"),
        ("src/rules/tax-vat.ts", "b"),
        ("src/rules/other.ts", "d"),
        ("src/pages/deep/a.js", "c"),
        ("src/parts/_colors.scss", "bd"),
    ]);
}

/// Test `a` uses the changed file, `b` has the gap that `cause` names, and `c` has neither.
#[track_caller]
fn check_fallback(files: Files<'_>, tests: [&str; 3], changed: &str, cause: &str) {
    let project = Repository::new(files, &tests, "");
    project.check(&[(changed, "ab")]);
    let reason = project.plan("")["reason"].to_string();
    assert!(reason.contains(cause), "{reason}");
}

#[test]
fn a_script_that_cannot_be_followed_runs_its_tests_and_is_named() {
    for (text, cause) in [
        ("import './generated/api';", "b.test.js imports `./generated/api`, which cannot be found"),
        ("import '@shop/money';", "`@shop/money`, which cannot be found"),
        ("import '#missing';", "`#missing`, which cannot be found"),
        ("require(name);", "by a computed name"),
        ("import './Price.astro';", "imports Price.astro, whose own imports are not read"),
    ] {
        let files = [
            ("package.json", r#"{"dependencies": {"react": "19"}}"#),
            ("vat.js", "\n"),
            ("Price.astro", "\n"),
            ("a.test.js", "import './vat';"),
            ("b.test.js", text),
            ("c.test.js", "import 'react/jsx'; import './Price.astro?raw'; Promise.resolve('./nothing');"),
        ];
        check_fallback(&files, ["a.test.js", "b.test.js", "c.test.js"], "vat.js", cause);
    }
}

#[test]
fn so_does_python() {
    for (text, cause) in [
        ("import shop.api_pb2\n", "`shop.api_pb2`, which cannot be found"),
        ("from .gone import x\n", "`.gone`, which cannot be found"),
        ("importlib.import_module(name)\n", "by a computed name"),
    ] {
        let files = [
            ("shop/__init__.py", "from ._version import version\n"),
            ("vat.py", "\n"),
            ("test_a.py", "import vat\n"),
            ("test_b.py", text),
            ("test_c.py", "import os.path\nfrom shop import version\n"),
        ];
        check_fallback(&files, ["test_a.py", "test_b.py", "test_c.py"], "vat.py", cause);
    }
}

#[test]
fn so_does_the_jvm() {
    for (text, cause) in [
        ("package shop; import shop.api.Client; class BTest {}", "`shop.api.Client`, which cannot be found"),
        ("package shop; class BTest { Rules rules; }", "the imports of all.scala are not read"),
    ] {
        let files = [
            ("Vat.java", "package shop; class Vat {}"),
            ("all.scala", "package shop\nobject Rules\n"),
            ("ATest.java", "package shop; class ATest { Vat vat; }"),
            ("BTest.java", text),
            ("CTest.java", "package shop; import java.util.List; import shop.R; class CTest {}"),
        ];
        check_fallback(&files, ["shop.ATest", "shop.BTest", "shop.CTest"], "Vat.java", cause);
    }
}

#[test]
fn so_do_go_and_rust() {
    let go = [
        ("go.mod", "module shop\n"),
        ("a/a.go", "package a\n"),
        ("a/a_test.go", "package a\n"),
        ("b/b_test.go", "package b\nimport \"shop/generated\"\n"),
        ("c/c_test.go", "package c\nimport \"fmt\"\n"),
    ];
    check_fallback(&go, ["shop/a::TestA", "shop/b::TestB", "shop/c::TestC"], "a/a.go", "`shop/generated`");
    let rust = [
        ("a/Cargo.toml", "package.name = 'a'"),
        ("b/Cargo.toml", "package.name = 'b'"),
        ("c/Cargo.toml", "package.name = 'c'"),
        ("a/src/vat.rs", "\n"),
        ("b/src/lib.rs", "mod generated;"),
        ("c/src/lib.rs", "#[path = \"other.rs\"] mod named; mod inline { }"),
        ("c/src/other.rs", "\n"),
    ];
    check_fallback(&rust, ["a::works", "b::works", "c::works"], "a/src/vat.rs", "`generated`");
}

#[test]
fn java_knows_kotlins_functions_by_the_class_of_their_file() {
    let files = [
        ("vat-rates.kt", "package shop\nfun rate() = 20\n"),
        ("sums.kt", "@file:JvmName(\"Totals\")\npackage shop\nfun sum() = 1\n"),
        ("ATest.java", "package shop; class ATest { int a = Vat_ratesKt.rate(); }"),
        ("BTest.java", "package shop; class BTest { int a = Totals.sum(); }"),
    ];
    Repository::new(&files, &["shop.ATest", "shop.BTest"], "")
        .check(&[("vat-rates.kt", "a"), ("sums.kt", "b")]);
}

#[test]
fn cargos_renamed_crates_and_targets_are_followed() {
    let files = [
        ("Cargo.toml", "[workspace.dependencies]\nmoney = { path = 'finance', package = 'shop-money' }"),
        (
            "finance/Cargo.toml",
            "package.name = 'shop-money'\n[[test]]\nname = 'sums'\npath = 'tests/flow.rs'",
        ),
        ("finance/src/lib.rs", "\n"),
        ("finance/tests/flow.rs", "mod helpers;"),
        ("finance/tests/basics.rs", "mod helpers;"),
        ("finance/tests/helpers.rs", "\n"),
        ("cart/Cargo.toml", "package.name = 'cart'\ndependencies.money.workspace = true"),
        ("cart/src/lib.rs", "\n"),
    ];
    Repository::new(&files, &["shop-money::sums::adds", "shop-money::basics::adds", "cart::adds"], "")
        .check(&[("finance/src/lib.rs", "abc"), ("finance/tests/helpers.rs", "ab")]);
}

const MONEY: &str = r##"{"name": "money", "version": "1.0.0", "devDependencies": {"vitest": "3"},
    "exports": {".": "./dist/index.js", "./rates": {"types": "./dist/rates.d.ts", "default": "./src/rates.ts"}},
    "imports": {"#vat": "./src/vat.ts"}}"##;
const LOCK: &str =
    r#"{"packages": {"packages/money": {"version": "1.0.0"}, "node_modules/x": {"version": "2.0.0"}}}"#;

/// A workspace with the configuration that `init` writes. Its tests are of money, cart, report, dates and smoke.
fn workspace() -> Repository {
    let files = [
        ("package.json", r#"{"workspaces": ["packages/*"]}"#),
        ("package-lock.json", LOCK),
        ("packages/money/package.json", MONEY),
        ("packages/money/README.md", "\n"),
        ("packages/money/prices.csv", "\n"),
        ("packages/money/src/vat.ts", "\n"),
        ("packages/money/src/rates.ts", "\n"),
        ("packages/money/a.test.ts", "import '#vat'; import './src/features/sums';"),
        ("packages/money/src/features/sums.ts", "\n"),
        ("packages/cart/package.json", r#"{"name": "cart", "dependencies": {"money": "*"}}"#),
        ("packages/cart/a.test.ts", "import 'money';"),
        ("packages/report/package.json", r#"{"name": "report", "dependencies": {"money": "*"}}"#),
        ("packages/report/a.test.ts", "import 'money/rates';"),
        ("packages/dates/package.json", r#"{"name": "dates", "devDependencies": {"vitest": "3"}}"#),
        ("packages/dates/tsconfig.json", "{}"),
        ("packages/dates/server.ts", "\n"),
        ("packages/dates/a.test.ts", "import './server';"),
        ("packages/smoke/package.json", r#"{"name": "smoke", "devDependencies": {"dates": "*"}}"#),
        ("packages/smoke/a.test.ts", "\n"),
    ];
    let tests =
        ["money", "cart", "report", "dates", "smoke"].map(|name| format!("packages/{name}/a.test.ts"));
    let project = Repository::new(&files, &tests.each_ref().map(String::as_str), "");
    let written = project.0.run("shortlist init --dry-run").ok().stdout.clone();
    project.0.write("shortlist.toml", format!("full_run_share = 0\n{written}"));
    project
}

#[test]
fn a_change_to_one_package_runs_only_those_that_depend_on_it() {
    let project = workspace();
    project.check(&[
        ("packages/money/src/vat.ts", "ab"),
        ("packages/money/src/features/sums.ts", "ab"),
        ("packages/money/src/rates.ts", "bc"),
        ("packages/money/prices.csv", "abc"),
        ("packages/money/package.json", "abc"),
        ("packages/money/README.md", ""),
        ("packages/dates/server.ts", "de"),
        ("packages/dates/tsconfig.json", "de"),
        ("packages/cart/package.json", "b"),
        ("package.json", "abcde"),
    ]);
    let bumped = |text: &str, version| text.replace(version, "3.0.0");
    project.change(&[
        ("packages/money/package.json", &bumped(MONEY, "1.0.0")),
        ("package-lock.json", &bumped(LOCK, "1.0.0")),
    ]);
    assert_eq!(project.letters(""), "abc");
    project.change(&[("package-lock.json", &bumped(LOCK, "2.0.0"))]);
    assert_eq!(project.plan("")["rule"], "run_all");
}

#[test]
fn so_it_does_where_each_package_is_a_suite() {
    let project = workspace();
    project.0.write(".git/tests.txt", "packages/dates/a.test.ts");
    for (path, expected) in [("money/src/vat.ts", ""), ("money/package.json", ""), ("dates/server.ts", "a")] {
        project.change(&[(&format!("packages/{path}"), "{}")]);
        assert_eq!(project.letters("--suite dates"), expected, "{path}");
    }
    std::fs::remove_file(project.0.path("shortlist.toml")).unwrap();
    project.0.run("shortlist init").ok().says("    shortlist run -- npm test --workspaces --if-present\n");
}

#[test]
fn a_test_outside_the_packages_may_use_any_of_their_files() {
    let project = workspace();
    project.0.commit("Add", &[("test/all.test.ts", "\n")]);
    project.0.write(".git/tests.txt", "test/all.test.ts");
    project.check(&[("packages/money/prices.csv", "a")]);
}
