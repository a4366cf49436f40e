//! The report's first screen, for a terminal.

use std::fmt;

use shortlist_core::wording::{count, significant, table};

use super::contents::Report;
use crate::evaluate::curve::CurvePoint;
use crate::evaluate::production::Production;

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pace = &self.curve.pace;
        writeln!(
            f,
            "the last {} of {}, in the closed loop, with {:.0}% of them periodic full runs",
            pace.runs,
            count(self.runs, "run"),
            100.0 * pace.periodic_share
        )?;
        let (supported, beyond): (Vec<&CurvePoint>, Vec<&CurvePoint>) =
            self.curve.settings.iter().partition(|setting| setting.supported);
        let heading =
            ["recall asked", "delivered", "time saved", "slips a month"].map(str::to_owned).to_vec();
        let lines: Vec<Vec<String>> =
            [heading].into_iter().chain(supported.iter().map(|own| line(own))).collect();
        if !supported.is_empty() {
            f.write_str(&table(&lines))?;
        }
        if let Some(CurvePoint { asked, broken_runs_needed, .. }) = beyond.first() {
            let needed = count(*broken_runs_needed, "broken run");
            writeln!(
                f,
                "a recall of {asked} needs {needed}, and the history has {}",
                self.curve.broken_runs
            )?;
        }
        if let Some(Production { runs, selective_runs, minutes_run, minutes_skipped, escaped, .. }) =
            &self.production
        {
            writeln!(
                f,
                "in production: {selective_runs} of {} skipped tests; {} minutes ran and {} were skipped; {} found an escape",
                count(*runs, "run"),
                significant(*minutes_run),
                significant(*minutes_skipped),
                count(*escaped, "run"),
            )?;
        }
        match &self.recommendation {
            Some(advice) => writeln!(f, "{advice}"),
            None => writeln!(f, "for a recommendation, pass --minute-cost and --escape-cost"),
        }
    }
}

fn line(CurvePoint { asked, closed_loop, time_saved, slipped_per_month, .. }: &CurvePoint) -> Vec<String> {
    vec![
        asked.to_string(),
        closed_loop.recall.map_or("-".to_owned(), |recall| recall.brief()),
        format!("{:.1}%", 100.0 * time_saved),
        format!("{slipped_per_month:.2}"),
    ]
}
