//! `shortlist explain`: why one test runs or is skipped.

use anyhow::{Result, ensure};
use shortlist_console::output;
use shortlist_core::SelectionFormat;
use shortlist_core::wording::printable;
use shortlist_project::Mode;
use shortlist_project::ci::Environment;
use shortlist_selection::{Plan, SelectionContext};

use super::select;
use crate::explain::TestExplanation;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "explain")]
pub struct Args {
    /// As the runner or a report names it
    #[arg(value_name = "TEST")]
    test: String,
    #[command(flatten)]
    select: select::Args,
}

pub fn run(Args { test, select: args }: &Args, environment: Environment) -> Result<()> {
    ensure!(
        matches!(args.format, SelectionFormat::Text | SelectionFormat::Json),
        "explain writes --format text or json"
    );
    ensure!(args.plan.is_none(), "explain writes no plan; to explain one, pass --from-plan");
    let project = args.history.project()?;
    let test_list = args.test_list()?;
    let mut options = args.options();
    if let (None, Some(path)) = (options.job.at, &args.from_plan) {
        // The features depend on the time, so only the plan's own gives the plan's scores again.
        options.job.at = Some(Plan::read(path)?.time);
    }
    let (context, given) = SelectionContext::open(options, project, environment, Mode::Selecting)?;
    let explanation = TestExplanation::new(test, &context, test_list, given)?;
    match args.format {
        SelectionFormat::Json => output::print_json(&explanation),
        _ => output::print(&printable(&explanation.describe())),
    }
}
