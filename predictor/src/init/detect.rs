//! What a repository's files say about its test runners, and about the files that can break anything.

use std::collections::BTreeSet;
use std::path::Path;

use shortlist_core::paths::{file_name, folder};
use shortlist_datasets::files::read_text;
use shortlist_project::config::PathPatterns;

/// A runner, and the files that steer its builds.
pub struct Ecosystem {
    pub name: &'static str,
    /// Its lines in `shortlist.toml`.
    pub settings: &'static str,
    pub command: &'static str,
    /// Files whose folder is a project, each with a word that it must hold.
    markers: &'static [(&'static str, &'static str)],
    /// A project has tests if one of its files matches, where the markers do not say so.
    tests: &'static [&'static str],
    run_all: &'static str,
}

const JAVASCRIPT: &str = "package.json package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml pnpm-workspace.yaml bun.lock .nvmrc \
                          tsconfig*.json babel.config.* .babelrc jest.config.* jest.setup.* vite.config.* vitest.config.* vitest.setup.*";

const ECOSYSTEMS: &[Ecosystem] = &[
    Ecosystem {
        name: "pytest",
        settings: "runner = \"pytest\"",
        command: "pytest",
        markers: &[
            ("pyproject.toml", ""),
            ("setup.py", ""),
            ("setup.cfg", ""),
            ("pytest.ini", ""),
            ("tox.ini", ""),
            ("requirements.txt", ""),
        ],
        tests: &["test_*.py", "*_test.py", "pytest.ini", "conftest.py"],
        run_all: "pyproject.toml setup.py setup.cfg pytest.ini tox.ini noxfile.py requirements*.txt requirements/ constraints*.txt \
                  uv.lock poetry.lock pdm.lock Pipfile.lock .python-version",
    },
    Ecosystem {
        name: "nextest",
        settings: "runner = \"nextest\"",
        command: "cargo nextest run",
        markers: &[("Cargo.toml", "")],
        tests: &[],
        run_all: "Cargo.toml Cargo.lock build.rs rust-toolchain* .cargo/ nextest.toml",
    },
    Ecosystem {
        name: "go",
        settings: "runner = \"go\"",
        command: "go test ./...",
        markers: &[("go.mod", "")],
        tests: &["*_test.go"],
        run_all: "go.mod go.sum go.work",
    },
    Ecosystem {
        name: "vitest",
        settings: "runner = \"vitest\"",
        command: "npx vitest",
        markers: &[("package.json", "\"vitest")],
        tests: &[],
        run_all: JAVASCRIPT,
    },
    Ecosystem {
        name: "jest",
        settings: "runner = \"jest\"",
        command: "npx jest",
        markers: &[("package.json", "\"jest\"")],
        tests: &[],
        run_all: JAVASCRIPT,
    },
    Ecosystem {
        name: "ctest",
        settings: "runner = \"ctest\"",
        command: "ctest --test-dir build",
        markers: &[("CMakeLists.txt", "enable_testing"), ("CMakeLists.txt", "CTest")],
        tests: &[],
        run_all: "CMakeLists.txt *.cmake CMakePresets.json vcpkg.json conanfile.*",
    },
    Ecosystem {
        name: "gradle",
        settings: "runner = \"gradle\"",
        command: "./gradlew test",
        markers: &[
            ("settings.gradle", ""),
            ("settings.gradle.kts", ""),
            ("build.gradle", ""),
            ("build.gradle.kts", ""),
        ],
        tests: &[],
        run_all: "*.gradle *.gradle.kts gradle.properties gradle.lockfile gradle/ buildSrc/",
    },
    Ecosystem {
        name: "maven",
        settings: r#"commands.list = "find . -path '*/src/test/java/*' \\( -name 'Test*.java' -o -name '*Test.java' -o -name '*Tests.java' \\) -exec grep -L 'abstract class' {} +"
commands.run = 'mvn test -Dsurefire.excludesFile="$SHORTLIST_SELECTION" "$@"'
commands.format = "surefire"
commands.reports = ["**/surefire-reports/TEST-*.xml"]"#,
        command: "",
        markers: &[("pom.xml", "")],
        tests: &[],
        run_all: "pom.xml .mvn/",
    },
];

const EVERYWHERE: &str = ".github/workflows/ .github/actions/ .gitlab-ci.yml .gitlab/ci/ Jenkinsfile .circleci/ .buildkite/ azure-pipelines.yml \
                          Dockerfile* docker-compose*.yml compose.yaml Makefile .tool-versions flake.lock .gitmodules";
/// Projects in these folders are samples or other people's.
const NOT_OURS: [&str; 9] =
    ["node_modules", "vendor", "third_party", "testdata", "fixtures", "examples", "tests", "test", "docs"];

pub struct DetectedProject {
    pub ecosystem: &'static Ecosystem,
    /// Empty for the top.
    pub root: String,
    pub run_all: Vec<&'static str>,
}

/// The outermost projects of each kind. `files` start at `top`.
pub fn projects(top: &Path, files: &[String]) -> Vec<DetectedProject> {
    let mut found = Vec::new();
    for ecosystem in ECOSYSTEMS {
        let marks = |file: &&String| {
            let holds = |word: &str| {
                word.is_empty() || read_text(&top.join(file)).is_ok_and(|text| text.contains(word))
            };
            ecosystem.markers.iter().any(|(name, word)| file_name(file) == *name && holds(word))
        };
        let is_ours =
            |root: &&str| !root.split('/').any(|part| NOT_OURS.contains(&part) || part.starts_with('.'));
        let has_tests = |root: &&str| {
            ecosystem.tests.is_empty()
                || !matching(ecosystem.tests.iter().copied(), &below(files, root)).is_empty()
        };
        let mut roots: BTreeSet<&str> =
            files.iter().filter(marks).map(|file| folder(file)).filter(is_ours).filter(has_tests).collect();
        // pytest needs no file of its own.
        if roots.is_empty() && ecosystem.name == "pytest" && has_tests(&"") {
            roots.insert("");
        }
        // Go's modules do not nest.
        let is_outermost = |root: &&&str| {
            ecosystem.name == "go"
                || !Path::new(root)
                    .ancestors()
                    .skip(1)
                    .any(|outer| outer.to_str().is_some_and(|outer| roots.contains(outer)))
        };
        for root in roots.iter().filter(is_outermost) {
            // A workspace's lock file lies at the top, where a suite's patterns match too.
            let in_reach = [
                below(files, root),
                files.iter().map(String::as_str).filter(|file| !file.contains('/')).collect(),
            ]
            .concat();
            found.push(DetectedProject {
                ecosystem,
                root: (*root).to_owned(),
                run_all: matching(ecosystem.run_all.split(' '), &in_reach),
            });
        }
    }
    found
}

/// The patterns for CI's and containers' files.
pub fn shared_patterns(files: &[String]) -> Vec<&'static str> {
    matching(EVERYWHERE.split(' '), &below(files, ""))
}

fn below<'a>(files: &'a [String], root: &str) -> Vec<&'a str> {
    files.iter().filter_map(|file| Path::new(file).strip_prefix(root).ok()?.to_str()).collect()
}

fn matching(patterns: impl Iterator<Item = &'static str>, files: &[&str]) -> Vec<&'static str> {
    let is_used = |pattern: &&str| {
        PathPatterns::try_from(vec![(*pattern).to_owned()])
            .is_ok_and(|set| files.iter().any(|file| set.matches(file)))
    };
    patterns.filter(is_used).collect()
}
