//! The files as they are now, each hashed and parsed once however many traces it is compared with.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::python_outline;
use super::stored::outline::PythonFile;

/// Remembers something of each path that it is asked about.
type Memo<T> = RefCell<FxHashMap<String, Option<T>>>;

/// The files that traces are compared with.
pub struct WorkingTree<'a> {
    read: &'a dyn Fn(&str) -> Option<Vec<u8>>,
    hashes: Memo<blake3::Hash>,
    python: Memo<Rc<PythonFile>>,
}

impl<'a> WorkingTree<'a> {
    /// `read` returns a file's text, or `None` if it is gone or unreadable.
    pub fn new(read: &'a dyn Fn(&str) -> Option<Vec<u8>>) -> Self {
        Self { read, hashes: Memo::default(), python: Memo::default() }
    }

    /// Returns the hash of a file's whole text.
    pub fn hash(&self, path: &str) -> Option<blake3::Hash> {
        self.remember(&self.hashes, path, |text| Some(blake3::hash(text)))
    }

    /// Returns a Python file's outline, if the file is there and parses.
    pub(super) fn python(&self, path: &str) -> Option<Rc<PythonFile>> {
        self.remember(&self.python, path, |text| python_outline::read(path, text).map(Rc::new))
    }

    fn remember<T: Clone>(&self, memo: &Memo<T>, path: &str, make: impl Fn(&[u8]) -> Option<T>) -> Option<T> {
        if let Some(known) = memo.borrow().get(path) {
            return known.clone();
        }
        let made = (self.read)(path).and_then(|text| make(&text));
        memo.borrow_mut().insert(path.to_owned(), made.clone());
        made
    }
}
