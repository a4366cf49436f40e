//! The stored types of the index of tests' names. The live types say what each field means.

use std::io;

use shortlist_codec::stored::Stores;
use shortlist_codec::stored_struct;

use crate::text::names::{Folder, NameIndex};
use crate::text::words::{WordIndex, WordLists};

stored_struct! {
    pub struct StoredNames for NameIndex {
        path_words: StoredWords,
        name_words: StoredWords,
        parts: Vec<String>,
        folders: Vec<StoredFolder>,
        folder_of_test: Vec<usize>,
        racy_words: Vec<f32>,
        depths: Vec<f32>,
    }
}

stored_struct! {
    struct StoredFolder for Folder {
        parts: Vec<usize>,
        rooted: bool,
    }
}

stored_struct! {
    struct StoredWords for WordLists {
        words: Vec<String>,
        ids: Vec<u32>,
        ends: Vec<u32>,
    }
}

/// The rest of the index is quick to compute from its lists.
impl Stores<WordIndex> for StoredWords {
    fn store(index: &WordIndex) -> io::Result<Self> {
        Self::store(&index.lists)
    }

    fn restore(self) -> io::Result<WordIndex> {
        let lists: WordLists = self.restore()?;
        Ok(lists.into())
    }
}
