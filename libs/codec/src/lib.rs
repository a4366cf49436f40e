//! How values become the bytes of a stored file: checksums, versions and compression. No I/O.

pub mod envelope;
pub mod packed;
