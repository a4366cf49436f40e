//! The stored types of a suite's case counts.

use shortlist_codec::stored_struct;

use crate::run_log::case_counts::{JobKind, VariantCounts};

/// The counts of each variant.
pub type StoredCaseCounts = Vec<(Option<String>, StoredVariantCounts)>;

stored_struct! {
    pub struct StoredVariantCounts for VariantCounts {
        kinds: Vec<(StoredJobKind, Vec<(u32, u32)>)>,
        highest: Option<Vec<(u32, u32)>>,
    }
}

stored_struct! {
    struct StoredJobKind for JobKind {
        name: Option<String>,
        after_review: bool,
    }
}
