//! Where to cut, and why.

use shortlist_core::Rule;
use shortlist_models::Cutoff;
use shortlist_models::cut::Cut;

pub struct Decision {
    pub cut: Cut,
    pub rule: Rule,
    pub reason: String,
    pub cutoffs: Vec<Cutoff>,
    /// Of a periodic full run: the ruling that it takes the place of.
    pub instead_of: Option<Box<Decision>>,
}

impl Decision {
    pub fn new(cut: Cut, rule: Rule, reason: impl Into<String>) -> Self {
        Self { cut, rule, reason: reason.into(), cutoffs: Vec::new(), instead_of: None }
    }

    pub fn all(rule: Rule, reason: impl Into<String>) -> Self {
        Self::new(Cut::Everything, rule, reason)
    }
}

/// A check passes, or stops selection with its ruling.
pub type Check = Result<(), Decision>;
