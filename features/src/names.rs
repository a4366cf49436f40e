//! How close a changed path is to each test, by folders and by the words in their names.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use shortlist_datasets::{Name, paths};

type Set<T> = IndexSet<T, FxBuildHasher>;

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

#[derive(Clone, Debug, Default)]
pub struct NameIndex {
    path_words: WordIndex,
    name_words: WordIndex,
    folders: Set<Folder>,
    folder_of_test: Vec<usize>,
}

/// The best match of each test with any of some paths.
pub struct Closeness {
    pub path_similarity: Vec<f32>,
    pub name_similarity: Vec<f32>,
    pub shared_words: Vec<f32>,
    /// By folder: see [`NameIndex::folder_of`].
    pub folders: Vec<FolderMatch>,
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
            let (path, rooted) = location(name, file.map(|file| &**file));
            self.path_words.push(&path);
            self.name_words.push(paths::stem(&path));
            self.folder_of_test.push(self.folders.insert_full(Folder::new(paths::folder(&path), rooted)).0);
        }
        self.path_words.weigh();
        self.name_words.weigh();
    }

    pub fn folder_of(&self, test: usize) -> usize {
        self.folder_of_test[test]
    }

    pub fn folder_count(&self) -> usize {
        self.folders.len()
    }

    pub fn closeness(&self, changed: &[&str]) -> Closeness {
        let (path_similarity, shared_words) = self.path_words.best_matches(changed.iter().copied());
        let name_similarity = self.name_similarity(changed);
        let changed_folders: BTreeSet<&str> = changed.iter().map(|path| paths::folder(path)).collect();
        let changed_folders: Vec<Folder> =
            changed_folders.iter().map(|folder| Folder::new(folder, true)).collect();
        let best_match = |folder: &Folder| {
            let none = FolderMatch { distance: usize::MAX, leading: 0, trailing: 0 };
            changed_folders.iter().map(|changed| folder.compare(changed)).fold(none, |a, b| FolderMatch {
                distance: a.distance.min(b.distance),
                leading: a.leading.max(b.leading),
                trailing: a.trailing.max(b.trailing),
            })
        };
        Closeness {
            path_similarity,
            name_similarity,
            shared_words,
            folders: self.folders.iter().map(best_match).collect(),
        }
    }

    fn name_similarity(&self, changed: &[&str]) -> Vec<f32> {
        self.name_words.best_matches(changed.iter().map(|path| paths::stem(path))).0
    }

    /// Each test's similarity to the nearest of some other tests.
    pub fn similarity_to_tests(&self, tests: &[usize]) -> Vec<f32> {
        let queries = tests.iter().map(|test| (self.path_words.words_of_test[*test].clone(), 0));
        self.path_words.best_matches_of(queries).0
    }
}

/// A test's file, or a path made from its name. The latter lacks the folders above its package.
fn location(name: &str, file: Option<&str>) -> (String, bool) {
    match file {
        Some(file) => (file.to_owned(), true),
        None if name.contains("::") => (name.replace("::", "/"), false),
        None if name.contains('/') || paths::is_test_file(name) => (name.to_owned(), true),
        None => (name.replace(['.', '\\'], "/"), false),
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Folder {
    parts: Vec<String>,
    rooted: bool,
}

impl Folder {
    fn new(path: &str, rooted: bool) -> Self {
        let parts = path.split('/').filter(|part| !part.is_empty() && !LAYOUT.contains(part));
        Self { parts: parts.map(str::to_owned).collect(), rooted }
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

/// Cosine similarity over words, with rare words weighing more.
#[derive(Clone, Debug, Default)]
struct WordIndex {
    words: Set<String>,
    tests_of_word: Vec<Vec<u32>>,
    words_of_test: Vec<Vec<usize>>,
    norms: Vec<f32>,
}

impl WordIndex {
    fn push(&mut self, text: &str) {
        let ids: Vec<usize> = words(text).into_iter().map(|word| self.words.insert_full(word).0).collect();
        self.tests_of_word.resize(self.words.len(), Vec::new());
        for id in &ids {
            self.tests_of_word[*id].push(self.words_of_test.len() as u32);
        }
        self.words_of_test.push(ids);
    }

    fn weight(&self, tests_with_word: usize) -> f32 {
        ((self.words_of_test.len() + 2) as f32 / (tests_with_word + 1) as f32).ln().powi(2)
    }

    fn weigh(&mut self) {
        let weights: Vec<f32> = self.tests_of_word.iter().map(|tests| self.weight(tests.len())).collect();
        let norm = |words: &Vec<usize>| words.iter().map(|word| weights[*word]).sum::<f32>().sqrt() + 1e-6;
        self.norms = self.words_of_test.iter().map(norm).collect();
    }

    /// For each test, the highest similarity to one of the texts and the most words shared with one.
    fn best_matches<'a>(&self, texts: impl Iterator<Item = &'a str>) -> (Vec<f32>, Vec<f32>) {
        self.best_matches_of(texts.map(|text| {
            let words = words(text);
            let known: Vec<usize> = words.iter().filter_map(|word| self.words.get_index_of(word)).collect();
            let unknown = words.len() - known.len();
            (known, unknown)
        }))
    }

    fn best_matches_of(&self, queries: impl Iterator<Item = (Vec<usize>, usize)>) -> (Vec<f32>, Vec<f32>) {
        let zeros = || vec![0.0_f32; self.norms.len()];
        let (mut similarity, mut most_shared, mut product, mut shared) = (zeros(), zeros(), zeros(), zeros());
        for (known, unknown) in queries {
            let mut mass = unknown as f32 * self.weight(0);
            for tests in known.iter().map(|word| &self.tests_of_word[*word]) {
                let weight = self.weight(tests.len());
                mass += weight;
                for test in tests {
                    product[*test as usize] += weight;
                    shared[*test as usize] += 1.0;
                }
            }
            let scale = 1.0 / (mass.sqrt() + 1e-6);
            for (best, product) in similarity.iter_mut().zip(&mut product) {
                *best = best.max(std::mem::take(product) * scale);
            }
            for (best, shared) in most_shared.iter_mut().zip(&mut shared) {
                *best = best.max(std::mem::take(shared));
            }
        }
        similarity.iter_mut().zip(&self.norms).for_each(|(similarity, norm)| *similarity /= norm);
        (similarity, most_shared)
    }
}

/// The distinct words of a path: `HTTPClientTests` holds `http` and `client`.
fn words(text: &str) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for run in text.split(|c: char| !c.is_alphabetic()) {
        let letters: Vec<(usize, char)> = run.char_indices().collect();
        let upper = |k: usize| letters.get(k).map(|(_, letter)| letter.is_uppercase());
        let starts_word = |k: &usize| {
            upper(*k) == Some(true) && (upper(k - 1) == Some(false) || upper(k + 1) == Some(false))
        };
        let mut start = 0;
        for end in (1..letters.len()).filter(starts_word).map(|k| letters[k].0).chain([run.len()]) {
            let word = run[start..end].to_lowercase();
            let word = word.trim_end_matches('s');
            if !matches!(word, "" | "test" | "suite" | "spec") {
                found.insert(word.to_owned());
            }
            start = end;
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_split_at_case_and_punctuation() {
        assert_eq!(
            Vec::from_iter(words("src/HTTPClientTests_größe2.rs")),
            ["client", "größe", "http", "r", "src"]
        );
    }
}
