//! The facts of each blob, so that only new text is ever parsed.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use shortlist_codec::envelope::Envelope;

use super::{FileImports, Syntax};

/// Texts are read on one thread, this many at a time, and parsed on all.
const BATCH: usize = 512;
/// Parsing fewer files again is quicker than writing the cache.
const MIN_NEWS: usize = 20;

/// One version of a file. A changed file may come twice, since what it used to declare may still be in use.
pub struct Source<'a> {
    pub path: &'a str,
    /// Git's id for its text.
    pub blob: [u8; 20],
}

type Key = ([u8; 20], Syntax);

#[derive(Default)]
pub struct Cache {
    /// None for a text that cannot be parsed.
    facts: FxHashMap<Key, Option<FileImports>>,
    used: FxHashSet<Key>,
    news: usize,
}

impl Cache {
    const ENVELOPE: Envelope = Envelope { kind: "import cache", version: 1 };
    /// Another release may read other facts from the same text.
    const RELEASE: &str = env!("CARGO_PKG_VERSION");

    /// Empty if they are damaged.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let opened =
            Self::ENVELOPE.open::<(String, _)>(bytes).ok().filter(|(release, _)| release == Self::RELEASE);
        Self { facts: opened.map(|(_, facts)| facts).unwrap_or_default(), ..Self::default() }
    }

    /// None if too little is new to be worth it. What was not used goes, once it is half of all.
    pub fn into_bytes(mut self) -> Option<Vec<u8>> {
        if self.facts.len() > 2 * self.used.len() {
            self.facts.retain(|key, _| self.used.contains(key));
        }
        (self.news >= MIN_NEWS).then(|| Self::ENVELOPE.seal(&(Self::RELEASE, &self.facts)).ok())?
    }

    pub(super) fn facts<'a, 's>(
        &'a mut self,
        sources: &'a [Source<'s>],
        read: &dyn Fn(&Source<'_>) -> Option<Vec<u8>>,
    ) -> Vec<(&'a Source<'s>, Syntax, Option<&'a FileImports>)> {
        let keyed: Vec<(&Source<'_>, Key)> = sources
            .iter()
            .filter_map(|source| Some((source, (source.blob, Syntax::of(source.path)?))))
            .collect();
        let unknown: Vec<_> =
            keyed.iter().filter(|(_, key)| self.used.insert(*key) && !self.facts.contains_key(key)).collect();
        for batch in unknown.chunks(BATCH) {
            let texts: Vec<(Key, Vec<u8>)> =
                batch.iter().filter_map(|(source, key)| Some((*key, read(source)?))).collect();
            self.news += texts.len();
            self.facts.par_extend(texts.into_par_iter().map(|(key, text)| (key, key.1.read(&text))));
        }
        keyed
            .into_iter()
            .map(|(source, key)| (source, key.1, self.facts.get(&key).and_then(Option::as_ref)))
            .collect()
    }
}
