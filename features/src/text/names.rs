//! How close a changed path is to each test, by folders and by the words in their names.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use shortlist_core::identity::Location;
use shortlist_core::{Name, TestIdentity, paths};

use super::words::WordIndex;

/// Folders that tell code from its tests, and so nothing about which code.
pub const LAYOUT: [&str; 12] = [
    "src",
    "main",
    "lib",
    "test",
    "tests",
    "spec",
    "__tests__",
    "java",
    "kotlin",
    "scala",
    "groovy",
    "resources",
];

/// Tests named for threads, clocks or networks fail by chance more often, in any project.
const RACY: &str = "async cluster concurr connect e2e http integrat lock network parallel perf pool race remote \
                    schedul server socket stress thread timeout timer";

/// The folders and words of all tests, in the order of their ids.
#[derive(Clone, Debug, Default)]
pub struct NameIndex {
    /// The words of each test's whole path.
    pub path_words: WordIndex,
    /// The words of the stem of each test's path.
    pub name_words: WordIndex,
    /// The names that folders are made of.
    pub(crate) parts: IndexSet<String, FxBuildHasher>,
    /// The distinct folders that tests lie in.
    pub(crate) folders: IndexSet<Folder, FxBuildHasher>,
    /// Each test's position in `folders`.
    pub(crate) folder_of_test: Vec<usize>,
    /// How many of [`RACY`] each test's name holds.
    pub racy_words: Vec<f32>,
    /// How many folders each test lies in.
    pub depths: Vec<f32>,
}

/// How a test's folder compares with a changed one.
#[derive(Clone, Copy)]
pub struct FolderMatch {
    /// The steps up and down from one folder to the other.
    pub distance: usize,
    /// How many parts they share at the start.
    pub leading: usize,
    /// How many parts they share at the end.
    pub trailing: usize,
}

impl NameIndex {
    /// Indexes tests, each given by its name and perhaps its file.
    pub fn new<'a>(tests: impl Iterator<Item = (&'a Name, Option<&'a Name>)>) -> Self {
        let mut index = Self::default();
        index.extend(tests);
        index
    }

    /// Adds tests after those that are indexed already.
    pub fn extend<'a>(&mut self, tests: impl Iterator<Item = (&'a Name, Option<&'a Name>)>) {
        for (name, file) in tests {
            let Location { path, is_rooted } =
                TestIdentity::new(name, None, file.map(|file| &**file)).location();
            self.path_words.push(&path);
            self.name_words.push(paths::stem(&path));
            self.depths.push(path.matches('/').count() as f32);
            let stem = paths::stem(&path).to_lowercase();
            self.racy_words.push(RACY.split(' ').filter(|word| stem.contains(word)).count() as f32);
            let folder = Folder {
                parts: number_parts(paths::folder(&path), |part| self.parts.insert_full(part.to_owned()).0),
                rooted: is_rooted,
            };
            self.folder_of_test.push(self.folders.insert_full(folder).0);
        }
        self.path_words.weigh();
        self.name_words.weigh();
    }

    /// Each test's highest similarity to one of the changed paths.
    pub fn path_similarity(&self, changed: &[&str]) -> Vec<f32> {
        self.path_words.similarity(changed.iter().copied())
    }

    /// For each test, the sum of `values` over the live tests of its folder, and their number.
    pub fn folder_sums(&self, values: &[f32], live: &[usize]) -> impl Iterator<Item = (f32, f32)> {
        let mut sums = vec![(0.0, 0.0); self.folders.len()];
        for test in live {
            let (sum, tests) = &mut sums[self.folder_of_test[*test]];
            *sum += values[*test];
            *tests += 1.0;
        }
        self.folder_of_test.iter().map(move |folder| sums[*folder])
    }

    /// Each test's best match with the folder of any changed path.
    pub fn folder_matches(&self, changed_folders: &BTreeSet<&str>) -> Vec<FolderMatch> {
        // A part that no test has gets a number that matches none.
        let number = |part: &str| self.parts.get_index_of(part).unwrap_or(usize::MAX);
        let changed: Vec<Folder> = changed_folders
            .iter()
            .map(|folder| Folder { parts: number_parts(folder, number), rooted: true })
            .collect();
        let best_match = |folder: &Folder| {
            let none = FolderMatch { distance: usize::MAX, leading: 0, trailing: 0 };
            changed.iter().map(|changed| folder.compare(changed)).fold(none, |a, b| FolderMatch {
                distance: a.distance.min(b.distance),
                leading: a.leading.max(b.leading),
                trailing: a.trailing.max(b.trailing),
            })
        };
        let by_folder: Vec<FolderMatch> = self.folders.iter().map(best_match).collect();
        self.folder_of_test.iter().map(|folder| by_folder[*folder]).collect()
    }
}

/// A folder's path, with a number for each of its parts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Folder {
    pub(crate) parts: Vec<usize>,
    /// Whether the path starts at the repository's root.
    pub(crate) rooted: bool,
}

/// The number of each part of a folder's path, without the parts in [`LAYOUT`].
fn number_parts(path: &str, number: impl FnMut(&str) -> usize) -> Vec<usize> {
    path.split('/').filter(|part| !part.is_empty() && !LAYOUT.contains(part)).map(number).collect()
}

impl Folder {
    fn compare(&self, changed: &Self) -> FolderMatch {
        // A path that is made from a package is compared from where its first part appears.
        let start = match self.parts.first() {
            Some(first) if !self.rooted => changed.parts.iter().position(|part| part == first).unwrap_or(0),
            _ => 0,
        };
        let changed = &changed.parts[start..];
        let leading = self.parts.iter().zip(changed).take_while(|(a, b)| a == b).count();
        let trailing = self.parts.iter().rev().zip(changed.iter().rev()).take_while(|(a, b)| a == b).count();
        FolderMatch { distance: self.parts.len() + changed.len() - 2 * leading, leading, trailing }
    }
}
