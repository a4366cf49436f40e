//! The model as a file.

pub mod model_file;
mod prior_file;
