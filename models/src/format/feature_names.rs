//! Trees know features by position, so a file stores the features' names, and a reader checks them.

use shortlist_codec::envelope::Envelope;
use shortlist_codec::{Error, Result};
use shortlist_features::Feature;

/// The names of this release's features, in order.
pub fn feature_names() -> Vec<String> {
    Feature::ALL.iter().map(|feature| feature.name().to_owned()).collect()
}

/// Fails unless this release has the stored features in the same places. It may have more after them.
pub fn check_feature_names(envelope: Envelope, stored: &[String]) -> Result<()> {
    if !feature_names().starts_with(stored) {
        let kind = envelope.kind;
        return Err(Error::Unusable(format!(
            "the {kind} was trained on other features than this Shortlist has"
        )));
    }
    Ok(())
}
