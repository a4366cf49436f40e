//! `shortlist-trainer prioritize`: a whole suite, in the order that should find faults soonest.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use shortlist_console::output::Format;
use shortlist_console::{note, output};
use shortlist_core::wording::{count, some_of};
use shortlist_project::config::PathPatterns;

use crate::evaluate::advice::amount;
use crate::minimize::{CoverageMatrix, Inputs, SuiteCoverage, orders, unmatched};

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Method {
    /// By what each test adds to those before it
    #[default]
    Additional,
    /// By all that each test covers
    Total,
    /// Clusters of similar tests, taken in turn
    Diversity,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    #[arg(long, value_enum, default_value_t)]
    method: Method,
    /// How many clusters `diversity` makes [default: the root of the number of tests]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    clusters: Option<u16>,
    /// Weigh the elements whose name or file matches, such as src/payments/=5. The others weigh 1
    #[arg(long, value_name = "PATTERN=WEIGHT", value_parser = critical)]
    critical: Vec<Critical>,
    /// A table with the columns `test` and `fault`, on which to measure APFD and APFDc
    #[arg(long, value_name = "FILE")]
    faults: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone)]
struct Critical {
    written: String,
    patterns: PathPatterns,
    weight: f64,
}

fn critical(text: &str) -> Result<Critical, String> {
    let (pattern, weight) =
        text.rsplit_once('=').ok_or("expected a pattern and a weight, such as src/payments/=5")?;
    Ok(Critical {
        written: pattern.to_owned(),
        patterns: vec![pattern.to_owned()].try_into()?,
        weight: amount(weight)?,
    })
}

pub fn run(args: &Args) -> Result<()> {
    let mut suite = args.inputs.read()?;
    args.critical.iter().try_for_each(|critical| weigh(&mut suite, critical))?;
    let (problem, tests) = (&suite.problem, suite.tests.len());
    let order = match args.method {
        Method::Additional => orders::additional(problem),
        Method::Total => orders::total(problem, (0..tests).collect()),
        Method::Diversity => {
            orders::diversity(problem, args.clusters.map_or(tests.isqrt().max(2), usize::from))
        }
    };
    let figures = args.faults.as_deref().map(|path| measure(&suite, &order, path)).transpose()?;
    let measured =
        figures.map(|[apfd, apfdc]| format!(", with an APFD of {apfd:.3} and an APFDc of {apfdc:.3}"));
    note!("ordered {}{}", count(tests, "test"), measured.unwrap_or_default());
    let [apfd, apfdc] = [0, 1].map(|which| figures.map(|figures| figures[which]));
    match args.format {
        Format::Json => {
            output::print_json(&json!({ "tests": suite.names_of(&order), "apfd": apfd, "apfdc": apfdc }))
        }
        Format::Text => output::print_lines(&suite.names_of(&order)),
    }
}

fn weigh(suite: &mut SuiteCoverage, Critical { written, patterns, weight }: &Critical) -> Result<()> {
    let mut matched = false;
    for (name, own) in suite.elements.iter().zip(&mut suite.problem.weights) {
        let name = name.trim_start_matches("mutant: ");
        let file = name.rsplit_once(':').map_or(name, |(file, _)| file);
        // A report's paths may start anywhere above the repository.
        let mut tails =
            [name, file].into_iter().chain(file.match_indices('/').map(|(slash, _)| &file[slash + 1..]));
        if tails.any(|tail| patterns.matches(tail)) {
            (*own, matched) = (*own * weight, true);
        }
    }
    ensure!(matched, "--critical {written} matches no element; they are {}", some_of(&suite.elements));
    Ok(())
}

fn measure(suite: &SuiteCoverage, order: &[usize], path: &Path) -> Result<[f64; 2]> {
    let faults = CoverageMatrix::of_table(path, "fault")?;
    let strangers: Vec<&String> = faults.tests.iter().filter(|test| !suite.tests.contains(*test)).collect();
    let found_by =
        |test: &String| faults.tests.get_index_of(test).map_or(&[][..], |test| &faults.covers[test]);
    let figures =
        orders::earliness(order, &suite.problem.costs, &Vec::from_iter(suite.tests.iter().map(found_by)));
    if figures.is_some() && !strangers.is_empty() {
        note!(
            "{} names tests that have no coverage, and so no place: {}",
            path.display(),
            some_of(&strangers)
        );
    }
    figures.with_context(|| unmatched(path, &faults.tests, &suite.tests))
}
