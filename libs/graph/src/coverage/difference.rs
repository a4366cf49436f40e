//! The result of comparing two versions of a file.

use std::collections::BTreeSet;

/// How a file's code differs from the code that was measured.
pub enum Difference {
    /// The code is the same, though comments or formatting may differ.
    Same,
    /// The code differs in places that these tests reached. The set is empty if no test reached them.
    ReachedBy(BTreeSet<u32>),
    /// Coverage cannot say who reaches the difference, as when a declaration changed or the file does
    /// not parse.
    Unattributable,
}
