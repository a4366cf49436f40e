//! `shortlist refresh`: adds the latest runs to a copy of the model, so that jobs need not.

use anyhow::Result;
use jiff::Timestamp;
use shortlist_project::ci::Environment;
use shortlist_project::config::Period;
use shortlist_store::Transfer;

use super::args::{HistoryArgs, StoreArgs};
use crate::refresh::{Settling, refresh};

#[derive(Clone, Debug, clap::Args)]
#[group(id = "refresh")]
pub struct Args {
    /// Leave to the jobs each run that is younger than this, since more of its own may yet start
    #[arg(long, value_name = "TIME", default_value = "15m")]
    settle: Period,
    #[command(flatten)]
    store: StoreArgs,
    #[command(flatten)]
    history: HistoryArgs,
}

pub fn run(args: &Args, environment: &Environment) -> Result<()> {
    let project = args.history.project()?;
    let client = args.store.options().client(&project, environment, Transfer::Nightly)?;
    let settling = Settling { time: args.settle.0, now: args.history.at.unwrap_or_else(Timestamp::now) };
    refresh(&project, environment, client, settling)
}
