//! The version of a runner, and whether Shortlist can work with it.

use std::fmt;

use anyhow::{Result, ensure};

/// A release's numbers, the most significant first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32, pub u32);

impl Version {
    /// The first version in a text such as `go1.21rc2` or `ctest version 3.28.3`.
    pub fn find_in(text: &str) -> Option<Self> {
        text.split(|c: char| !c.is_ascii_digit() && c != '.').find_map(|word| {
            let mut numbers = word.split('.').map_while(|number| number.parse().ok());
            Some(Self(numbers.next()?, numbers.next()?, numbers.next().unwrap_or(0)))
        })
    }

    /// Fails if this version of `runner` is older than `oldest`.
    pub fn ensure_at_least(self, oldest: Self, runner: &str) -> Result<()> {
        ensure!(self >= oldest, "Shortlist needs {runner} {oldest} or later, and this is {self}");
        Ok(())
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self(major, 0, 0) => write!(formatter, "{major}"),
            Self(major, minor, 0) => write!(formatter, "{major}.{minor}"),
            Self(major, minor, patch) => write!(formatter, "{major}.{minor}.{patch}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_found_among_other_words() {
        for (text, expected) in [
            ("go1.21rc2", Some(Version(1, 21, 0))),
            ("ctest3 version 3.9.6\n", Some(Version(3, 9, 6))),
            ("cargo-nextest 0.9.143-b.1 (60fa45f63 2026-08-04)", Some(Version(0, 9, 143))),
            ("Done in 3 steps.", None),
        ] {
            assert_eq!(Version::find_in(text), expected, "{text}");
        }
    }
}
