//! What kind of file a path names.

use crate::paths;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Docs,
    Build,
    Test,
    Source,
    Other,
}

const DOCS_EXTENSIONS: &[&str] =
    &["md", "markdown", "rdoc", "txt", "adoc", "rst", "png", "jpg", "jpeg", "gif", "svg", "pdf"];
const DOCS_NAMES: &[&str] = &["LICENSE", "CHANGELOG", "CHANGES", "AUTHORS", "NOTICE", "README"];
const BUILD_EXTENSIONS: &[&str] =
    &["gradle", "kts", "sbt", "gemspec", "lock", "cmake", "mk", "bazel", "bzl", "csproj", "sln", "toml"];
const BUILD_NAMES: &[&str] = &[
    "pom.xml",
    "build.xml",
    "Gemfile",
    "Rakefile",
    "Makefile",
    "CMakeLists.txt",
    "Dockerfile",
    "Jenkinsfile",
    "BUILD",
    "package.json",
    "package-lock.json",
    "go.mod",
    "go.sum",
    "setup.py",
    "setup.cfg",
    "requirements.txt",
    "gradle.properties",
    ".travis.yml",
    ".gitlab-ci.yml",
];
const OTHER_SOURCE_EXTENSIONS: &[&str] =
    &["go", "h", "hpp", "coffee", "m", "mm", "hs", "ml", "clj", "erl", "pl"];
const TEST_FOLDERS: &[&str] = &["test", "tests", "spec", "features", "__tests__"];

pub fn kind(path: &str) -> Kind {
    let (name, extension) = (paths::file_name(path), paths::extension(path));
    let in_folder = |list: &[&str]| paths::folder(path).split('/').any(|folder| list.contains(&folder));
    if BUILD_NAMES.contains(&name)
        || BUILD_EXTENSIONS.contains(&extension)
        || path.starts_with(".github/workflows/")
    {
        Kind::Build
    } else if in_folder(TEST_FOLDERS)
        || name.starts_with("test_")
        || ["_test.", ".test.", ".spec."].iter().any(|mark| name.contains(mark))
    {
        Kind::Test
    } else if DOCS_EXTENSIONS.contains(&extension)
        || DOCS_NAMES.contains(&name)
        || in_folder(&["doc", "docs"])
    {
        Kind::Docs
    } else if paths::has_source_extension(name) || OTHER_SOURCE_EXTENSIONS.contains(&extension) {
        Kind::Source
    } else {
        Kind::Other
    }
}
