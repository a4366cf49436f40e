//! The outline of a Python file: what its statements define on import, and the names that each one mentions.

mod builder;
mod expressions;
mod imports;
mod meaning;
mod scope;

use super::python_cfg;
use super::stored::outline::PythonFile;
use crate::syntax::Parsed;

/// Reads the file at `path`. Returns `None` if it has a syntax error or is too large.
pub fn read(path: &str, text: &[u8]) -> Option<PythonFile> {
    let parsed = Parsed::new(tree_sitter_python::LANGUAGE, text)?;
    // The control flow comes first, because it refuses blocks that are nested too deeply for recursion.
    let flow = python_cfg::build(&parsed)?;
    let items = builder::build(path, &parsed, &flow);
    Some(PythonFile { flow, items })
}
