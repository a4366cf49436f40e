//! The words in tests' paths and names.

use std::collections::BTreeSet;
use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// Cosine similarity over words, with rare words weighing more.
#[derive(Clone, Debug, Default)]
pub struct WordIndex {
    words: IndexSet<String, FxBuildHasher>,
    tests_of_word: Vec<Vec<u32>>,
    words_of_test: Vec<Vec<usize>>,
    norms: Vec<f32>,
}

impl WordIndex {
    pub fn push(&mut self, text: &str) {
        let ids: Vec<usize> = words(text).into_iter().map(|word| self.words.insert_full(word).0).collect();
        self.tests_of_word.resize(self.words.len(), Vec::new());
        for id in &ids {
            self.tests_of_word[*id].push(self.words_of_test.len() as u32);
        }
        self.words_of_test.push(ids);
    }

    pub fn count(&self, test: usize) -> usize {
        self.words_of_test[test].len()
    }

    fn weight(&self, tests_with_word: usize) -> f32 {
        ((self.words_of_test.len() + 2) as f32 / (tests_with_word + 1) as f32).ln().powi(2)
    }

    pub fn weigh(&mut self) {
        let weights: Vec<f32> = self.tests_of_word.iter().map(|tests| self.weight(tests.len())).collect();
        let norm = |words: &Vec<usize>| words.iter().map(|word| weights[*word]).sum::<f32>().sqrt() + 1e-6;
        self.norms = self.words_of_test.iter().map(norm).collect();
    }

    /// For each test, the highest similarity to one of the texts and the most words shared with one.
    pub fn best_matches<'a>(&self, texts: impl Iterator<Item = &'a str>) -> (Vec<f32>, Vec<f32>) {
        self.best_matches_of(texts.map(|text| {
            let words = words(text);
            let known: Vec<usize> = words.iter().filter_map(|word| self.words.get_index_of(word)).collect();
            let unknown = words.len() - known.len();
            (known, unknown)
        }))
    }

    /// Each test's similarity to the nearest of some other tests.
    pub fn similarity_to_tests(&self, tests: &[usize]) -> Vec<f32> {
        self.best_matches_of(tests.iter().map(|test| (self.words_of_test[*test].clone(), 0))).0
    }

    /// For each word of each test: the other tests with that word, as their sum of `values` and their number.
    pub fn neighbours<'a>(
        &'a self,
        values: &'a [f32],
    ) -> impl Iterator<Item = impl Iterator<Item = (f32, f32)>> {
        let sum = |tests: &Vec<u32>| tests.iter().map(|test| values[*test as usize]).sum();
        let sums: Rc<[f32]> = self.tests_of_word.iter().map(sum).collect();
        self.words_of_test.iter().zip(values).map(move |(words, own)| {
            let sums = sums.clone();
            words
                .iter()
                .map(move |word| ((sums[*word] - own).max(0.0), (self.tests_of_word[*word].len() - 1) as f32))
        })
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
