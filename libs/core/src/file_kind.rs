//! What kind of file a path names. Every rule for telling a test file by its path is here.

use crate::paths;

/// What a file is for, as far as its path tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Prose or a picture.
    Docs,
    /// A file that steers the build, the dependencies or CI.
    Build,
    /// A test, or any other file in a folder of tests.
    Test,
    /// Code that is not a test.
    Source,
    /// Anything else, such as data.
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
/// Every file below a folder with one of these names belongs to the tests.
const TEST_FOLDERS: &[&str] = &["test", "tests", "spec", "features", "__tests__"];
/// A folder with one of these names holds the tests of the folder that it lies in.
const MODULE_TEST_FOLDERS: &[&str] = &["test", "tests", "unittest", "unittests", "spec"];
/// A file is named after a test class if its stem ends with one of these.
const TEST_CLASS_ENDINGS: &[&str] = &["Test", "Tests"];
/// C and C++ projects also end the stems of their tests with these.
const COMPILED_TEST_ENDINGS: &[&str] = &["_tests", "_unittest"];
/// A test file with one of these words in its stem serves other tests.
const HELPER_WORDS: &[&str] = &["main", "util", "helper", "support"];

/// The kind of the file at a path. Trained models depend on its answers, through their features.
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

/// Whether a file is of [`Kind::Test`], or is named after a test class wherever it lies.
pub fn is_test_or_test_class(path: &str) -> bool {
    kind(path) == Kind::Test || stem_ends_with(path, TEST_CLASS_ENDINGS)
}

/// Whether a C or C++ source file holds tests. Lying in a folder of tests is not enough: its name must say so.
pub fn is_compiled_test(path: &str) -> bool {
    (is_test_or_test_class(path) || stem_ends_with(path, COMPILED_TEST_ENDINGS))
        && normalized_stem(path).contains("test")
}

/// Whether a test file, such as `test_helpers.c`, is there for other tests to use.
pub fn is_test_helper(path: &str) -> bool {
    let stem = normalized_stem(path);
    HELPER_WORDS.iter().any(|word| stem.contains(word))
}

/// The letters and digits of a file's stem, in lower case: `carttest` for `cart_test.cc`.
pub fn normalized_stem(path: &str) -> String {
    paths::normalize_name(paths::stem(path))
}

/// The normalized stem of the file that a test file is named after: `cart` for `cart_test.cc` or `test_cart.py`.
pub fn tested_stem(path: &str) -> Option<String> {
    let stem = normalized_stem(path);
    let without_ending = || ["unittest", "tests", "test"].iter().find_map(|ending| stem.strip_suffix(ending));
    stem.strip_prefix("test").or_else(without_ending).map(str::to_owned)
}

/// The folder whose code a test file tests: the one above its outermost folder of tests, or else its own.
pub fn tested_folder(path: &str) -> &str {
    let is_test_folder = |folder: &&str| MODULE_TEST_FOLDERS.contains(&paths::file_name(folder));
    paths::folder(paths::ancestors(path).filter(is_test_folder).last().unwrap_or(path))
}

fn stem_ends_with(path: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| paths::stem(path).ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_question_about_tests_has_its_own_answer() {
        for (path, answers) in [
            ("src/cart_test.cc", [true, true, true]),
            ("tests/fixture.cc", [true, true, false]),
            ("src/CartTest.cc", [false, true, true]),
            ("src/cart_unittest.cc", [false, false, true]),
            ("src/latest.cc", [false, false, false]),
        ] {
            let found = [kind(path) == Kind::Test, is_test_or_test_class(path), is_compiled_test(path)];
            assert_eq!(found, answers, "{path}");
        }
    }

    #[test]
    fn a_test_file_points_to_what_it_tests() {
        assert_eq!(tested_stem("a/cart_unittest.cc").unwrap(), "cart");
        assert_eq!(tested_stem("a/test_cart.py").unwrap(), "cart");
        assert_eq!(tested_stem("tests/cart.cc"), None);
        assert_eq!(tested_folder("shop/tests/deep/spec/a.cc"), "shop");
        assert_eq!(tested_folder("shop/cart_test.cc"), "shop");
    }
}
