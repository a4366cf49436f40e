//! The patterns of `ignore`. A wrong match skips tests, so they match less than other path patterns do.

use std::path::Path;

use serde::Deserialize;

use super::patterns::PathPatterns;

/// One pattern of `ignore`. It starts at the folder of `shortlist.toml`, unless it is for a kind of file.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct IgnorePattern {
    text: String,
    globs: PathPatterns,
    scope: Scope,
}

/// What an `ignore` pattern is compared with.
#[derive(Clone, Copy, Debug)]
enum Scope {
    /// The name of a file at any depth, for a pattern such as `*.md`.
    FileName,
    /// The path from the folder of `shortlist.toml`, or from one above it for each leading `../`.
    Path { folders_up: usize },
}

impl TryFrom<String> for IgnorePattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let text = text.trim().to_owned();
        let glob = text.trim_start_matches("../");
        let scope = if text.starts_with('*') && !text.contains('/') {
            Scope::FileName
        } else {
            Scope::Path { folders_up: (text.len() - glob.len()) / "../".len() }
        };
        let globs = vec![glob.to_owned()].try_into()?;
        Ok(Self { text, globs, scope })
    }
}

impl IgnorePattern {
    fn matches(&self, path: &Path, config_folder: &Path) -> bool {
        let subject = match self.scope {
            Scope::FileName => path.file_name().map(Path::new),
            Scope::Path { folders_up } => {
                config_folder.ancestors().nth(folders_up).and_then(|base| path.strip_prefix(base).ok())
            }
        };
        subject.and_then(Path::to_str).is_some_and(|subject| self.globs.matches_from_start(subject))
    }
}

/// The patterns that `ignore` gives for one suite.
#[derive(Clone, Debug)]
pub struct IgnorePatterns {
    /// The patterns in the top table, which apply to every suite.
    pub(super) shared: Vec<IgnorePattern>,
    /// The patterns in the suite's own table.
    pub(super) own: Vec<IgnorePattern>,
}

impl IgnorePatterns {
    /// The first pattern that ignores a path, as it is written. All three paths start at the repository's root.
    pub(crate) fn first_match(&self, path: &Path, config_folder: &Path, suite_root: &Path) -> Option<&str> {
        let is_in_suite = path.starts_with(suite_root);
        let ignores = |pattern: &&IgnorePattern| {
            // A pattern that holds the suite's whole root, such as `services/*`, is meant for its siblings.
            let holds_suite = || {
                matches!(pattern.scope, Scope::Path { .. })
                    && suite_root != config_folder
                    && pattern.matches(suite_root, config_folder)
            };
            pattern.matches(path, config_folder) && !(is_in_suite && holds_suite())
        };
        // A suite's own `*.json` says nothing of the files of shared code.
        let own =
            self.own.iter().filter(|pattern| is_in_suite || matches!(pattern.scope, Scope::Path { .. }));
        self.shared.iter().chain(own).find(ignores).map(|pattern| pattern.text.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a pattern ignores the path from the top table, and from the suite's own.
    fn ignores(pattern: &str, path: &str) -> [bool; 2] {
        let one = vec![IgnorePattern::try_from(pattern.to_owned()).unwrap()];
        [IgnorePatterns { shared: one.clone(), own: vec![] }, IgnorePatterns { shared: vec![], own: one }]
            .map(|patterns| {
                patterns.first_match(Path::new(path), Path::new("shop"), Path::new("shop/apps/web")).is_some()
            })
    }

    #[test]
    fn a_pattern_starts_at_the_configurations_folder() {
        for (pattern, ignored, other) in [
            ("services/", "shop/services/a.py", "shop/apps/web/src/services/a.ts"),
            ("/services/", "shop/services/a.py", "shop/apps/web/services/a.ts"),
            ("services", "shop/services/a.py", "services/a.py"),
            ("api/v1", "shop/api/v1/a.py", "shop/apps/web/api/v1/a.ts"),
            ("main.py", "shop/main.py", "shop/apps/web/main.py"),
            ("../tools/", "tools/a.py", "shop/tools/a.py"),
            ("**/docs/", "shop/apps/web/docs/a.md", "docs/a.md"),
            ("apps/*", "shop/apps/api/a.py", "shop/apps/web/a.ts"),
            ("apps/", "shop/apps/api/a.py", "shop/apps/web/a.ts"),
            ("*.js", "shop/apps/web/src/a.js", "shop/apps/web/chart.js/a.ts"),
        ] {
            assert_eq!(ignores(pattern, ignored), [true; 2], "{pattern} on {ignored}");
            assert_eq!(ignores(pattern, other), [false; 2], "{pattern} on {other}");
        }
    }

    #[test]
    fn a_suites_own_kind_of_file_is_ignored_only_in_its_root() {
        assert_eq!(ignores("*.json", "shop/shared/schema.json"), [true, false]);
    }
}
