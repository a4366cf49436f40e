//! Says how far the history backs a recall target.

use jiff::Timestamp;
use shortlist_core::wording::{count, span};
use shortlist_models::{Calibration, Cutoff, Recall, RecallTarget, RunLog};

/// The pace of broken runs is taken over this long, or the whole history if that is shorter.
const PACE_SECONDS: i64 = 90 * 86_400;

/// Says in one sentence how the recall target has been met so far, or how many more broken runs it needs.
pub fn describe_calibration(
    calibration: &Calibration,
    run_log: &RunLog,
    recall_target: RecallTarget,
    now: Timestamp,
) -> String {
    let have = calibration.broken_runs();
    if let Some(cutoffs) = calibration.cutoffs(recall_target) {
        let track_records: String = cutoffs.iter().map(track_record).collect();
        return format!("{recall_target}, calibrated on {}{track_records}", count(have, "broken run"));
    }
    let more = recall_target.broken_runs_needed() - have;
    let supported = match Recall::supported_by(have) {
        Some(recall) => format!("the {have} so far support a recall of {recall}"),
        None => "there is none yet".to_owned(),
    };
    let wait = time_for(more, calibration, run_log, now)
        .map(|seconds| format!(", about {} away at this pace", span(seconds)));
    format!(
        "{recall_target} needs {more} more broken {}{}, and until then everything runs; {supported}, and a budget needs none",
        if more == 1 { "run" } else { "runs" },
        wait.unwrap_or_default(),
    )
}

/// Gives the clause that says what recall a cutoff has delivered.
fn track_record(cutoff: &Cutoff) -> String {
    let Some(delivered) = cutoff.delivered else {
        return format!("; no later run has tested the {} yet", cutoff.measure);
    };
    let widened = if cutoff.widened {
        "; misses have run above what the recall target allows, so the selection is widened"
    } else {
        ""
    };
    format!("; the {} so far is {delivered}{widened}", cutoff.measure)
}

/// Estimates the seconds until this many more broken runs will have come.
fn time_for(runs: usize, calibration: &Calibration, run_log: &RunLog, now: Timestamp) -> Option<f64> {
    let oldest = run_log.oldest_run()?.as_second();
    let now = now.as_second();
    let pace = |start: i64| {
        let arrived = calibration.times().filter(|time| *time >= start).count();
        (arrived > 0 && now > start).then(|| (now - start) as f64 / arrived as f64 * runs as f64)
    };
    pace(oldest.max(now - PACE_SECONDS)).or_else(|| pace(oldest))
}
