//! What `shortlist record` prints.

use serde::Serialize;
use serde_json::json;
use shortlist_core::wording::count;
use shortlist_core::{Record, TestResult};
use shortlist_datasets::reports::CaseCounts;

use super::completeness::why_partial;

/// What became of a record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// Nothing was written, because of `--dry-run`.
    WouldRecord,
    /// It was added to the history.
    Recorded,
    /// The history had it already.
    AlreadyRecorded,
}

/// A record, and what became of it.
pub struct RecordSummary<'a> {
    pub record: &'a Record,
    pub cases: CaseCounts,
    /// The record's file, as messages show it.
    pub path: String,
    pub action: Action,
}

/// The results stay out of `json!`, which would copy them at several times their size.
#[derive(Serialize)]
struct WithResults<'a> {
    #[serde(flatten)]
    summary: serde_json::Value,
    results: &'a [TestResult],
}

impl RecordSummary<'_> {
    /// `docs/history.md` describes the keys.
    pub fn to_json(&self) -> impl Serialize {
        let record = self.record;
        let summary = json!({
            "cases": self.cases,
            "full": record.full,
            "partial_because": why_partial(record),
            "green": record.incompleteness.unfinished.is_none() && self.cases.failed == 0,
            "record": self.path,
            "written": self.action == Action::Recorded,
            "suite": record.key.suite,
            "run": record.key.run,
            "attempt": record.key.attempt,
            "branch": record.branch,
            "event": record.event,
            "commit": record.commit,
            "base": record.base,
            "change": record.change,
        });
        WithResults { summary, results: &record.results }
    }

    /// The summary in four lines.
    pub fn to_text(&self) -> String {
        let record = self.record;
        let CaseCounts { passed, failed, flaky, skipped } = self.cases;
        let action = match self.action {
            Action::WouldRecord => "would record",
            Action::Recorded => "recorded",
            Action::AlreadyRecorded => "already recorded",
        };
        let tests = count(record.results.len(), "test");
        let files = count(record.change.files().len(), "file");
        let lines = [
            format!("{action} {}", self.path),
            format!(
                "  cases   {passed} passed, {failed} failed, {flaky} flaky, {skipped} skipped, in {tests}"
            ),
            format!("  change  {files} on {}", record.branch.as_deref().unwrap_or("an unknown branch")),
            format!(
                "  run     {}",
                why_partial(record).map_or("full".to_owned(), |cause| format!("partial: {cause}"))
            ),
        ];
        lines.join("\n") + "\n"
    }
}
