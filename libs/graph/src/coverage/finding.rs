//! The edits that names can follow, and what comes of following them, in any language.

use std::collections::BTreeSet;

/// A file that differs from a trace, in a way that names can follow.
#[derive(Clone, Copy)]
pub enum Edit<'a> {
    /// The source file at this path, which tests have loaded.
    Source(&'a str),
    /// The manifest at this path, in which only the project's version differs.
    Version(&'a str),
    /// The file at this path, which has come or gone, so that an import may now find another module.
    NewModule(&'a str),
}

impl<'a> Edit<'a> {
    /// Returns the path of the file.
    pub fn path(self) -> &'a str {
        let (Self::Source(path) | Self::Version(path) | Self::NewModule(path)) = self;
        path
    }
}

/// Who can tell one [`Edit`]. What an earlier edit has led to may be left out.
pub struct Finding<'a> {
    /// The path of the edited file.
    pub path: &'a str,
    /// The indices of the tests that can tell.
    pub tests: BTreeSet<u32>,
    /// The files that the edit may affect in a way that concerns all their users.
    pub whole_files: Vec<&'a str>,
    /// The modules whose import may fail, each with the tests to run for that besides all the others.
    /// For a script, any one of its tests will do.
    pub to_load: Vec<(&'a str, Vec<u32>)>,
    /// Whether anything differs but comments and formatting.
    pub matters: bool,
    /// Whether a name is tainted, which the tests in [`Findings::unfollowed`] may mention.
    pub taints_names: bool,
}

/// Who can tell some edits.
#[derive(Default)]
pub struct Findings<'a> {
    /// One finding for each edit, in their order.
    pub by_edit: Vec<Finding<'a>>,
    /// The tests that ran code whose mentions are not known, such as doctests.
    pub unfollowed: BTreeSet<u32>,
}
