//! `shortlist-trainer evaluate`: the replay's figures and decisions.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::json;
use shortlist_cli::Project;
use shortlist_cli::console::{self, Format, count};
use shortlist_datasets::Run;
use shortlist_models::metrics::{self, Figures};
use shortlist_models::{Promise, Recall, Strategy};

use crate::history::{self, ReadingArgs};
use crate::replay::{Decisions, replay};
use crate::tables::frame::{self, Cells};

#[derive(Default, clap::Args)]
pub struct Args {
    /// A folder of records or of tables [default: .shortlist]
    #[arg(long, value_name = "DIR")]
    pub history: Option<PathBuf>,
    /// The suite to replay, where the history has several
    #[arg(long, value_name = "NAME")]
    pub suite: Option<String>,
    /// The share of new failures to catch [default: the configuration's, else 0.95]
    #[arg(long)]
    pub recall: Option<Recall>,
    /// How to rank tests. Several, with commas between, are shown side by side [default: model]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub strategy: Vec<Strategy>,
    /// Write each result's run, test, score and selected to this .parquet or .csv file
    #[arg(long, value_name = "FILE", value_parser = frame::writable)]
    pub decisions: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    #[command(flatten)]
    pub reading: ReadingArgs,
}

pub fn run(args: &Args, project: &Project) -> Result<()> {
    let strategies = if args.strategy.is_empty() { &[Strategy::Model][..] } else { &args.strategy };
    ensure!(args.decisions.is_none() || strategies.len() == 1, "--decisions takes one --strategy");
    let runs =
        history::read_suite(&project.history(args.history.as_deref()), args.reading, args.suite.as_deref())?;
    let recall = args.recall.or(project.config.recall).unwrap_or(Recall::DEFAULT);
    let decisions = replay(&runs, strategies, Promise { recall })?;
    if let Some(path) = &args.decisions {
        write_decisions(path, &runs, &decisions[0])?;
    }
    let partial = runs.iter().filter(|run| !run.full).count();
    if partial > 0 {
        console::note(format!(
            "shortlist-trainer: {} of {} were partial; the figures cover only the tests that ran",
            partial,
            count(runs.len(), "run")
        ));
    }

    let first = metrics::first_scored(runs.len());
    let truths = metrics::truths(&runs);
    let figures = decisions.iter().map(|decisions| Figures::new(&truths[first..], &decisions[first..]));
    let rows: Vec<(Strategy, Figures)> = strategies.iter().copied().zip(figures).collect();
    match args.format {
        Format::Text => {
            let heading = format!(
                "the last {} of {}, with a recall of {recall} asked",
                runs.len() - first,
                count(runs.len(), "run")
            );
            console::print(&format!("{heading}\n{}", table(&rows)))
        }
        Format::Json => {
            let strategies: serde_json::Map<_, _> =
                rows.iter().map(|(strategy, figures)| (strategy.to_string(), json!(figures))).collect();
            console::print_json(
                &json!({ "runs": runs.len(), "scored_runs": runs.len() - first, "recall_asked": recall, "strategies": strategies }),
            )
        }
    }
}

fn table(rows: &[(Strategy, Figures)]) -> String {
    let share = |figure: Option<f64>| figure.map_or("-".to_owned(), |figure| format!("{figure:.3}"));
    let heading = [
        "strategy",
        "broken_runs",
        "cost@90",
        "cost@95",
        "recall",
        "cost",
        "change_recall",
        "all_failures",
        "rule_breaks",
    ];
    let mut lines = vec![heading.map(str::to_owned).to_vec()];
    for (strategy, figures) in rows {
        let shares = [
            figures.cost_at_90,
            figures.cost_at_95,
            figures.recall,
            figures.cost,
            figures.change_recall,
            figures.all_failures,
        ];
        let cells =
            [strategy.to_string(), figures.broken_runs.to_string()].into_iter().chain(shares.map(share));
        lines.push(cells.chain([figures.rule_breaks.to_string()]).collect());
    }
    let width = |column: usize| lines.iter().map(|line| line[column].len()).max().unwrap_or(0);
    let aligned = |line: &Vec<String>| {
        let figures = (1..line.len()).map(|column| format!("  {:>1$}", line[column], width(column)));
        format!("{:<2$}{}\n", line[0], figures.collect::<String>(), width(0))
    };
    lines.iter().map(aligned).collect()
}

fn write_decisions(path: &Path, runs: &[Run], decisions: &Decisions) -> Result<()> {
    let name =
        |run: &Run| if run.attempt > 1 { format!("{}#{}", run.name, run.attempt) } else { run.name.clone() };
    let names: Vec<String> = runs.iter().map(name).collect();
    let rows = || decisions.iter().flatten();
    let columns = vec![
        (
            "run",
            Cells::Text(
                names
                    .iter()
                    .zip(decisions)
                    .flat_map(|(name, of_run)| vec![Some(name.as_str()); of_run.len()])
                    .collect(),
            ),
        ),
        (
            "test",
            Cells::Text(runs.iter().flat_map(Run::executed).map(|result| Some(&*result.test)).collect()),
        ),
        ("score", Cells::Numbers(rows().map(|decision| Some(decision.score)).collect())),
        ("selected", Cells::Flags(rows().map(|decision| decision.selected).collect())),
    ];
    frame::write(path, columns)
}
