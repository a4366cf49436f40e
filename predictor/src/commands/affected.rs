//! `shortlist affected`: which products a change touches, by their `.d` files.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use shortlist_console::output::Format;
use shortlist_console::{note, output};
use shortlist_core::file_kind::{self, Kind, kind};
use shortlist_core::paths;
use shortlist_core::wording::short_commit;
use shortlist_datasets::files::read_text;
use shortlist_datasets::git::GitChange;
use shortlist_graph::Graph;
use shortlist_graph::build::{Checkout, depfile};
use shortlist_project::ci::Environment;
use shortlist_project::config::Product;
use shortlist_project::model::LoadedModel;
use shortlist_project::{ChangeArgs, HistoryArgs, JobContext, Mode, Project, config};
use shortlist_selection::impact::sources::expand;

const LAST_TESTED: &str = "last-tested";

#[derive(Clone, Debug, clap::Args)]
#[group(id = "affected")]
pub struct Args {
    /// The change since the merge base with this revision, or `last-tested`: since each product last passed
    #[arg(long, value_name = "REV", conflicts_with_all = ["diff", "changed"])]
    base: Option<String>,
    /// Take the change from this output of `git diff`
    #[arg(long, value_name = "FILE", conflicts_with = "changed")]
    diff: Option<PathBuf>,
    /// Take the change from this list of paths
    #[arg(long, value_name = "FILE")]
    changed: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    history: HistoryArgs,
}

#[derive(Serialize)]
struct ProductVerdict<'a> {
    product: &'a str,
    affected: bool,
    reason: String,
    base: Option<String>,
}

/// A product, and the files that its build reads, or why those are unknown.
struct Build<'a> {
    name: &'a str,
    product: &'a Product,
    files: Result<HashSet<String>>,
}

pub fn run(args: &Args, project: &Project, environment: &Environment) -> Result<()> {
    let products = &project.suites.products;
    ensure!(
        !products.is_empty(),
        "{} has no [product.NAME] table; for the tests that a change reaches, use `select --strategy affected`",
        config::FILE_NAME
    );
    let context = |base: Option<&str>| {
        let change = ChangeArgs {
            base: base.map(str::to_owned),
            diff: args.diff.clone(),
            changed: args.changed.clone(),
            ..ChangeArgs::default()
        };
        JobContext::find(&change, project, environment, Mode::Selecting)
    };
    let is_per_product = args.base.as_deref() == Some(LAST_TESTED);
    let common = context(args.base.as_deref().filter(|_| !is_per_product))?;
    let mut changes = Vec::new();
    for name in products.keys() {
        changes.push(match is_per_product.then(|| last_pass(name, args, project, &common)) {
            Some(Ok(commit)) => context(Some(&commit))?.change,
            Some(Err(problem)) => Err(problem),
            None => common.change.clone().and_then(|found| {
                if found.change.is_empty() { Err("the diff is empty".to_owned()) } else { Ok(found) }
            }),
        });
    }
    let changed = changes.iter().flatten().flat_map(|found| found.change.paths()).map(str::to_owned);
    let tracked = project.repo().map(|repo| repo.tracked_files()).transpose()?.unwrap_or_default();
    let mut graph = Graph::new(tracked.into_iter().chain(changed).collect());
    let builds: Vec<Build<'_>> = products
        .iter()
        .map(|(name, product)| Build { name, product, files: files_read(product, &mut graph, project) })
        .collect();

    let is_off = environment.is_switched_off()?;
    let mut verdicts = Vec::new();
    for (build, change) in builds.iter().zip(&changes) {
        let cause = match (change, &build.files) {
            _ if is_off => Some("SHORTLIST=off asks for it".to_owned()),
            (Err(problem), _) => Some(problem.clone()),
            (_, Err(problem)) => Some(format!("{problem:#}")),
            (Ok(change), _) => build.touched_by(change, &builds, project),
        };
        let base = change.as_ref().ok().and_then(|found| found.base.clone());
        let since = base.as_deref().map(|base| format!(" since {}", short_commit(base))).unwrap_or_default();
        let (affected, reason) =
            (cause.is_some(), cause.unwrap_or(format!("none of its files changed{since}")));
        note!("{} is {}affected: {reason}", build.name, if affected { "" } else { "not " });
        verdicts.push(ProductVerdict { product: build.name, affected, reason, base });
    }
    let names: Vec<&str> =
        verdicts.iter().filter(|verdict| verdict.affected).map(|verdict| verdict.product).collect();
    match args.format {
        Format::Json => output::print_json(&serde_json::json!({ "affected": names, "products": verdicts })),
        Format::Text => output::print_lines(&names),
    }
}

