//! The features and settings with which each strategy's trees are fitted.

use linfa::traits::{Fit, Predict};
use shortlist_booster::{BoosterParams, SingleTreeParams, TreeEnsemble, log_odds};
use shortlist_features::{Feature, Scope};

use super::examples::{Examples, TrainingSet, training_set};
use crate::error::{Error, Result};
use crate::prior::{Prior, with_coverage_offset};
use crate::ranking::strategy::Strategy;

/// The sample of a project's passes.
pub const MAX_PASSES: usize = 16_000;
const PRIOR_PASSES_PER_HISTORY: usize = 6_000;
/// A history with more failures than this is weighed down, so that it does not drown the others.
const MAX_FAILURES_PER_HISTORY: f32 = 50.0;

/// Whether a project's own trees learn from the feature.
pub fn is_learned(feature: Feature) -> bool {
    feature.scope() != Scope::Unlearned
}

/// Failures are scarce, so the trees are small, regularised and monotone.
fn small_trees(trees: usize) -> BoosterParams {
    BoosterParams {
        trees,
        learning_rate: 0.05,
        max_leaves: 12,
        min_leaf_rows: 180,
        min_leaf_hessian: 0.1,
        l2: 10.0,
        max_leaf_step: 2.0,
        feature_fraction: 0.45,
        max_bins: 63,
        constraints: Feature::ALL.iter().map(|feature| feature.constraint()).collect(),
        ..BoosterParams::default()
    }
}

/// As [`small_trees`], with leaves that a short history can fill.
fn sized_for(rows: &TrainingSet, trees: usize) -> BoosterParams {
    let params = small_trees(trees);
    BoosterParams { min_leaf_rows: (rows.records.nrows() / 80).clamp(10, params.min_leaf_rows), ..params }
}

/// None for a strategy that does not learn from the project, and while there is nothing to learn from.
pub fn fit(strategy: Strategy, examples: &Examples, prior: Option<&Prior>) -> Result<Option<TreeEnsemble>> {
    let fitted = match strategy {
        Strategy::Model => {
            training_set(examples.weighted(MAX_PASSES), is_learned).map(|rows| fit_model(&rows, prior))
        }
        Strategy::Paper => training_set(examples.weighted(MAX_PASSES), Feature::is_in_paper)
            .map(|rows| BoosterParams { constraints: Vec::new(), ..sized_for(&rows, 150) }.fit(&rows)),
        // linfa-trees rescans every row at every node.
        Strategy::Tree => training_set(examples.weighted(2_000), is_learned)
            .map(|rows| SingleTreeParams { max_depth: 5 }.fit(&rows)),
        _ => None,
    };
    Ok(fitted.transpose()?)
}

/// Fits trees that add to `start`, and gives the two together.
fn boost(
    mut start: TreeEnsemble,
    params: BoosterParams,
    rows: &TrainingSet,
) -> shortlist_booster::Result<TreeEnsemble> {
    let further =
        BoosterParams { starting_scores: Some(start.predict(&rows.records)), ..params }.fit(rows)?;
    start.add(&further, 1.0);
    Ok(start)
}

/// Averages two forests, whose errors differ: the project's own, and the prior boosted a little further.
fn fit_model(rows: &TrainingSet, prior: Option<&Prior>) -> shortlist_booster::Result<TreeEnsemble> {
    let coverage = rows.records.column(Feature::Coverage as usize);
    let has_coverage = coverage.iter().any(|value| !value.is_nan());
    let heed = |ensemble: TreeEnsemble| if has_coverage { with_coverage_offset(ensemble) } else { ensemble };
    let exposed = (0..rows.targets.len()).filter(|row| rows.targets[*row] || coverage[*row] != 0.0);
    let base = log_odds(exposed.map(|row| (rows.targets[row], rows.weights[row])));
    let own = || boost(heed(TreeEnsemble { base, trees: Vec::new() }), sized_for(rows, 150), rows);
    let Some(prior) = prior else { return own() };
    let boosted =
        || boost(heed(prior.ensemble.clone()), BoosterParams { max_leaves: 8, ..sized_for(rows, 40) }, rows);
    let (own, boosted) = rayon::join(own, boosted);

    let failures: f32 =
        rows.targets.iter().zip(&rows.weights).filter(|(failed, _)| **failed).map(|(_, weight)| weight).sum();
    let own_share = 0.6 * failures / (failures + 5.0);
    let mut blend = TreeEnsemble::default();
    blend.add(&boosted?, 1.0 - own_share);
    blend.add(&own?, own_share);
    Ok(blend)
}

/// The prior's main forest, and its forest for the first day.
pub fn fit_prior(histories: &[Examples]) -> Result<[TreeEnsemble; 2]> {
    let rows = |uses: &dyn Fn(Feature) -> bool| {
        let examples = histories.iter().flat_map(|examples| {
            let scale = (MAX_FAILURES_PER_HISTORY / examples.failure_weight()).min(1.0);
            examples
                .weighted(PRIOR_PASSES_PER_HISTORY)
                .map(move |(example, weight)| (example, scale * weight))
        });
        training_set(examples, uses)
            .ok_or(Error::Training("these histories need both passes and new failures".into()))
    };
    let portable = rows(&|feature| matches!(feature.scope(), Scope::Portable | Scope::FirstDay))?;
    let first_day = rows(&|feature| feature.scope() == Scope::FirstDay)?;
    // It is fitted once, so it can afford every row.
    let fit = |rows, trees| BoosterParams { sampled_rows: usize::MAX, ..sized_for(rows, trees) }.fit(rows);
    Ok([fit(&portable, 250)?, fit(&first_day, 120)?])
}
