//! The small tables of `export`, which hold the report's own figures.

use anyhow::Result;

use super::ExportFolder;
use crate::evaluate::curve::{Curve, CurvePoint};
use crate::evaluate::error_analysis::{ErrorAnalysis, Miss};
use crate::history::tables::frame::{Cells, Columns};

const TABLES: [&str; 4] = ["curves", "misses", "reasons", "importance"];

pub fn write(folder: &ExportFolder, curve: &Curve, error_analysis: &ErrorAnalysis) -> Result<()> {
    let importance = error_analysis.importance();
    let importance = vec![
        ("feature", Cells::Text(importance.iter().map(|own| Some(own.feature)).collect())),
        ("meaning", Cells::Text(importance.iter().map(|own| Some(own.meaning)).collect())),
        ("share", Cells::Numbers(importance.iter().map(|own| Some(own.share)).collect())),
    ];
    let spelled: Vec<[String; 2]> = error_analysis
        .misses
        .iter()
        .map(|miss| [format!("{:.0}", miss.time), miss.files.join("\n")])
        .collect();
    let tables = [curves(curve), misses(error_analysis, &spelled), reasons(error_analysis), importance];
    TABLES.into_iter().zip(tables).try_for_each(|(table, columns)| folder.write(table, columns))
}

fn curves(Curve { settings, pace, asked, .. }: &Curve) -> Columns<'static> {
    let numbers =
        |number: &dyn Fn(&CurvePoint) -> Option<f64>| Cells::Numbers(settings.iter().map(number).collect());
    let counts = |count: fn(&CurvePoint) -> usize| {
        Cells::Counts(settings.iter().map(|own| Some(count(own) as u32)).collect())
    };
    vec![
        ("asked", numbers(&|own| Some(own.asked))),
        ("configured", Cells::Flags(settings.iter().map(|own| own.asked == *asked).collect())),
        ("supported", Cells::Flags(settings.iter().map(|own| own.supported).collect())),
        ("broken_runs_needed", counts(|own| own.broken_runs_needed)),
        ("broken_runs", counts(|own| own.closed_loop.broken_runs)),
        ("recall", numbers(&|own| Some(own.closed_loop.recall?.value))),
        ("recall_low", numbers(&|own| Some(own.closed_loop.recall?.interval[0]))),
        ("recall_high", numbers(&|own| Some(own.closed_loop.recall?.interval[1]))),
        ("change_recall", numbers(&|own| Some(own.closed_loop.change_recall?.value))),
        ("cost", numbers(&|own| own.closed_loop.cost)),
        ("slipped_per_month", numbers(&|own| Some(own.slipped_per_month))),
        ("expected_slips_per_month", numbers(&|own| Some(own.expected_slips_per_month))),
        ("runs_per_month", numbers(&|_| Some(pace.runs_per_month))),
        ("full_run_minutes", numbers(&|_| pace.full_run_minutes)),
        ("open_loop_recall", numbers(&|own| Some(own.open_loop.recall?.value))),
        ("open_loop_cost", numbers(&|own| own.open_loop.cost)),
    ]
}

/// `spelled` has each miss's time and files.
fn misses<'a>(ErrorAnalysis { misses, .. }: &'a ErrorAnalysis, spelled: &'a [[String; 2]]) -> Columns<'a> {
    let text = |text: fn(&Miss) -> Option<&str>| Cells::Text(misses.iter().map(text).collect());
    let spelling = |part: usize| Cells::Text(spelled.iter().map(|own| Some(own[part].as_str())).collect());
    let numbers = |number: fn(&Miss) -> Option<f64>| Cells::Numbers(misses.iter().map(number).collect());
    let counts =
        |count: fn(&Miss) -> usize| Cells::Counts(misses.iter().map(|own| Some(count(own) as u32)).collect());
    vec![
        ("run", text(|own| Some(&own.run))),
        ("test", text(|own| Some(&own.test))),
        ("time", spelling(0)),
        ("branch", text(|own| Some(&own.branch))),
        ("commit", text(|own| own.commit.as_deref())),
        ("files", spelling(1)),
        ("score", numbers(|own| Some(own.score))),
        ("cutoff", numbers(|own| Some(own.cutoff))),
        ("risk", numbers(|own| own.risk)),
        ("rank", counts(|own| own.rank)),
        ("tests", counts(|own| own.tests)),
        ("tests_selected", counts(|own| own.selected)),
        ("change_was_caught", Cells::Flags(misses.iter().map(|own| own.change_was_caught).collect())),
    ]
}

fn reasons(error_analysis: &ErrorAnalysis) -> Columns<'_> {
    let rows = || {
        error_analysis.misses.iter().flat_map(|miss| miss.reasons.iter().map(move |reason| (miss, reason)))
    };
    vec![
        ("run", Cells::Text(rows().map(|(miss, _)| Some(miss.run.as_str())).collect())),
        ("test", Cells::Text(rows().map(|(miss, _)| Some(&*miss.test)).collect())),
        ("feature", Cells::Text(rows().map(|(_, reason)| Some(reason.feature)).collect())),
        (
            "value",
            Cells::Floats(
                rows().map(|(_, reason)| Some(reason.value).filter(|value| !value.is_nan())).collect(),
            ),
        ),
        ("contribution", Cells::Numbers(rows().map(|(_, reason)| Some(reason.contribution)).collect())),
    ]
}
