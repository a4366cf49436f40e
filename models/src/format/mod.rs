//! The model as a file.

pub mod ingested;
pub mod model_file;
