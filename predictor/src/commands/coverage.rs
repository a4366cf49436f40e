//! `shortlist coverage`: from a tool's per-test coverage to a trace.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use shortlist_console::output;
use shortlist_core::wording::{count, printable, some_of};
use shortlist_core::{Shard, paths};
use shortlist_graph::Graph;
use shortlist_graph::coverage::PerTestCoverage;
use shortlist_project::ci::Environment;
use shortlist_project::traces::TraceFiles;
use shortlist_project::{ChangeArgs, HistoryArgs, JobContext, Matcher, Mode, Project};
use shortlist_selection::impact::sources::tracked;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "coverage")]
pub struct Args {
    /// LCOV files with a TN: line for each test, or the output of `coverage json --show-contexts`
    #[arg(required = true, value_name = "REPORT")]
    reports: Vec<PathBuf>,
    /// The suite [default: the one whose root holds this folder]
    #[arg(long, value_name = "NAME")]
    suite: Option<String>,
    /// The leg of a build matrix that this job is
    #[arg(long, value_name = "NAME")]
    variant: Option<String>,
    /// The part of the run that this job ran, such as 2/4
    #[arg(long, value_name = "N/M")]
    shard: Option<Shard>,
    #[command(flatten)]
    history: HistoryArgs,
}

pub fn run(args: &Args, project: Project, environment: &Environment) -> Result<()> {
    let project = &project.with_suite(args.suite.as_deref())?;
    let change = ChangeArgs { variant: args.variant.clone(), ..ChangeArgs::default() };
    let context = &JobContext::find(&change, project, environment, Mode::Recording)?;
    let (files, matcher) = (tracked(project)?, Matcher::among(project, std::iter::empty()));
    let (mut all, folder) = (PerTestCoverage::default(), project.path_from_top(""));
    for report in &args.reports {
        let measured = PerTestCoverage::read(report)?;
        let measured = measured
            .with_context(|| format!("{}: is neither LCOV nor coverage.py's JSON", report.display()))?;
        let locate = |path: &str| {
            let file = files.locate(&paths::normalize(path, project.repo_root()), &[&folder, ""])?;
            Some(files.name(file).to_owned())
        };
        let named: Vec<&String> = measured.files.keys().collect();
        ensure!(
            named.iter().any(|path| locate(path).is_some()),
            "{}: names none of this repository's files, but {}",
            report.display(),
            some_of(&named)
        );
        all.absorb(measured, |test| matcher.tests_of(&as_pytest_id(test, &files, &folder)), locate);
    }
    let (tests, measured_files) = (count(all.tests.len(), "test"), count(all.files.len(), "file"));
    let examples = some_of(&Vec::from_iter(&all.tests));
    let traces =
        TraceFiles { project, context, history: args.history.history.as_deref(), now: args.history.now() };
    let path = project.display(&traces.keep(all, args.shard)?);
    output::print(&printable(&format!(
        "kept the coverage of {measured_files} by {tests} as {path}: {examples}\n"
    )))
}

/// coverage.py's own `dynamic_context` writes `test_cart.TestCart.test_add`.
fn as_pytest_id(test: &str, files: &Graph, folder: &str) -> String {
    let find_file = |module: &str| {
        let [file] = files.files_ending_with(module).collect::<Vec<_>>()[..] else { return None };
        let path = files.name(file);
        Some(path.strip_prefix(folder).unwrap_or(path))
    };
    shortlist_core::identity::pytest_id_of_context(test, find_file).unwrap_or(test.to_owned())
}
