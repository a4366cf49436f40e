//! `shortlist-trainer`, run as users run it, and with `shortlist`.
#![allow(clippy::unwrap_used)]

mod demo;
mod priors;
mod pytest;
mod replay;
#[path = "../../../predictor/tests/support/mod.rs"]
mod support;
mod tables;
mod training;

use shortlist_datasets::Record;
use shortlist_trainer::simulator::Simulator;

/// A simulated history of a third of the simulator's tests, which keeps these tests quick.
fn simulated(runs: usize) -> Vec<Record> {
    let mut records = Simulator::new(7).history(runs, "2025-03-01T00:00:00Z".parse().unwrap());
    for record in &mut records {
        record.results.retain(|result| {
            ["/accounts/", "/cart/", "/search/"].iter().any(|package| result.test.contains(package))
        });
    }
    records
}

fn write_tables(project: &support::Sandbox, folder: &str, records: &[Record]) {
    shortlist_trainer::tables::write(&project.path(folder), records).unwrap();
}
