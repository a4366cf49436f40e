//! Test names and paths that are kept in memory once, however often a history repeats them.

use std::sync::Arc;

use rustc_hash::FxHashSet;

/// A test's name or a path. Its clones share one text.
pub type Name = Arc<str>;

/// The names that have been seen so far.
pub type Names = FxHashSet<Name>;

/// Finds `text` among `names`, or adds it, and gives the shared copy.
pub fn shared_name(text: &str, names: &mut Names) -> Name {
    if let Some(name) = names.get(text) {
        return name.clone();
    }
    let name = Name::from(text);
    names.insert(name.clone());
    name
}
