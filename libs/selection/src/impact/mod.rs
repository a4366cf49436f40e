//! Asks the graph and the coverage what a change can do to each test. `select`, `record` and `backfill` all ask here.

pub mod sources;

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use shortlist_core::{ComputedSignals, Reach, Record, Status, TestIdentity, paths};
use shortlist_datasets::git::GitChange;
use shortlist_features::Candidate;
use shortlist_graph::build::{Checkout, Targets};
use shortlist_graph::coverage::CoverageTrace;
use shortlist_graph::imports::Imports;
use shortlist_graph::{Graph, Impact, ImpactInputs, ImpactReason, Node};
use shortlist_project::Project;
use shortlist_project::config::Config;
pub use sources::ImportCache;
use sources::Sources;

pub struct ImpactQuery<'a> {
    pub project: &'a Project,
    pub config: &'a Config,
    pub change: &'a GitChange,
    /// The commit that the change ends at, where that is not the working tree.
    pub commit: Option<&'a str>,
    /// Beside the configured ones.
    pub build_files: &'a [PathBuf],
    pub traces: Vec<CoverageTrace>,
    /// The user lists the distances, so only coverage has anything to add.
    pub has_distances: bool,
    /// A graph counts though it knows under half of the tests.
    pub allow_sparse_graph: bool,
}

#[derive(Default)]
pub struct ImpactAnalysis {
    pub graphs: ComputedSignals,
    /// One for each test, or none without a graph.
    impacts: Vec<Impact>,
    graph: Option<Graph>,
    changed: Vec<String>,
}

impl ImpactQuery<'_> {
    /// Fails for a build graph that is missing or cannot be read.
    pub fn run(self, tests: &[Candidate<'_>], cache: &mut ImportCache) -> Result<ImpactAnalysis> {
        let Self { project, config, change, .. } = self;
        let has_sources = config.graph.reads_imports() && project.repo().is_some()
            || !(config.graph.files.is_empty()
                && config.graph.depends.0.is_empty()
                && self.build_files.is_empty());
        if !change.change.is_scorable() || (self.has_distances || !has_sources) && self.traces.is_empty() {
            return Ok(ImpactAnalysis::default());
        }
        let sources = Sources::new(project, change, self.commit)?;
        if config.graph.reads_imports() {
            sources.check_imports_can_be_read()?;
        }
        let mut graph = sources.graph();
        let imports = if config.graph.reads_imports() {
            sources.add_imports(&mut graph, cache)?
        } else {
            Imports::default()
        };
        // Those of the working tree say nothing of an old commit.
        let mut files =
            if self.commit.is_none() { sources::expand(project, &config.graph.files)? } else { Vec::new() };
        files.extend(self.build_files.iter().map(|file| std::path::absolute(file).unwrap_or(file.clone())));
        let folder = project.path_from_repo_root("");
        let targets = Targets::add(
            &mut graph,
            &files,
            Checkout { top: project.repo_root(), folder: folder.trim_end_matches('/') },
        )?;
        let declared = self.declare(&mut graph);
        let place = |test: &Candidate<'_>| self.place(&mut graph, test, &imports, &targets, &declared);
        let nodes: Vec<(&str, Option<Node>)> =
            tests.iter().map(|test| test.name).zip(tests.iter().map(place)).collect();

        let is_enough = |known: usize| known > 0 && (2 * known >= tests.len() || self.allow_sparse_graph);
        let dependencies =
            !self.has_distances && is_enough(nodes.iter().filter(|(_, node)| node.is_some()).count());
        let is_ignored = |path: &str| project.path_matches(&config.ignore, path);
        let mut changed = change.change.paths();
        changed.retain(|path| !is_ignored(path));
        let added = change.change.files().iter().filter(|file| file.status == Status::Added);
        // A patch or a list of paths need not be in the working tree.
        let is_in_tree = |path: &str| change.base.is_some() || changed.binary_search(&path).is_err();
        let inputs = ImpactInputs {
            graph: &graph,
            tests: &nodes,
            changed: &changed,
            added: &Vec::from_iter(added.map(|file| file.path.as_str())),
            traces: &self.traces,
            read: &|path| is_in_tree(path).then(|| std::fs::read(project.repo_root().join(path)).ok())?,
            is_ignored: &is_ignored,
        };
        let mut impacts = inputs.analyze();
        let measured = impacts.iter().filter(|impact| impact.why != ImpactReason::Unmeasured).count();
        let graphs =
            ComputedSignals { dependencies, coverage: !self.traces.is_empty() && is_enough(measured) };
        if graphs.is_empty() {
            return Ok(ImpactAnalysis::default());
        } else if !graphs.coverage && !self.traces.is_empty() {
            impacts = ImpactInputs { traces: &[], ..inputs }.analyze();
        }
        Ok(ImpactAnalysis {
            graphs,
            impacts,
            changed: changed.into_iter().map(str::to_owned).collect(),
            graph: Some(graph),
        })
    }

    /// Gives a node for the dependencies of each of the configuration's edges.
    fn declare(&self, graph: &mut Graph) -> Vec<Node> {
        let mut groups = Vec::new();
        for (number, edge) in (1..).zip(&self.config.graph.depends.0) {
            let matching = |graph: &Graph, patterns| -> Vec<Node> {
                graph
                    .files()
                    .filter(|(_, path)| self.project.test_matches(patterns, path))
                    .map(|(node, _)| node)
                    .collect()
            };
            let name = format!("edge {number} of [graph.depends], for {}", edge.name);
            let group = graph.group(&name, |graph| matching(graph, &edge.dependencies));
            matching(graph, &edge.dependents).into_iter().for_each(|file| graph.depend(file, group, 1));
            groups.push(group);
        }
        groups
    }

    /// Adds a node for a test, unless nothing is known of what it needs.
    fn place(
        &self,
        graph: &mut Graph,
        test: &Candidate<'_>,
        imports: &Imports,
        targets: &Targets,
        declared: &[Node],
    ) -> Option<Node> {
        let identity = TestIdentity::new(test.name, None, test.file);
        let files: Vec<Node> = test
            .file
            .into_iter()
            .chain([identity.path_hint()])
            .flat_map(|path| self.files_named(graph, path))
            .collect();
        let described: Vec<Node> = files.iter().copied().filter(|file| graph.is_described(*file)).collect();
        let mut needs = [imports.needs_of(graph, identity, &described), targets.needs_of(identity)].concat();
        // A Go or Rust test needs more than its file, and is found by its name alone.
        let is_whole = |file: &&Node| !matches!(paths::extension(graph.name(**file)), "go" | "rs");
        let is_known = !needs.is_empty() || described.iter().any(|file| is_whole(&file));
        for (edge, group) in self.config.graph.depends.0.iter().zip(declared) {
            let mut names = [test.name].into_iter().chain(files.iter().map(|file| graph.name(*file)));
            needs.extend(
                names.any(|name| self.project.test_matches(&edge.dependents, name)).then_some((*group, 1)),
            );
        }
        if !is_known && needs.is_empty() {
            return None;
        }
        let node = graph.node(&format!("the test {}", test.name));
        needs
            .into_iter()
            .chain(files.into_iter().map(|file| (file, 0)))
            .for_each(|(need, hops)| graph.depend(node, need, hops));
        Some(node)
    }

    fn files_named(&self, graph: &Graph, path: &str) -> Vec<Node> {
        let alike: Vec<Node> = graph.files_ending_with(path).collect();
        let nearest = || graph.file(&self.project.path_from_repo_root(path)).or_else(|| graph.file(path));
        if alike.len() > 1 { nearest().map_or(alike, |file| vec![file]) } else { alike }
    }
}

