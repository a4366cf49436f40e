//! What a test's name suggests about where its code lies.
//!
//! A hint does not depend on whether the kind was stated. One history holds results with a kind and
//! results without, and a test must get the same features and the same reach from both.

use super::parts::TestIdentity;
use super::syntax::{SCOPE, after_last, split_scope};
use crate::paths;

/// A Rust test at a crate's root has at most a package, a binary, a `tests` module and its own name.
const MAX_PARTS_AT_CRATE_ROOT: usize = 4;

/// The package that a name puts its test in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Namespace<'a> {
    /// A Go import path or a Cargo package, which `::` joins to a function.
    OfFunction(&'a str),
    /// A package such as `com.shop`, which a dot joins to a class.
    OfClass(&'a str),
}

/// A path that stands for a test, for comparing it with the paths of a change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The test's file, or a path that is made from its name.
    pub path: String,
    /// The path starts at the repository's root. One made from a package lacks the folders above that.
    pub is_rooted: bool,
}

impl<'a> TestIdentity<'a> {
    /// Whether the whole name is the path of a source file.
    pub fn is_source_file(self) -> bool {
        paths::has_source_extension(self.name())
    }

    /// Whether the name is one word, with no folder, package or scope.
    pub fn is_unqualified(self) -> bool {
        !self.name().contains(['/', '.', ':'])
    }

