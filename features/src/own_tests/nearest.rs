//! Which of several test files of one name lie nearest to a changed file.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::text::names::LAYOUT;

/// Folders that say what sort of test they hold, and so nothing about which code it tests.
const SORTS_OF_TEST: [&str; 7] = ["unit", "unittests", "integration", "functional", "e2e", "it", "specs"];
/// If more folders than this are equally near, and none mirrors the changed folder, they hold the tests of other
/// files. This is not tuned.
const MAX_EQUALLY_NEAR: usize = 3;
/// A name that more folders than this have does not help to find the nearest. It bounds the work for each
/// changed file, and is not tuned.
const MAX_FOLDERS_OF_RARE_NAME: usize = 64;

/// The names in a folder's path, or in a package, that say which code it is about.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct FolderNames(BTreeSet<String>);

impl FolderNames {
    /// Dots divide names too, so that `Shop.Tests/Web` and `com.shop.web` both have `shop` and `web`.
    pub fn of(folder: &str) -> Self {
        let names = folder.split(['/', '\\', '.', ':', ' ']).map(str::to_lowercase);
        let is_layout =
            |name: &str| name.is_empty() || LAYOUT.contains(&name) || SORTS_OF_TEST.contains(&name);
        Self(names.filter(|name| !is_layout(name)).collect())
    }
}

/// The indexes of the test folders that are nearest to any of the changed folders.
pub fn nearest(tests: &[FolderNames], changed: impl Iterator<Item = FolderNames>) -> BTreeSet<usize> {
    let mut with_name: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    for (index, folder) in tests.iter().enumerate() {
        for name in &folder.0 {
            with_name.entry(name).or_default().push(index);
        }
    }
    let without_names: Vec<usize> = (0..tests.len()).filter(|index| tests[*index].0.is_empty()).collect();
    // Names that no test has decide nothing, and without them many changed folders are the same.
    let mut distinct = BTreeSet::new();
    for mut folder in changed {
        folder.0.retain(|name| with_name.contains_key(name.as_str()));
        distinct.insert(folder);
    }

    let mut found = BTreeSet::new();
    for folder in &distinct {
        let lists = folder.0.iter().map(|name| &with_name[name.as_str()]);
        let candidates: BTreeSet<usize> = match lists.clone().map(Vec::len).min() {
            Some(shortest) => {
                let rare = lists.filter(|list| list.len() <= shortest.max(MAX_FOLDERS_OF_RARE_NAME));
                rare.flatten().chain(&without_names).copied().collect()
            }
            None => (0..tests.len()).collect(),
        };
        // A folder mirrors the changed one if it has no other names, as `tests/cart` does for `src/shop/cart`.
        let mirrors = candidates.iter().copied().filter(|index| tests[*index].0.is_subset(&folder.0));
        found.extend(most_alike(tests, mirrors, folder));
        let of_all = most_alike(tests, candidates.into_iter(), folder);
        if of_all.len() <= MAX_EQUALLY_NEAR {
            found.extend(of_all);
        }
    }
    found
}

/// The candidates that share the most names with the changed folder, and of those the ones with the fewest names.
fn most_alike(
    tests: &[FolderNames],
    candidates: impl Iterator<Item = usize>,
    changed: &FolderNames,
) -> Vec<usize> {
    let likeness =
        |FolderNames(names): &FolderNames| (names.intersection(&changed.0).count(), Reverse(names.len()));
    let rated: Vec<_> = candidates.map(|index| (index, likeness(&tests[index]))).collect();
    let best = rated.iter().map(|(_, likeness)| *likeness).max();
    rated.into_iter().filter(|(_, likeness)| Some(*likeness) == best).map(|(index, _)| index).collect()
}
