//! How values become the bytes of a stored file: checksums, versions, sections and compression. It does no I/O.
//!
//! A file is an [`envelope`] around a body. A model's body is a set of [`sections`]. Each section holds a
//! [`stored`] type, which is converted to and from the live type that the program works with.

mod encoding;
pub mod envelope;
mod error;
pub mod packed;
pub mod packed_map;
pub mod sections;
pub mod stored;

pub use error::{Error, Result};
