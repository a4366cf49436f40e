//! `shortlist-trainer`, run as users run it. Some tests ask `shortlist` what the trained model selects.
#![allow(clippy::unwrap_used)]

mod archives;
mod crashes;
mod doctor;
mod export;
mod graphs;
mod long_histories;
mod losses;
mod minimizing;
mod priors;
mod replay;
mod report;
mod spark;
mod tables;
mod training;

use shortlist_core::Record;
use shortlist_datasets::RecordFolder;
use shortlist_testkit as support;
use shortlist_trainer::history::History;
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
    shortlist_trainer::history::tables::write(&project.path(folder), records).unwrap();
}

fn add_records(project: &support::Sandbox, records: &[Record]) {
    let folder = RecordFolder::new(&project.path(".shortlist"));
    for record in records {
        folder.add(&record.clone().seal()).unwrap();
    }
}

/// Each once, whether it is compacted or not, oldest first.
fn all_records(project: &support::Sandbox) -> Vec<Record> {
    let history = History::read(&project.path(".shortlist")).unwrap();
    assert!(history.damaged.is_empty(), "{:?}", history.damaged);
    let mut records = history.records;
    records.sort_by_key(|record| (record.time, record.id.clone()));
    records.dedup();
    records
}
