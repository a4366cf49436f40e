//! `shortlist-trainer report`: one page on which to tune the recall.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use shortlist_console::output::Format;
use shortlist_console::{note, output};
use shortlist_core::{DEFAULT_SUITE, Run};
use shortlist_datasets::files::write_atomically;
use shortlist_datasets::tables::times;
use shortlist_models::Strategy;
use shortlist_project::Project;

use crate::evaluate::advice::{NO_DURATIONS, Prices};
use crate::evaluate::efficiency::IndexWeights;
use crate::evaluate::{DataArgs, EvaluationData, efficiency};
use crate::minimize::CoverageMatrix;
use crate::report::{Report, ReportOptions};

#[derive(clap::Args)]
pub struct Args {
    /// Where to write the page
    #[arg(long, value_name = "FILE", default_value = "shortlist-report.html")]
    out: PathBuf,
    #[command(flatten)]
    data: DataArgs,
    /// Tune a baseline instead of the model
    #[arg(long, value_name = "NAME", default_value = "model")]
    strategy: Strategy,
    #[command(flatten)]
    prices: Prices,
    /// Show what selection really did from this date or time on [default: since it began]
    #[arg(long, value_name = "TIME", value_parser = times::parse)]
    since: Option<Timestamp>,
    /// Show what selection really did up to this time, or to the end of this date
    #[arg(long, value_name = "TIME", value_parser = end_of)]
    until: Option<Timestamp>,
    /// Per-test coverage, as `minimize` takes it, for the efficiency index
    #[arg(long, value_name = "FILE")]
    coverage: Option<PathBuf>,
    /// The index's weights for coverage, defects, time and resources
    #[arg(long, value_name = "A,B,C,D", default_value = "0.3,0.4,0.2,0.1", requires = "coverage")]
    weights: IndexWeights,
    /// What to print: the page's first screen, or all its data
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// The first moment after it.
fn end_of(text: &str) -> Result<Timestamp, String> {
    let time = times::parse(text)?;
    let is_date = !text.contains(':') && time.as_second() % 86_400 == 0;
    let length = if is_date { SignedDuration::from_hours(24) } else { SignedDuration::from_nanos(1) };
    Ok(time.checked_add(length).unwrap_or(Timestamp::MAX))
}

pub fn run(args: &Args, project: &Project) -> Result<()> {
    let mut window = args.since.unwrap_or(Timestamp::MIN)..args.until.unwrap_or(Timestamp::MAX);
    ensure!(!window.is_empty(), "--since is later than --until");
    ensure!(
        !args.strategy.follows_graph(),
        "`{}` has no recall to tune; the report shows it among the baselines",
        args.strategy
    );
    ensure!(!args.out.is_dir(), "{}: is a folder; give --out the name of a file", args.out.display());
    let coverage = args.coverage.as_deref().map(CoverageMatrix::of_coverage).transpose()?;
    let data = EvaluationData::open(&args.data, project)?.whole()?;
    let Prices { minute_cost, full_run_minutes, .. } = args.prices;
    ensure!(minute_cost.is_none() || full_run_minutes.is_some() || data.has_durations(), NO_DURATIONS);
    if let Some((matrix, path)) = coverage.as_ref().zip(args.coverage.as_ref()) {
        efficiency::check_names(&data, matrix).with_context(|| path.display().to_string())?;
    }
    if args.since.or(args.until).is_some() && data.runs.iter().all(|run| run.plan.is_none()) {
        note!("--since and --until choose among the runs that have a plan, and none has one",);
    }
    let is_under_selection =
        |run: &&Run| run.selective || run.plan.as_ref().is_some_and(|plan| plan.observation.is_some());
    window.start =
        args.since.or(data.runs.iter().find(is_under_selection).map(|run| run.time)).unwrap_or(window.start);
    let request = ReportOptions {
        title: title(&project.history(args.data.history.as_deref())),
        flags: flags(args, &data),
        strategy: args.strategy,
        prices: args.prices,
        window,
        coverage,
        weights: args.weights,
    };
    let report = Report::new(&data, request, project)?;
    write_atomically(&args.out, report.to_page()?.as_bytes())?;
    match args.format {
        Format::Json => output::print_json(&report),
        Format::Text => output::print(&format!("{report}wrote {}\n", args.out.display())),
    }
}

/// The nearest folder that is named for the project, and not for what it holds.
fn title(history: &Path) -> String {
    let history = history.canonicalize().unwrap_or_default();
    if history.parent().is_some_and(super::demo::is_in) {
        return "A simulated project".to_owned();
    }
    let name = history.iter().rfind(|part| ![".shortlist", "history"].iter().any(|plain| part == plain));
    name.unwrap_or_default().to_string_lossy().into_owned()
}

/// The page is passed around, so paths stay out of it.
fn flags(args: &Args, data: &EvaluationData) -> String {
    let DataArgs { history, recall_target, reading, prior, .. } = &args.data;
    let flags = [
        history.as_ref().map(|_| " --history DIR".to_owned()),
        (data.suite != DEFAULT_SUITE).then(|| " --suite NAME".to_owned()),
        prior
            .prior
            .as_ref()
            .map(|path| format!(" --prior {}", if path.as_os_str() == "none" { "none" } else { "FILE" })),
        reading.ignore_distances.then(|| " --ignore-distances".to_owned()),
        recall_target.change_recall.map(|recall| format!(" --change-recall {}", recall.get())),
        (args.strategy != Strategy::Model).then(|| format!(" --strategy {}", args.strategy)),
    ];
    flags.into_iter().flatten().collect()
}
