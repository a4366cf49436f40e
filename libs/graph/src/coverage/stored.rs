//! The stored form of a coverage trace: format 1, which is released.
//!
//! Every type in a trace's file is defined here. The encoding is postcard, which is positional: names are not
//! stored, but **adding, removing, reordering or retyping a field or a variant changes the format**, and
//! needs a new version. So does any change to how the stored hashes are computed, in `lines.rs` and
//! `python_cfg/`, or to the numbers in `markers.rs`. `tests/stored_trace.rs` pins the bytes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use shortlist_codec::envelope::{self, Envelope};

use super::python_outline::stored::PythonFile;

const ENVELOPE: Envelope = Envelope { kind: "coverage trace", version: 1 };

/// Per-test coverage, with a fingerprint of each file to compare with any later version. It holds no source.
#[derive(Serialize, Deserialize)]
pub struct CoverageTrace {
    /// The commit that was measured, if it is known.
    pub commit: Option<String>,
    /// The variant of the job that measured it, if the job names one.
    pub variant: Option<String>,
    /// The tests' names. Everything else refers to a test by its index here.
    pub tests: IndexSet<String>,
    /// The tests whose coverage is incomplete, because a case stopped early or started another process.
    pub(crate) unsure: BTreeSet<u32>,
    /// The distinct sets of tests that ran a line. Each is stored once, since most lines share theirs.
    pub(super) test_sets: Vec<Vec<u32>>,
    /// The files that the tests used, by their paths.
    pub(super) files: BTreeMap<String, TracedFile>,
}

impl CoverageTrace {
    /// Encodes the trace as the content of its file.
    pub fn to_bytes(&self) -> Result<Vec<u8>, envelope::Error> {
        ENVELOPE.seal(self)
    }

    /// Decodes a trace's file. Fails if the file is damaged or has a newer format.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, envelope::Error> {
        ENVELOPE.open(bytes)
    }
}

/// One file as it was measured.
#[derive(Serialize, Deserialize)]
pub struct TracedFile {
    /// The BLAKE3 hash of its whole text.
    pub hash: [u8; blake3::OUT_LEN],
    /// What is kept in order to find where a later version differs.
    pub fingerprint: Fingerprint,
    /// For each line number or marker, the index in `test_sets` of the tests that ran it.
    pub lines: BTreeMap<u32, u32>,
}

/// The structure of a file, with hashes in place of its text.
#[derive(Serialize, Deserialize)]
pub enum Fingerprint {
    /// The control flow of a Python file.
    Python(ControlFlowGraph),
    /// A hash of each line of a file in another language.
    Lines(Vec<u64>),
    /// Nothing is kept, because no line of the file ran, or it is too large, or it does not parse.
    WholeFile,
    /// The control flow of a Python file, with the names that it defines and mentions.
    PythonWithNames(PythonFile),
    /// The hash of a manifest or a lock file without the project's own version.
    Manifest([u8; blake3::OUT_LEN]),
}

/// The control flow of a Python file.
#[derive(Serialize, Deserialize)]
pub struct ControlFlowGraph {
    /// The module, at [`MODULE_SCOPE`], and then its classes and functions.
    pub scopes: Vec<Scope>,
}

/// The index of the module's own scope in [`ControlFlowGraph::scopes`].
pub const MODULE_SCOPE: usize = 0;

/// The index in [`Scope::statements`] of the empty statement at which control leaves a scope.
pub const EXIT: usize = 0;

/// The body of a module, a class or a function.
#[derive(Serialize, Deserialize)]
pub struct Scope {
    /// When its statements run.
    pub execution: StoredExecution,
    /// Where it is in the file.
    pub lines: ScopeLines,
    /// The index of the statement that runs first.
    pub entry: usize,
    /// The nodes of its graph, starting with [`EXIT`].
    pub statements: Vec<Statement>,
    /// The names of a function. It is empty for a module or a class.
    pub names: Names,
}

/// When the statements of a scope run.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum StoredExecution {
    /// The scope is a function, or lies in one.
    OnCall,
    /// The scope is the module, or a class outside any function.
    OnImport,
}

/// The line numbers of a scope.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ScopeLines {
    /// The first line of its header, including any decorators.
    pub header: u32,
    /// The first line of its body.
    pub body: u32,
    /// The last line of its body.
    pub last: u32,
}

/// A node of the control-flow graph: a simple statement, the header of a compound one, or the end of a block.
#[derive(Default, Serialize, Deserialize)]
pub struct Statement {
    /// A hash of its code, which comments and formatting do not affect.
    pub label: u64,
    /// Its own lines. It is `None` for a statement that coverage may not report, such as `pass`.
    pub lines: Option<LineSpan>,
    /// The statements that can run next. Statements with equal labels list theirs in the same order.
    pub successors: Vec<usize>,
    /// The index of the scope that it defines, if it is a `def` or a `class`.
    pub defines: Option<usize>,
}

/// Consecutive lines, numbered from 1.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct LineSpan {
    /// The number of the first line.
    pub first: u32,
    /// The number of the last line, which is part of the span.
    pub last: u32,
}

impl LineSpan {
    /// Returns the numbers of all its lines.
    pub fn range(self) -> RangeInclusive<u32> {
        self.first..=self.last
    }
}

/// What Python's compiler takes from a whole function, whichever of its statements run.
#[derive(Default, Serialize, Deserialize)]
pub struct Names {
    /// The labels of its `global` and `nonlocal` statements, and [`YIELDS`] if it is a generator.
    pub declarations: BTreeSet<u64>,
    /// The hashes of the names that it binds, which makes them local.
    pub bound: BTreeSet<u32>,
    /// The hashes of all the names that its body mentions.
    pub used: BTreeSet<u32>,
}

/// In place of a label in [`Names::declarations`]: the function contains `yield`.
pub const YIELDS: u64 = 0;