    /// The stated file, or else [`Self::path_hint`].
    pub fn file_hint(self) -> &'a str {
        self.stated_file().unwrap_or_else(|| self.path_hint())
    }

    /// The last word of the name, which a class's file is likely named after: `CartTest` for `com.shop.CartTest`.
    pub fn class_hint(self) -> &'a str {
        after_last(self.name(), ['.', '/', '\\', ':'])
    }

    /// The first word of the name, which a GoogleTest file is likely named after: `CartTest` for `CartTest.Adds`.
    pub fn suite_hint(self) -> &'a str {
        self.name().split_once(['.', '/']).map_or(self.name(), |(suite, _)| suite)
    }

    /// Every word that may be a GoogleTest suite: all but the case, as in `Sizes/CartTest.Adds/0` or `unit.CartTest.Adds`.
    pub fn suite_hints(self) -> impl Iterator<Item = &'a str> {
        let suite = self.name().rsplit_once('.').map_or(self.name(), |(suite, _)| suite);
        suite.split(['.', '/', ':', '<'])
    }

    /// The stem of the stated file, or else the name after its last dot, which is a class's own name.
    pub fn stem_hint(self) -> &'a str {
        self.stated_file().map_or_else(|| after_last(self.name(), ['.']), paths::stem)
    }

    /// What stands before the first `::`, which for a Go or Rust test is its package.
    pub fn package_hint(self) -> Option<&'a str> {
        split_scope(self.name()).map(|(package, _)| package)
    }

    /// The package around the test. A title or a lone word has none.
    pub fn namespace(self) -> Option<Namespace<'a>> {
        let name = self.name();
        match split_scope(name) {
            Some((package, function)) if !function.is_empty() => Some(Namespace::OfFunction(package)),
            _ if name.contains(' ') => None,
            _ => name.rsplit_once('.').map(|(package, _)| Namespace::OfClass(package)),
        }
    }

    /// For a Rust test, the way down from its package: perhaps its binary, its modules, and its function.
    pub fn rust_path(self) -> impl Iterator<Item = &'a str> + Clone {
        split_scope(self.name()).map_or("", |(_, path)| path).split(SCOPE)
    }

    /// For a Rust test, every word of its name that a source file may be named after.
    pub fn rust_module_hints(self) -> impl Iterator<Item = &'a str> {
        self.name().split([':', '/']).filter(|word| !word.is_empty())
    }

    /// For a Rust test, whether its name is short enough for it to lie in `lib.rs` or `main.rs`.
    pub fn may_be_at_crate_root(self) -> bool {
        self.name().split(SCOPE).count() <= MAX_PARTS_AT_CRATE_ROOT
    }

    /// The test's stated file, or else a path that is made from its name.
    pub fn location(self) -> Location {
        let name = self.name();
        let (path, is_rooted) = match self.stated_file() {
            Some(file) => (file.to_owned(), true),
            None if name.contains(SCOPE) => (name.replace(SCOPE, "/"), false),
            None if name.contains('/') || self.is_source_file() => (name.to_owned(), true),
            None => (name.replace(['.', '\\'], "/"), false),
        };
        Location { path, is_rooted }
    }

    /// Each file or class that may hold the test, as its folder or package and its own name.
    ///
    /// That is the test's file, if it has one. Otherwise it is each word of the name that does not just name a
    /// package, from the first: `CartTest` in `com.shop.`, and then `adds`, for `com.shop.CartTest::adds`.
    pub fn places_of_code(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        const SEPARATORS: [char; 8] = ['.', '/', '\\', ':', '$', '+', '#', ' '];
        let file = self.file().map(|file| (paths::folder(file), paths::file_name(file)));
        let name = if file.is_some() { "" } else { self.name() };
        let words = name.split(SEPARATORS).scan(0, move |start, word| {
            let place = (&name[..*start], word);
            *start += word.len() + 1;
            Some(place)
        });
        let is_package = |word: &str| word.chars().all(|letter| letter.is_lowercase() || letter.is_numeric());
        file.into_iter().chain(words.filter(move |(_, word)| !is_package(word)))
    }

    /// The part of the name that stays when `file`, which holds the test, is renamed: a function or a second
    /// class. It is empty for the file itself, and for the class that the file is named after.
    pub fn place_in_file(self, file: &str) -> &'a str {
        let name = self.name();
        match split_scope(name) {
            Some((scope, within)) if paths::ends_with(file, scope) => within,
            Some(_) => name.rsplit(SCOPE).next().unwrap_or_default(),
            None if paths::ends_with(file, name) => "",
            None => {
                let class = after_last(name, ['.', ' ']);
                if class == paths::stem(file) { "" } else { class }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_location_is_the_file_or_is_made_from_the_name() {
        for (name, file, path, is_rooted) in [
            ("com.shop.CartTest", Some("src/CartTest.java"), "src/CartTest.java", true),
            ("com.shop.CartTest", None, "com/shop/CartTest", false),
            ("Shop\\CartTest", None, "Shop/CartTest", false),
            ("example.org/cart::TestAdd", None, "example.org/cart/TestAdd", false),
            ("cart/cart_test", None, "cart/cart_test", true),
            ("test_cart.py", None, "test_cart.py", true),
        ] {
            let expected = Location { path: path.to_owned(), is_rooted };
            assert_eq!(TestIdentity::new(name, None, file).location(), expected);
        }
    }

    #[test]
    fn the_place_in_a_file_is_what_a_rename_keeps() {
        for (name, file, place) in [
            ("a.py::TestA::test_b", "tests/a.py", "TestA::test_b"),
            ("shop::cart::adds", "src/cart.rs", "adds"),
            ("a.py", "tests/a.py", ""),
            ("com.shop.CartTest", "com/shop/CartTest.kt", ""),
            (":app OtherTest", "CartTest.kt", "OtherTest"),
        ] {
            assert_eq!(TestIdentity::bare(name).place_in_file(file), place, "{name}");
        }
    }

    #[test]
    fn a_stated_file_beats_the_name() {
        let stated = TestIdentity::new("a.py::test_b", None, Some("tests/c.py"));
        assert_eq!((stated.file_hint(), stated.stem_hint()), ("tests/c.py", "c"));
        assert_eq!(TestIdentity::bare("a.py::test_b").file_hint(), "a.py");
        let class = TestIdentity::bare("com.shop.CartTest");
        assert_eq!((class.file(), class.file_hint(), class.stem_hint()), (None, class.name(), "CartTest"));
    }

    #[test]
    fn only_functions_and_dotted_classes_have_a_namespace() {
        for (name, namespace) in [
            ("example.org/cart::TestAdd", Some(Namespace::OfFunction("example.org/cart"))),
            ("com.shop.CartTest", Some(Namespace::OfClass("com.shop"))),
            ("it costs 1.50", None),
            ("CartTest", None),
        ] {
            assert_eq!(TestIdentity::bare(name).namespace(), namespace, "{name}");
        }
    }
}
