//! The words in tests' paths and names.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// A word is common if at least one test in this many has it.
const COMMON: usize = 16;
/// This is added to each norm, so that a text with no words divides by more than zero.
const MIN_NORM: f32 = 1e-6;

/// Cosine similarity over words, with rare words weighing more.
#[derive(Clone, Debug, Default)]
pub struct WordIndex {
    pub(crate) lists: WordLists,
    tests_of_word: Vec<Vec<u32>>,
    norms: Vec<f32>,
    /// The most common words. Each has a bit in `masks`, which is quicker to scan than a long list of tests.
    common: Vec<u32>,
    /// For each test, the bits of the common words that it has.
    masks: Vec<u32>,
}

/// The words that each test has.
#[derive(Clone, Debug, Default)]
pub(crate) struct WordLists {
    pub(crate) words: IndexSet<String, FxBuildHasher>,
    /// The words of the first test, then those of the next.
    pub(crate) ids: Vec<u32>,
    /// Where each test's words end in `ids`.
    pub(crate) ends: Vec<u32>,
}

impl From<WordLists> for WordIndex {
    fn from(lists: WordLists) -> Self {
        let mut index = Self { lists, ..Self::default() };
        index.weigh();
        index
    }
}

/// A text that tests are compared with.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Query {
    /// The ids of its words that some test has.
    known: Vec<u32>,
    /// How many other words it has.
    unknown: usize,
}

impl WordIndex {
    /// Adds the next test's text. Call [`Self::weigh`] after the last one.
    pub fn push(&mut self, text: &str) {
        let WordLists { words: known, ids, ends } = &mut self.lists;
        ids.extend(words(text).into_iter().map(|word| known.insert_full(word).0 as u32));
        ends.push(ids.len() as u32);
    }

    /// The ids of a test's words.
    pub fn words_of(&self, test: usize) -> &[u32] {
        let WordLists { ids, ends, .. } = &self.lists;
        let start = if test == 0 { 0 } else { ends[test - 1] };
        &ids[start as usize..ends[test] as usize]
    }

    /// The square of a word's inverse document frequency.
    fn weight(&self, tests_with_word: usize) -> f32 {
        ((self.lists.ends.len() + 2) as f32 / (tests_with_word + 1) as f32).ln().powi(2)
    }

    /// Brings the weights and the lookup tables up to date with the tests that were pushed.
    pub fn weigh(&mut self) {
        let tests = self.lists.ends.len();
        let mut lists = std::mem::take(&mut self.tests_of_word);
        lists.resize(self.lists.words.len(), Vec::new());
        for test in self.norms.len()..tests {
            for word in self.words_of(test) {
                lists[*word as usize].push(test as u32);
            }
        }
        let weights: Vec<f32> = lists.iter().map(|tests| self.weight(tests.len())).collect();
        let norm =
            |words: &[u32]| words.iter().map(|word| weights[*word as usize]).sum::<f32>().sqrt() + MIN_NORM;
        self.norms = (0..tests).map(|test| norm(self.words_of(test))).collect();
        self.common =
            (0..lists.len() as u32).filter(|word| COMMON * lists[*word as usize].len() >= tests).collect();
        self.common.sort_by_key(|word| tests - lists[*word as usize].len());
        self.common.truncate(u32::BITS as usize);
        self.masks = vec![0; tests];
        for (bit, word) in self.common.iter().enumerate() {
            for test in &lists[*word as usize] {
                self.masks[*test as usize] |= 1 << bit;
            }
        }
        self.tests_of_word = lists;
    }

