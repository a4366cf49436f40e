//! The plan in a few lines, so that nobody has to wonder whether selection is on.

use std::collections::BTreeMap;

use shortlist_core::wording::{count, short_commit, some_of, span};
use shortlist_core::{Shard, Verdict};

use crate::plan::{Plan, PlannedTest};

pub fn describe(plan: &Plan) -> String {
    let mut lines = vec![
        format!("shortlist: {}", headline(plan)),
        format!("  why     {}", plan.reason.replace("; ", ";\n          ")),
    ];
    match plan.strategy.as_str() {
        "model" | "affected" | "affected-recent" => {}
        "first-day" => {
            lines.push("  ranked  by the prior alone, from paths, names and the git log".to_owned())
        }
        baseline => lines.push(format!("  ranked  by the baseline `{baseline}`")),
    }
    if let Some(Shard { index, count }) = plan.shard {
        lines.push(format!("  shard   {index} of {count}"));
    }
    if !plan.change.is_empty() {
        let branch = plan.branch.as_ref().map(|branch| format!(" on {branch}")).unwrap_or_default();
        let base =
            plan.base.as_ref().map(|base| format!(" since {}", short_commit(base))).unwrap_or_default();
        let risk = plan
            .risk
            .map(|risk| format!(", whose chance of breaking a test is {:.0}%", (100.0 * risk).max(1.0)));
        let risk = risk.unwrap_or_default();
        lines.push(format!("  change  {}{branch}{base}{risk}", count(plan.change.files().len(), "file")));
    }
    let mut by_reason: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for test in plan.tests().filter(|_| plan.verdict != Verdict::All) {
        by_reason.entry(test.reason).or_default().push(&test.test);
    }
    for (reason, tests) in by_reason {
        let (action, examples) =
            if reason.runs() { ("run ", format!(": {}", some_of(&tests))) } else { ("skip", String::new()) };
        lines.push(format!("  {action}    {} {}{examples}", tests.len(), reason.describe()));
    }
    lines.join("\n")
}

fn headline(plan: &Plan) -> String {
    let total = count(plan.tests().count(), "test");
    match (plan.verdict, plan.has_test_list) {
        (Verdict::All, true) => format!("all: run everything ({total})"),
        (Verdict::All, false) => "all: run everything".to_owned(),
        (Verdict::None, _) => format!("none: run nothing, and skip {total}"),
        (Verdict::Subset, false) => format!("subset: skip {total}, and run all others"),
        (Verdict::Subset, true) => {
            let seconds =
                |tests: &[PlannedTest]| tests.iter().map(|test| test.expected_seconds).sum::<Option<f64>>();
            let times = seconds(&plan.selected)
                .zip(seconds(&plan.skipped))
                .filter(|(run, skipped)| run + skipped >= 1.0);
            let time =
                times.map(|(run, skipped)| format!(", about {} of {}", span(run), span(run + skipped)));
            format!("subset: run {} of {total}{}", plan.selected.len(), time.unwrap_or_default())
        }
    }
}
