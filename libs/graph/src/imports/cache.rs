//! Keeps the imports of each version of a file, so that only new text is ever parsed.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use shortlist_codec::envelope::Envelope;

use super::{FileImports, Syntax};

/// Texts are read on one thread, this many at a time, and parsed on all.
const BATCH: usize = 512;
/// Writing one entry of the cache takes about as long as parsing this many bytes.
const BYTES_PARSED_PER_ENTRY_WRITTEN: usize = 4;

/// One version of a file. A changed file may come twice, since what it used to declare may still be in use.
/// The newer version comes later.
pub struct Source<'a> {
    /// The file's path from the repository's root.
    pub path: &'a str,
    /// Git's id for its text.
    pub blob: [u8; 20],
}

/// A text's id in git, and the syntax that it is parsed as.
type Key = ([u8; 20], Syntax);

/// The imports of the texts that were parsed before.
#[derive(Default)]
pub struct Cache {
    /// None for a text that cannot be parsed.
    facts: FxHashMap<Key, Option<FileImports>>,
    used: FxHashSet<Key>,
    bytes_parsed: usize,
}

impl Cache {
    const ENVELOPE: Envelope = Envelope { kind: "import cache", version: 3 };
    /// Another release may read other facts from the same text.
    const RELEASE: &str = env!("CARGO_PKG_VERSION");

    /// Reads a stored cache. One that is damaged or from another release gives an empty cache.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        match Self::ENVELOPE.open::<(String, _)>(bytes) {
            Ok((release, facts)) if release == Self::RELEASE => Self { facts, ..Self::default() },
            _ => Self::default(),
        }
    }

    /// The bytes to store, or `None` if too little is new to be worth writing.
    /// Unused entries are dropped once they are more than half of all.
    pub fn into_bytes(mut self) -> Option<Vec<u8>> {
        if self.facts.len() > 2 * self.used.len() {
            self.facts.retain(|key, _| self.used.contains(key));
        }
        if self.bytes_parsed <= self.facts.len() * BYTES_PARSED_PER_ENTRY_WRITTEN {
            return None;
        }
        Self::ENVELOPE.seal(&(Self::RELEASE, &self.facts)).ok()
    }

    /// The imports of each source in a known language. Only texts that the cache lacks are read and parsed.
    pub(super) fn facts<'a, 's>(
        &'a mut self,
        sources: &'a [Source<'s>],
        read: &dyn Fn(&Source<'_>) -> Option<Vec<u8>>,
    ) -> Vec<(&'a Source<'s>, Syntax, Option<&'a FileImports>)> {
        let keyed: Vec<(&Source<'_>, Key)> = sources
            .iter()
            .filter_map(|source| Some((source, (source.blob, Syntax::of(source.path)?))))
            .collect();
        let mut unknown = Vec::new();
        for &(source, key) in &keyed {
            let is_first_use = self.used.insert(key);
            if is_first_use && !self.facts.contains_key(&key) {
                unknown.push((source, key));
            }
        }
        for batch in unknown.chunks(BATCH) {
            let texts: Vec<(Key, Vec<u8>)> =
                batch.iter().filter_map(|(source, key)| Some((*key, read(source)?))).collect();
            self.bytes_parsed += texts.iter().map(|(_, text)| text.len()).sum::<usize>();
            self.facts.par_extend(texts.into_par_iter().map(|(key, text)| (key, key.1.read(&text))));
        }
        keyed
            .into_iter()
            .map(|(source, key)| (source, key.1, self.facts.get(&key).and_then(Option::as_ref)))
            .collect()
    }
}
