//! What `select` decided: its JSON output, and the file that `record --plan` reads back.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortlist_datasets::files::read_text;
use shortlist_datasets::{Change, Verdict};
use shortlist_models::Cutoff;
use shortlist_models::selection::Reason;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlannedTest {
    pub test: String,
    pub score: f64,
    pub reason: Reason,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub distance: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub format: u32,
    pub verdict: Verdict,
    /// The code of the rule that gave the verdict.
    pub rule: String,
    pub reason: String,
    pub time: Timestamp,
    pub suite: String,
    pub branch: Option<String>,
    pub commit: Option<String>,
    pub base: Option<String>,
    pub strategy: String,
    pub cutoff: Option<f64>,
    pub promises: Vec<Cutoff>,
    /// Without one, `selected` is empty and everything runs but `skipped`.
    pub has_inventory: bool,
    pub has_graph: bool,
    pub change: Change,
    /// Riskiest first.
    pub selected: Vec<PlannedTest>,
    pub skipped: Vec<PlannedTest>,
}

impl Plan {
    pub const FORMAT: u32 = 1;

    pub fn read(path: &Path) -> Result<Self> {
        let mut plan: Self = serde_json::from_str(&read_text(path)?).with_context(|| {
            format!("{}: not a plan that `shortlist select --plan` wrote", path.display())
        })?;
        ensure!(
            plan.format == Self::FORMAT,
            "{}: plan format {} needs a newer Shortlist",
            path.display(),
            plan.format
        );
        plan.change = Change::new(plan.change.files().to_vec());
        Ok(plan)
    }

    pub fn tests(&self) -> impl Iterator<Item = &PlannedTest> {
        self.selected.iter().chain(&self.skipped)
    }
}