/// The newest commit of this checkout at which a suite or a variant of that name passed in full.
fn last_pass(product: &str, args: &Args, project: &Project, context: &JobContext) -> Result<String, String> {
    let repo = project.repo.as_ref().map_err(String::clone)?;
    let load =
        |suite: &str| LoadedModel::of_suite(suite, &args.history, project, context, args.history.now());
    let (own, shared) = (load(product), load(&project.suite));
    own.gap.or(shared.gap).map_or(Ok(()), |(_, reason)| Err(reason))?;
    let mut commits = own.suite.green_commits.of(None).chain(shared.suite.green_commits.of(Some(product)));
    let found = commits.find(|commit| repo.follows(commit)).map(str::to_owned);
    found.ok_or(format!("no commit that this clone has come from is recorded as passing with --suite {product} or --variant {product}"))
}

fn files_read(product: &Product, graph: &mut Graph, project: &Project) -> Result<HashSet<String>> {
    let (mut files, folder) = (HashSet::new(), project.path_from_top(""));
    for path in expand(project, &product.depfiles)? {
        let rules = depfile::parse(&read_text(&path)?)
            .map_err(anyhow::Error::msg)
            .with_context(|| project.display(&path))?;
        let checkout = Checkout { top: project.repo_root(), folder: folder.trim_end_matches('/') };
        let prerequisites =
            depfile::locate(graph, rules, &path, checkout).into_iter().flat_map(|rule| rule.prerequisites);
        files.extend(
            prerequisites
                .map(|node| graph.name(node))
                .filter(|name| graph.file(name).is_some())
                .map(str::to_owned),
        );
    }
    ensure!(!files.is_empty(), "its .d files name none of this repository's files");
    Ok(files)
}

impl Build<'_> {
    fn files(&self) -> impl Iterator<Item = &str> {
        self.files.iter().flatten().map(String::as_str)
    }

    /// None if the change leaves it alone.
    fn touched_by(&self, change: &GitChange, builds: &[Self], project: &Project) -> Option<String> {
        if let Some(submodule) = &change.submodule {
            return Some(format!("the submodule {submodule} moved"));
        }
        change
            .change
            .paths()
            .into_iter()
            .find_map(|path| Some(format!("{path} changed, {}", self.concern_with(path, builds, project)?)))
    }

    fn concern_with(&self, path: &str, builds: &[Self], project: &Project) -> Option<String> {
        let reads = |build: &Self| build.files.as_ref().is_ok_and(|files| files.contains(path));
        let declares = |build: &Self| project.test_matches(&build.product.metadata, path);
        let module = module_of(path, builds);
        let concern = match () {
            () if paths::file_name(path) == config::FILE_NAME => "which steers selection",
            () if project.path_matches(&project.config.run_all, path) => "which matches run_all",
            () if reads(self) => "which its build reads",
            () if declares(self) => "which matches its metadata",
            () if project.path_matches(&project.config.ignore, path) => return None,
            () if module.iter().any(|file| self.files.as_ref().is_ok_and(|files| files.contains(*file))) => {
                "which tests one of its modules"
            }
            () if module.is_empty() && !builds.iter().any(|build| reads(build) || declares(build)) => {
                "which no product is known to hold"
            }
            () => return None,
        };
        Some(concern.to_owned())
    }
}

/// For a test file, the files that it tests: those of its name in the folder above its tests, else all in that folder.
fn module_of<'a>(path: &str, builds: &'a [Build<'_>]) -> Vec<&'a str> {
    if !file_kind::is_test_or_test_class(path) {
        return Vec::new();
    }
    let name = file_kind::tested_stem(path);
    let folder = paths::join(file_kind::tested_folder(path), "");
    let near = || {
        builds
            .iter()
            .flat_map(Build::files)
            .filter(|file| file.starts_with(&folder) && kind(file) != Kind::Test)
    };
    let namesakes: Vec<&str> = near().filter(|file| name == Some(file_kind::normalized_stem(file))).collect();
    if namesakes.is_empty() && !folder.is_empty() { near().collect() } else { namesakes }
}
