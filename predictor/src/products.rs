//! Which products a change touches, by the files that their builds read.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use shortlist_core::file_kind::{self, Kind, kind};
use shortlist_core::paths;
use shortlist_core::wording::short_commit;
use shortlist_datasets::files::read_text;
use shortlist_datasets::git::GitChange;
use shortlist_graph::Graph;
use shortlist_graph::build::{Checkout, depfile};
use shortlist_project::ci::Environment;
use shortlist_project::config::{self, Product};
use shortlist_project::model::LoadedModel;
use shortlist_project::{ChangeSource, JobContext, JobOptions, Mode, Project};
use shortlist_selection::impact::sources::expand;

/// Where each product's change starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Since {
    /// At the job's base, which is the same for all.
    JobsBase,
    /// At the commit where the product last passed.
    LastTested,
}

/// Whether one product needs building and testing, and why.
#[derive(Serialize)]
pub struct ProductVerdict<'a> {
    pub product: &'a str,
    pub affected: bool,
    pub reason: String,
    base: Option<String>,
}

/// A product, and the files that its build reads, or why those are unknown.
struct Build<'a> {
    name: &'a str,
    product: &'a Product,
    files: Result<HashSet<String>>,
}

/// One verdict for each configured product. A product is affected whenever its change or its files are unknown.
pub fn judge<'a>(
    project: &'a Project,
    environment: &Environment,
    options: &JobOptions,
    since: Since,
) -> Result<Vec<ProductVerdict<'a>>> {
    let products = &project.suites.products;
    let job = JobContext::find(options, project, environment, Mode::Selecting)?;
    let mut changes = Vec::new();
    for name in products.keys() {
        changes.push(match since {
            Since::JobsBase => match &job.change {
                Ok(found) if found.change.is_empty() => Err("the diff is empty".to_owned()),
                change => change.clone(),
            },
            Since::LastTested => match last_pass(name, project, &job) {
                Ok(commit) => {
                    let options = JobOptions { change: ChangeSource::Base(commit), ..options.clone() };
                    JobContext::find(&options, project, environment, Mode::Selecting)?.change
                }
                Err(problem) => Err(problem),
            },
        });
    }

    let changed = changes.iter().flatten().flat_map(|found| found.change.paths()).map(str::to_owned);
    let tracked = project.repo().map(|repo| repo.tracked_files()).transpose()?.unwrap_or_default();
    let mut graph = Graph::new(tracked.into_iter().chain(changed).collect());
    let mut builds = Vec::new();
    for (name, product) in products {
        builds.push(Build { name, product, files: files_read(product, &mut graph, project) });
    }

    let is_switched_off = environment.is_switched_off()?;
    let mut verdicts = Vec::new();
    for (build, change) in builds.iter().zip(&changes) {
        let cause = match (change, &build.files) {
            _ if is_switched_off => Some("SHORTLIST=off asks for it".to_owned()),
            (Err(problem), _) => Some(problem.clone()),
            (_, Err(problem)) => Some(format!("{problem:#}")),
            (Ok(change), _) => build.touched_by(change, &builds, project),
        };
        let base = change.as_ref().ok().and_then(|found| found.base.clone());
        let affected = cause.is_some();
        let reason = cause.unwrap_or_else(|| match &base {
            Some(base) => format!("none of its files changed since {}", short_commit(base)),
            None => "none of its files changed".to_owned(),
        });
        verdicts.push(ProductVerdict { product: build.name, affected, reason, base });
    }
    Ok(verdicts)
}

/// The newest commit of this checkout at which a suite or a variant of that name passed in full.
fn last_pass(product: &str, project: &Project, job: &JobContext) -> Result<String, String> {
    let repo = project.repo.as_ref().map_err(String::clone)?;
    let as_suite = LoadedModel::of_suite(product, project, job);
    let as_variant = LoadedModel::for_selecting(project, job);
    if let Some(staleness) = as_suite.staleness.or(as_variant.staleness) {
        return Err(staleness.reason);
    }
    let mut commits =
        as_suite.suite.green_commits.of(None).chain(as_variant.suite.green_commits.of(Some(product)));
    commits.find(|commit| repo.follows(commit)).map(str::to_owned).ok_or(format!(
        "no commit that this clone has come from is recorded as passing with --suite {product} or --variant {product}"
    ))
}

/// The repository's files that the product's `.d` files name.
fn files_read(product: &Product, graph: &mut Graph, project: &Project) -> Result<HashSet<String>> {
    let folder = project.path_from_repo_root("");
    let checkout = Checkout { top: project.repo_root(), folder: folder.trim_end_matches('/') };
    let mut files = HashSet::new();
    for path in expand(project, &product.depfiles)? {
        let rules = depfile::parse(&read_text(&path)?)
            .map_err(anyhow::Error::msg)
            .with_context(|| project.display(&path))?;
        for rule in depfile::locate(graph, rules, &path, checkout) {
            let names = rule.prerequisites.into_iter().map(|node| graph.name(node));
            files.extend(names.filter(|name| graph.file(name).is_some()).map(str::to_owned));
        }
    }
    ensure!(!files.is_empty(), "its .d files name none of this repository's files");
    Ok(files)
}

impl Build<'_> {
    fn files(&self) -> impl Iterator<Item = &str> {
        self.files.iter().flatten().map(String::as_str)
    }

    fn reads(&self, path: &str) -> bool {
        self.files.as_ref().is_ok_and(|files| files.contains(path))
    }

    /// Why the change affects this product, or None if it does not.
    fn touched_by(&self, change: &GitChange, builds: &[Self], project: &Project) -> Option<String> {
        if let Some(submodule) = &change.submodule {
            return Some(format!("the submodule {submodule} moved"));
        }
        let cause = |path| Some(format!("{path} changed, {}", self.concern_with(path, builds, project)?));
        change.change.paths().into_iter().find_map(cause)
    }

    fn concern_with(&self, path: &str, builds: &[Self], project: &Project) -> Option<&'static str> {
        let declares = |build: &Self| project.test_matches(&build.product.metadata, path);
        let module = module_of(path, builds);
        if paths::file_name(path) == config::FILE_NAME {
            Some("which steers selection")
        } else if project.path_matches(&project.config.run_all, path) {
            Some("which matches run_all")
        } else if self.reads(path) {
            Some("which its build reads")
        } else if declares(self) {
            Some("which matches its metadata")
        } else if project.ignoring_pattern(path).is_some() {
            None
        } else if module.iter().any(|file| self.reads(file)) {
            Some("which tests one of its modules")
        } else if module.is_empty() && !builds.iter().any(|build| build.reads(path) || declares(build)) {
            Some("which no product is known to hold")
        } else {
            None
        }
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