    fn queries<'a>(&self, texts: impl Iterator<Item = &'a str>) -> BTreeSet<Query> {
        let query = |text| {
            let words = words(text);
            let known = words.iter().filter_map(|word| Some(self.lists.words.get_index_of(word)? as u32));
            let known = Vec::from_iter(known);
            let unknown = words.len() - known.len();
            Query { known, unknown }
        };
        texts.map(query).collect()
    }

    /// Each test's highest similarity to one of the texts.
    pub fn similarity<'a>(&self, texts: impl Iterator<Item = &'a str>) -> Vec<f32> {
        self.similarity_to(&self.queries(texts))
    }

    /// Each test's similarity to the nearest of some other tests.
    pub fn similarity_to_tests(&self, tests: &[usize]) -> Vec<f32> {
        self.similarity_to(
            &tests.iter().map(|test| Query { known: self.words_of(*test).to_vec(), unknown: 0 }).collect(),
        )
    }

    /// The most words that each test shares with one of the texts.
    pub fn most_shared<'a>(&self, texts: impl Iterator<Item = &'a str>) -> Vec<f32> {
        let queries = self.queries(texts);
        self.highest_sums(
            queries.iter().map(|Query { known, .. }| (known.iter().map(|word| (*word, 1.0)).collect(), 1.0)),
        )
    }

    fn similarity_to(&self, queries: &BTreeSet<Query>) -> Vec<f32> {
        let mut similarity = self.highest_sums(queries.iter().map(|Query { known, unknown }| {
            let weighed =
                known.iter().map(|word| (*word, self.weight(self.tests_of_word[*word as usize].len())));
            let weighed = Vec::from_iter(weighed);
            let mass =
                weighed.iter().fold(*unknown as f32 * self.weight(0), |mass, (_, weight)| mass + weight);
            (weighed, 1.0 / (mass.sqrt() + MIN_NORM))
        }));
        for (similarity, norm) in similarity.iter_mut().zip(&self.norms) {
            *similarity /= norm;
        }
        similarity
    }

    /// Each query is some words with their weights, and a scale for the sum of those that a test has.
    fn highest_sums(&self, queries: impl Iterator<Item = (Vec<(u32, f32)>, f32)>) -> Vec<f32> {
        let mut highest = vec![0.0_f32; self.norms.len()];
        let mut sums = vec![0.0; self.norms.len()];
        for (words, scale) in queries {
            let tests_of = |word: &u32| self.tests_of_word[*word as usize].iter().map(|test| *test as usize);
            let mut is_dense = false;
            for (word, weight) in &words {
                match self.common.iter().position(|common| common == word) {
                    Some(bit) => {
                        add_where_set(&mut sums, &self.masks, 1 << bit, *weight);
                        is_dense = true;
                    }
                    None => {
                        for test in tests_of(word) {
                            sums[test] += weight;
                        }
                    }
                }
            }
            if is_dense {
                raise_and_clear(&mut highest, &mut sums, scale);
                continue;
            }
            for test in words.iter().flat_map(|(word, _)| tests_of(word)) {
                highest[test] = highest[test].max(std::mem::take(&mut sums[test]) * scale);
            }
        }
        highest
    }

    /// For each test, folds the other tests with each of its words: their sum of `values`, and their number.
    pub fn fold_neighbours(
        &self,
        values: &[f32],
        start: f32,
        fold: impl Fn(f32, f32, f32) -> f32,
    ) -> Vec<f32> {
        let mut sums = Vec::from_iter(self.tests_of_word.iter().map(|tests| (0.0, tests.len() as f32 - 1.0)));
        for (test, value) in values.iter().enumerate().filter(|(_, value)| **value != 0.0) {
            for word in self.words_of(test) {
                sums[*word as usize].0 += value;
            }
        }
        let of_test = |(test, own): (usize, &f32)| {
            let words = self.words_of(test).iter().map(|word| sums[*word as usize]);
            words.fold(start, |folded, (sum, others)| fold(folded, (sum - own).max(0.0), others))
        };
        values.iter().enumerate().map(of_test).collect()
    }
}

#[multiversion::multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn add_where_set(sums: &mut [f32], masks: &[u32], bit: u32, weight: f32) {
    for (sum, mask) in sums.iter_mut().zip(masks) {
        *sum += if mask & bit == 0 { 0.0 } else { weight };
    }
}

#[multiversion::multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn raise_and_clear(highest: &mut [f32], sums: &mut [f32], scale: f32) {
    for (highest, sum) in highest.iter_mut().zip(sums) {
        *highest = highest.max(std::mem::take(sum) * scale);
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
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn similarities_match_a_plain_cosine() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let mut text = |_| {
            let mut letter = |last: char| random.random_range('a'..=last);
            format!("{}/{}{}/{}{}x", letter('c'), letter('r'), letter('d'), letter('r'), letter('r'))
        };
        let (tests, mut texts) = (Vec::from_iter((0..400).map(&mut text)), Vec::from_iter((0..4).map(text)));
        texts.extend([tests[0][2..].to_owned(), "unheard/of".to_owned()]);
        let mut index = WordIndex::default();
        for batch in tests.chunks(150) {
            batch.iter().for_each(|test| index.push(test));
            index.weigh();
        }
        let index = WordIndex::from(index.lists);
        let [of_tests, of_texts] =
            [&tests, &texts].map(|all| Vec::from_iter(all.iter().map(|one| words(one))));
        let mass = |some: &BTreeSet<String>| {
            let having = |word| of_tests.iter().filter(|own| own.contains(word)).count();
            some.iter().map(|word| (402.0 / (having(word) + 1) as f32).ln().powi(2)).sum::<f32>()
        };
        let texts = || texts.iter().map(String::as_str);
        for ((own, found), shared) in
            of_tests.iter().zip(index.similarity(texts())).zip(index.most_shared(texts()))
        {
            let cosines = of_texts.iter().map(|text| mass(&(own & text)) / (mass(own) * mass(text)).sqrt());
            assert!((cosines.fold(0.0, f32::max) - found).abs() < 1e-5);
            assert_eq!(of_texts.iter().map(|text| (own & text).len()).max(), Some(shared as usize));
        }
    }

    #[test]
    fn words_split_at_case_and_punctuation() {
        assert_eq!(
            Vec::from_iter(words("src/HTTPClientTests_größe2.rs")),
            ["client", "größe", "http", "r", "src"]
        );
    }
}
