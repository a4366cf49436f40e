//! The suites, titles and classes that some source files declare.

use std::collections::HashMap;

use shortlist_core::{TestIdentity, TestKind, paths};

/// The name of a class follows one of these.
const CLASS_KEYWORDS: [&str; 4] = ["class", "Class", "object", "type"];

/// For each declared name, the files that declare it.
#[derive(Default)]
pub struct Declarations<'a> {
    /// These come from the macros of GoogleTest, Catch2, doctest and Boost.Test.
    suites_and_titles: HashMap<String, Vec<&'a str>>,
    classes: HashMap<String, Vec<&'a str>>,
}

impl<'a> Declarations<'a> {
    /// Whether no file has declared anything.
    pub fn is_empty(&self) -> bool {
        self.suites_and_titles.is_empty() && self.classes.is_empty()
    }

    /// Adds what macros such as `TEST_F(Cart, Adds)` and `TEST_CASE("adds")` declare, and counts them.
    pub fn add_test_macros(&mut self, file: &'a str, text: &str) -> usize {
        let mut macros = 0;
        for (place, _) in text.match_indices('(') {
            let name = text[..place].trim_end().rsplit(is_separator).next().unwrap_or_default();
            if !name.split('_').any(|word| word == "TEST" || word == "SCENARIO") {
                continue;
            }
            macros += 1;
            let rest = &text[place + 1..];
            let arguments = rest.split([')', '"']).next().unwrap_or_default();
            let title = rest[arguments.len()..].strip_prefix('"').and_then(|title| title.split('"').next());
            // An instantiation names its own prefix before the suite.
            let suite = words(arguments).nth(usize::from(name.starts_with("INSTANTIATE")));
            if let Some(declared) = title.or(suite) {
                self.suites_and_titles.entry(declared.to_owned()).or_default().push(file);
            }
        }
        macros
    }

    /// Adds the classes of a file on the JVM or .NET.
    pub fn add_classes(&mut self, file: &'a str, text: &str) {
        for (keyword, name) in words(text).zip(words(text).skip(1)) {
            if CLASS_KEYWORDS.contains(&keyword) {
                self.classes.entry(name.to_owned()).or_default().push(file);
            }
        }
    }

    /// The files that declare the test's suite, title or class. A build may put a prefix before a test's name.
    pub fn files_of(&self, test: TestIdentity<'_>) -> Vec<&'a str> {
        let mut files = Vec::new();
        if !test.is_source_file() {
            files.extend(self.classes.get(test.class_hint()).into_iter().flatten());
        }
        if !self.suites_and_titles.is_empty() && test.file().is_none_or(paths::is_c_or_cpp) {
            for name in test.suite_hints().chain([test.name()]).flat_map(without_prefixes) {
                files.extend(self.suites_and_titles.get(name).into_iter().flatten());
            }
        }
        files
    }
}

/// Whether a Go file declares anything but test functions. Any test of its package may run that code, as
/// Ginkgo's specs, testify's methods and helpers are run.
pub fn has_shared_go_code(text: &str) -> bool {
    text.lines().any(|line| {
        let mut words = words(line);
        match words.next() {
            // Outside a function, `gofmt` does not indent.
            Some("var" | "const" | "type") => !line.starts_with('\t'),
            Some("func") if !line.starts_with('\t') => {
                let is_method = line.trim_start().trim_start_matches("func").trim_start().starts_with('(');
                is_method
                    || words.next().is_none_or(|name| name == "TestMain" || !TestKind::is_go_function(name))
            }
            _ => false,
        }
    })
}

/// The name itself, and what follows each mark in it.
fn without_prefixes(name: &str) -> impl Iterator<Item = &str> {
    let marks = name.match_indices(['.', ':', '/', '_', '-', ' ']);
    std::iter::once(name).chain(marks.map(|(place, _)| &name[place + 1..]))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(is_separator).filter(|word| !word.is_empty())
}

fn is_separator(character: char) -> bool {
    !character.is_alphanumeric() && character != '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_test_functions_are_not_shared_in_go() {
        assert!(!has_shared_go_code("package a\nfunc TestA(t *testing.T) {\n\tvar b = 1\n}\n"));
        for code in [
            "var _ = It(a)",
            "func (s *Suite) TestA() {}",
            "func TestMain(m *testing.M) {}",
            "func init() {}",
        ] {
            assert!(has_shared_go_code(code), "{code}");
        }
    }

    #[test]
    fn a_test_is_found_by_what_its_file_declares() {
        let mut declarations = Declarations::default();
        let text = "TEST_F (Sums,\n Adds) { f(Other); }\nINSTANTIATE_TEST_SUITE_P(Small, Rows, Values(1));\n\
                    TEST_CASE(\"it adds (twice)\", \"[tag]\") {}";
        assert_eq!(declarations.add_test_macros("a.cc", text), 3);
        declarations.add_classes("b.cs", "public partial class CartTests : Base {}");
        for (name, file) in [
            ("Sums.Adds", Some("a.cc")),
            ("unit_Sums.Adds", Some("a.cc")),
            ("Large/Rows.Fit/0", Some("a.cc")),
            ("unit: it adds (twice)", Some("a.cc")),
            ("Shop.CartTests", Some("b.cs")),
            ("Other.Adds", None),
            ("Shop.Base", None),
        ] {
            assert_eq!(declarations.files_of(TestIdentity::bare(name)).first().copied(), file, "{name}");
        }
    }
}
