//! Test reports: from their elements to cases, and from cases to the tests that a runner selects.

mod builder;
mod cases;
mod document;
mod find;
mod gotest;
mod identity;
mod junit;
pub mod parsed;
mod producers;
mod python;
mod results;
mod source_tree;
mod tags;
mod trx;
mod xml;

pub use document::Producer;
pub use gotest::GoEvent;
pub use results::{CaseCounts, ReportKind, ReportSettings, Reports};
pub use source_tree::SourceTree;
