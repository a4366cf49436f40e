//! Histogram gradient boosting for yes-or-no labels.
//!
//! Fit [`BoosterParams`] to a matrix, with one row for each example and NaN for a missing value. The result is a
//! [`TreeEnsemble`], which predicts the log-odds that a row's label is true.
//!
//! ```
//! use linfa::Dataset;
//! use linfa::traits::{Fit, Predict};
//! use ndarray::{Array1, Array2, array};
//! use shortlist_booster::BoosterParams;
//!
//! // The only feature counts from 0 to 99, and the label is true from 50 on.
//! let rows = Array2::from_shape_fn((100, 1), |(row, _)| row as f32);
//! let labels = Array1::from_shape_fn(100, |row| row >= 50);
//!
//! let params = BoosterParams { trees: 20, ..BoosterParams::default() };
//! let ensemble = params.fit(&Dataset::new(rows, labels))?;
//!
//! let log_odds = ensemble.predict(&array![[10.0_f32], [90.0]]);
//! assert!(log_odds[0] < 0.0 && log_odds[1] > 0.0);
//! # Ok::<(), shortlist_booster::Error>(())
//! ```

mod contributions;
mod ensemble;
mod error;
mod fit;
mod params;
mod scoring;
mod single_tree;

pub use contributions::Contributions;
pub use ensemble::{Split, Tree, TreeEnsemble};
pub use error::{Error, Result};
pub use fit::log_odds;
pub use params::{BoosterParams, MonotoneConstraint};
pub use single_tree::SingleTreeParams;
