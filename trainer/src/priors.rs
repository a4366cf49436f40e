//! Which prior a history is trained and scored with.

use shortlist_console::note;
use shortlist_core::Run;
use shortlist_models::Prior;

/// A prior that saw these runs would flatter their scores, and so break the calibration.
pub fn unless_trained_on<'a>(prior: Option<&'a Prior>, runs: &[Run]) -> Option<&'a Prior> {
    let Some(source) = prior?.source_of(runs) else { return prior };
    note!("the prior was trained on this history, as `{}`, so no prior is used", source.name);
    None
}
