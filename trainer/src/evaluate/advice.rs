//! The recall at which CI minutes and escapes together cost the least.

use std::fmt;

use anyhow::{Context, Result};
use serde::Serialize;
use shortlist_core::wording::significant;

use super::curve::Curve;

#[derive(Clone, Copy, Debug, Default, Serialize, clap::Args)]
pub struct Prices {
    /// What a minute of tests costs. With --escape-cost, a recall is recommended
    #[arg(long, value_name = "AMOUNT", value_parser = amount, requires = "escape_cost")]
    pub minute_cost: Option<f64>,
    /// What a broken change that slips through costs, in the same currency
    #[arg(long, value_name = "AMOUNT", value_parser = amount, requires = "minute_cost")]
    pub escape_cost: Option<f64>,
    /// The minutes of a full run, over all its jobs [default: its tests' durations together]
    #[arg(long, value_name = "MINUTES", value_parser = amount)]
    pub full_run_minutes: Option<f64>,
}

pub fn amount(text: &str) -> Result<f64, String> {
    let number = text.trim().parse().ok().filter(|number| (0.0..=1e15).contains(number));
    number.ok_or_else(|| "expected a plain number of 0 or more, such as 0.008 or 250".to_owned())
}

pub fn amounts<const N: usize>(text: &str) -> Result<[f64; N], String> {
    let amounts: Vec<f64> = text.split(',').map(amount).collect::<Result<_, _>>()?;
    amounts
        .try_into()
        .map_err(|_| format!("expected {N} weights with commas between, and a point for decimals"))
}

#[derive(Debug, Serialize)]
pub struct Advice {
    /// None where running everything costs the least.
    pub recall: Option<f64>,
    pub cost_per_month: f64,
    pub cost_of_everything: f64,
}

impl Advice {
    /// None without prices.
    pub fn new(curve: &Curve, prices: Prices) -> Result<Option<Self>> {
        let Some((minute, escape)) = prices.minute_cost.zip(prices.escape_cost) else { return Ok(None) };
        let minutes = prices.full_run_minutes.or(curve.pace.full_run_minutes).context(NO_DURATIONS)?;
        let cost_of_everything = minute * minutes * curve.pace.runs_per_month;
        let mut best = Self { recall: None, cost_per_month: cost_of_everything, cost_of_everything };
        // From the top, so that a tie goes to the safer.
        for setting in
            curve.settings.iter().rev().filter(|own| own.supported && own.closed_loop.broken_runs > 0)
        {
            let cost =
                cost_of_everything * (1.0 - setting.time_saved) + escape * setting.expected_slips_per_month;
            if cost < best.cost_per_month {
                (best.recall, best.cost_per_month) = (Some(setting.asked), cost);
            }
        }
        Ok(Some(best))
    }
}

pub const NO_DURATIONS: &str = "the history has no durations, so a recommendation needs --full-run-minutes";

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [cost, everything] = [self.cost_per_month, self.cost_of_everything].map(significant);
        match self.recall {
            Some(recall) => write!(
                f,
                "recommended: recall = {recall}, which costs {cost} a month in minutes and escapes, against {everything} to run everything"
            ),
            None => write!(
                f,
                "recommended: run everything, for {everything} a month; no supported recall costs less"
            ),
        }
    }
}
