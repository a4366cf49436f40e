//! `shortlist`, run as users run it.
#![allow(clippy::unwrap_used)]

mod changes;
mod ci_services;
mod first_day;
mod inputs;
mod recording;
mod run_everything;
mod selecting;
mod shared_reports;
mod stored;
#[path = "../support/mod.rs"]
mod support;
mod trained;
