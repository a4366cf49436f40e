//! The report's first screen, for a terminal.

use std::fmt;

use shortlist_core::wording::{count, significant, table};

use super::contents::Report;
use crate::evaluate::curve::{Curve, CurvePoint};
use crate::evaluate::production::Production;

const HEADINGS: [&str; 4] = ["recall asked", "delivered", "time saved", "missed changes a month"];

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
        write_curve(f, &self.curve)?;
        writeln!(f, "in use: {}", self.policy)?;
        if let Some(production) = &self.production {
            write_production(f, production)?;
        }
        match &self.recommendation {
            Some(advice) => writeln!(f, "{advice}"),
            None => writeln!(f, "for a recommendation, pass --minute-cost and --escape-cost"),
        }
    }
}

/// Writes a table of the recall targets that the history supports, and what the next one needs.
fn write_curve(f: &mut fmt::Formatter<'_>, curve: &Curve) -> fmt::Result {
    let (supported, unsupported): (Vec<&CurvePoint>, Vec<&CurvePoint>) =
        curve.settings.iter().partition(|point| point.supported);
    if !supported.is_empty() {
        let mut rows = vec![HEADINGS.map(str::to_owned).to_vec()];
        rows.extend(supported.into_iter().map(table_row));
        f.write_str(&table(&rows))?;
    }
    if let Some(CurvePoint { asked, broken_runs_needed, .. }) = unsupported.first() {
        let needed = count(*broken_runs_needed, "broken run");
        writeln!(f, "a recall of {asked} needs {needed}, and the history has {}", curve.broken_runs)?;
    }
    Ok(())
}

fn table_row(point: &CurvePoint) -> Vec<String> {
    vec![
        point.asked.to_string(),
        point.closed_loop.recall.map_or("-".to_owned(), |recall| recall.brief()),
        format!("{:.1}%", 100.0 * point.time_saved),
        format!("{:.2}", point.escapes_per_month),
    ]
}

fn write_production(f: &mut fmt::Formatter<'_>, production: &Production) -> fmt::Result {
    writeln!(
        f,
        "in production: {} of {} skipped tests; {} minutes ran and {} were skipped; {} found an escape",
        production.selective_runs,
        count(production.runs, "run"),
        significant(production.minutes_run),
        significant(production.minutes_skipped),
        count(production.escaped, "run"),
    )
}