impl ImpactAnalysis {
    /// A test's distance and link. Its distance stays as it is where the user listed it.
    pub fn of(&self, test: usize, listed: Option<u32>) -> (Option<u32>, Option<Reach>) {
        let impact = self.impacts.get(test);
        (
            impact.filter(|_| self.graphs.dependencies).map_or(listed, |impact| impact.distance),
            impact.and_then(|impact| impact.reach),
        )
    }

    /// In words, and the chain from the change to the test where there is one.
    pub fn explain(&self, test: usize) -> Option<(String, Vec<String>)> {
        let (impact, graph) = self.impacts.get(test).zip(self.graph.as_ref())?;
        let chain = if let ImpactReason::Chain(node) = impact.why {
            graph.chain(&self.changed, node)
        } else {
            Vec::new()
        };
        Some((impact.why.to_string(), chain))
    }

    /// Why the most tests run though nothing shows that the change reaches them, and how many do.
    pub fn commonest_fallback(&self) -> Option<(String, usize)> {
        let mut counts: HashMap<&ImpactReason, usize> = HashMap::new();
        let doubts = self.impacts.iter().filter(|impact| impact.reach == Some(Reach::Unknown));
        doubts.for_each(|impact| *counts.entry(&impact.why).or_default() += 1);
        counts.into_iter().map(|(why, count)| (count, why.to_string())).max().map(|(count, why)| (why, count))
    }

    /// The survey is of the record's results, in their order.
    pub fn annotate(&self, record: &mut Record) {
        record.signals = self.graphs;
        for (index, result) in record.results.iter_mut().enumerate() {
            (result.distance, result.reach) = self.of(index, result.distance);
        }
    }
}
