//! Where to cut, and why.

use shortlist_models::Cutoff;
use shortlist_models::cut::Cut;

pub struct Decision {
    pub cut: Cut,
    pub rule: &'static str,
    pub reason: String,
    /// Something that selection needs is missing or damaged. `--strict` makes that an error.
    pub is_fallback: bool,
    pub cutoffs: Vec<Cutoff>,
    /// Of a periodic full run: the ruling that it takes the place of.
    pub instead_of: Option<Box<Decision>>,
}

impl Decision {
    pub fn new(cut: Cut, rule: &'static str, reason: impl Into<String>) -> Self {
        Self { cut, rule, reason: reason.into(), is_fallback: false, cutoffs: Vec::new(), instead_of: None }
    }

    pub fn all(rule: &'static str, reason: impl Into<String>) -> Self {
        Self::new(Cut::Everything, rule, reason)
    }

    pub fn doubt(rule: &'static str, reason: impl Into<String>) -> Self {
        Self { is_fallback: true, ..Self::all(rule, reason) }
    }

    /// Nothing about the change asks for it, so it is a fair check on selection.
    pub fn is_periodic(&self) -> bool {
        matches!(self.rule, "full_run_due" | "sampled")
    }
}

/// A check passes, or stops selection with its ruling.
pub type Check = Result<(), Decision>;
