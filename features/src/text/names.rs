//! How close a changed path is to each test, by folders and by the words in their names.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use shortlist_core::identity::Location;
use shortlist_core::{Name, TestIdentity, paths};

use super::words::WordIndex;

/// Folders that tell code from its tests, and so nothing about which code.
const LAYOUT: [&str; 12] = [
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

#[derive(Clone, Debug, Default)]
pub struct NameIndex {
    pub path_words: WordIndex,
    pub name_words: WordIndex,
    /// The names that folders are made of.
    pub(crate) parts: IndexSet<String, FxBuildHasher>,
    pub(crate) folders: IndexSet<Folder, FxBuildHasher>,
    pub(crate) folder_of_test: Vec<usize>,
    /// How many of [`RACY`] each test's name holds.
    pub racy_words: Vec<f32>,
    /// How many folders each test lies in.
    pub depths: Vec<f32>,
}

#[derive(Clone, Copy)]
pub struct FolderMatch {
    pub distance: usize,
    pub leading: usize,
    pub trailing: usize,
}

impl NameIndex {
    pub fn new<'a>(tests: impl Iterator<Item = (&'a Name, Option<&'a Name>)>) -> Self {
        let mut index = Self::default();
        index.extend(tests);
        index
    }

    pub fn extend<'a>(&mut self, tests: impl Iterator<Item = (&'a Name, Option<&'a Name>)>) {
        for (name, file) in tests {
            let Location { path, is_rooted: rooted } =
                TestIdentity::new(name, None, file.map(|file| &**file)).location();
            self.path_words.push(&path);
            self.name_words.push(paths::stem(&path));
            self.depths.push(path.matches('/').count() as f32);
            let stem = paths::stem(&path).to_lowercase();
            self.racy_words.push(RACY.split(' ').filter(|word| stem.contains(word)).count() as f32);
            let folder =
                Folder::new(paths::folder(&path), rooted, |part| self.parts.insert_full(part.to_owned()).0);
            self.folder_of_test.push(self.folders.insert_full(folder).0);
        }
        self.path_words.weigh();
        self.name_words.weigh();
    }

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
        let number = |part: &str| self.parts.get_index_of(part).unwrap_or(usize::MAX);
        let changed: Vec<Folder> =
            changed_folders.iter().map(|folder| Folder::new(folder, true, number)).collect();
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

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Folder {
    pub(crate) parts: Vec<usize>,
    pub(crate) rooted: bool,
}

impl Folder {
    fn new(path: &str, rooted: bool, number: impl FnMut(&str) -> usize) -> Self {
        let parts = path.split('/').filter(|part| !part.is_empty() && !LAYOUT.contains(part));
        Self { parts: parts.map(number).collect(), rooted }
    }

    fn compare(&self, changed: &Self) -> FolderMatch {
        let aligned = |first| changed.parts.iter().position(|part| part == first);
        let start = self.parts.first().filter(|_| !self.rooted).and_then(aligned).unwrap_or(0);
        let changed = &changed.parts[start..];
        let leading = self.parts.iter().zip(changed).take_while(|(a, b)| a == b).count();
        let trailing = self.parts.iter().rev().zip(changed.iter().rev()).take_while(|(a, b)| a == b).count();
        FolderMatch { distance: self.parts.len() + changed.len() - 2 * leading, leading, trailing }
    }
}
