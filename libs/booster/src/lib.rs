//! Histogram gradient boosting for yes-or-no labels. It knows nothing of tests.

mod contributions;
mod ensemble;
mod error;
pub use error::{Error, Result};
mod fit;
mod params;
mod scoring;
mod single_tree;

pub use contributions::Contributions;
pub use ensemble::{Tree, TreeEnsemble};
pub use fit::log_odds;
pub use params::{BoosterParams, MonotoneConstraint};
pub use single_tree::SingleTreeParams;
