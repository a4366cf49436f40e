//! Gives critical code more weight, so that the tests which cover it come earlier.

use anyhow::{Result, ensure};
use shortlist_core::wording::some_of;
use shortlist_project::config::PathPatterns;

use super::suite_coverage::{MUTANT_PREFIX, SuiteCoverage};

/// The elements that match a pattern, and how much more they count than the others.
#[derive(Clone)]
pub struct CriticalCode {
    /// The pattern as the user wrote it, for messages.
    written: String,
    patterns: PathPatterns,
    weight: f64,
}

impl CriticalCode {
    /// Takes a path pattern as `shortlist.toml` has them. The error says what is wrong with it.
    pub fn new(pattern: &str, weight: f64) -> Result<Self, String> {
        Ok(Self { written: pattern.to_owned(), patterns: vec![pattern.to_owned()].try_into()?, weight })
    }

    /// Multiplies the weight of each matching element. It is an error if none matches.
    pub fn apply(&self, suite: &mut SuiteCoverage) -> Result<()> {
        let mut any_matched = false;
        for (element, weight) in suite.elements.iter().zip(&mut suite.problem.weights) {
            if self.matches(element) {
                *weight *= self.weight;
                any_matched = true;
            }
        }
        ensure!(
            any_matched,
            "--critical {} matches no element; they are {}",
            self.written,
            some_of(&suite.elements)
        );
        Ok(())
    }

    /// Whether the pattern matches an element's name, such as `src/cart.c:12`, or its file.
    fn matches(&self, element: &str) -> bool {
        let name = element.trim_start_matches(MUTANT_PREFIX);
        let file = name.rsplit_once(':').map_or(name, |(file, _)| file);
        // A report's paths may start anywhere above the repository.
        let shorter_paths = file.match_indices('/').map(|(slash, _)| &file[slash + 1..]);
        [name, file].into_iter().chain(shorter_paths).any(|path| self.patterns.matches(path))
    }
}
