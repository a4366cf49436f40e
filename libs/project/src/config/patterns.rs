//! The globs of `shortlist.toml`.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::Deserialize;

/// Patterns for paths and test names, which follow `.gitignore`: one without a slash matches at any
/// depth, and one that names a folder matches all that is in it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct PathPatterns {
    anywhere: GlobSet,
    /// The same, as if each began with a slash.
    anchored: GlobSet,
}

/// The patterns of one key: those for all suites, and a suite's own.
#[derive(Clone, Debug, Default)]
pub struct SuitePatterns {
    pub shared: PathPatterns,
    pub own: PathPatterns,
}

/// Patterns for branch names, in which `*` matches slashes too.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct BranchPatterns(GlobSet);

impl PathPatterns {
    pub fn is_empty(&self) -> bool {
        self.anywhere.is_empty()
    }

    pub fn matches(&self, path: &str) -> bool {
        self.anywhere.is_match(path)
    }

    pub fn matches_from_start(&self, path: &str) -> bool {
        self.anchored.is_match(path)
    }
}

impl BranchPatterns {
    pub fn matches(&self, branch: &str) -> bool {
        self.0.is_match(branch)
    }
}

impl TryFrom<Vec<String>> for PathPatterns {
    type Error = String;

    fn try_from(patterns: Vec<String>) -> Result<Self, String> {
        let (mut anywhere, mut anchored) = (Vec::new(), Vec::new());
        for pattern in checked(&patterns)? {
            if pattern.contains('\\') {
                return Err(format!("`{pattern}`: write paths with forward slashes"));
            }
            let pattern = pattern.trim_end_matches('/');
            let depth = if pattern.contains('/') { "" } else { "**/" };
            let pattern = pattern.trim_start_matches("./").trim_start_matches('/');
            // `pages/[id].test.js` is a file's name as well as a glob.
            for spelling in [pattern.to_owned(), globset::escape(pattern)] {
                anywhere.extend([format!("{depth}{spelling}"), format!("{depth}{spelling}/**")]);
                anchored.extend([format!("{spelling}/**"), spelling]);
            }
        }
        let set = |globs: Vec<String>| compile(globs.iter().map(String::as_str), true);
        Ok(Self { anywhere: set(anywhere)?, anchored: set(anchored)? })
    }
}

impl TryFrom<Vec<String>> for BranchPatterns {
    type Error = String;

    fn try_from(patterns: Vec<String>) -> Result<Self, String> {
        compile(checked(&patterns)?.into_iter(), false).map(Self)
    }
}

fn checked(patterns: &[String]) -> Result<Vec<&str>, String> {
    let patterns: Vec<&str> = patterns.iter().map(|pattern| pattern.trim()).collect();
    match patterns
        .iter()
        .find(|pattern| pattern.trim_matches(['/', '.']).is_empty() || pattern.starts_with('!'))
    {
        Some(pattern) => Err(format!("`{pattern}`: a pattern must name something, and cannot be negated")),
        None => Ok(patterns),
    }
}

fn compile<'a>(globs: impl Iterator<Item = &'a str>, slash_is_special: bool) -> Result<GlobSet, String> {
    let mut set = GlobSetBuilder::new();
    for glob in globs {
        set.add(
            GlobBuilder::new(glob)
                .literal_separator(slash_is_special)
                .build()
                .map_err(|cause| cause.to_string())?,
        );
    }
    set.build().map_err(|cause| cause.to_string())
}
