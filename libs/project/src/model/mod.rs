//! Opens the model's files, and updates the model with the records that came after it.

mod catch_up;
pub mod files;
mod loaded;
pub mod pending;

pub use catch_up::{Staleness, StalenessKind};
pub use loaded::{LoadedModel, ModelStatus};
