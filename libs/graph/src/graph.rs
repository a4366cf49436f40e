//! Files, and what else a source of dependencies names, with an edge from each to what it needs.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use shortlist_core::paths;

pub type Node = usize;

/// From any change to a file whose dependencies could not be read.
const OPAQUE_HOPS: u32 = 3;

pub struct Graph {
    /// The repository's files come first, sorted.
    names: IndexSet<String, FxBuildHasher>,
    files: usize,
    /// By their last component, and by their last two.
    by_tail: FxHashMap<String, Vec<Node>>,
    /// For each node, what depends on it and by how many hops.
    dependents: Vec<Vec<(u32, u8)>>,
    /// Files whose own dependencies are in the graph.
    described: Vec<bool>,
    opaque: Vec<Node>,
}

/// What some nodes can affect.
pub struct Reachable {
    /// For each node that they reach: its hops from the nearest, and the next node on the way there.
    steps: Vec<Option<(u32, Option<Node>)>>,
}

fn tail(path: &str, components: usize) -> &str {
    path.rmatch_indices('/').nth(components - 1).map_or(path, |(slash, _)| &path[slash + 1..])
}

impl Graph {
    /// Give deleted files too, so that what still imports one is found.
    pub fn new(mut files: Vec<String>) -> Self {
        files.sort_unstable();
        let names: IndexSet<String, FxBuildHasher> = files.into_iter().collect();
        let mut by_tail: FxHashMap<String, Vec<Node>> = FxHashMap::default();
        for (node, path) in names.iter().enumerate() {
            for components in 1..=1 + usize::from(path.contains('/')) {
                by_tail.entry(tail(path, components).to_owned()).or_default().push(node);
            }
        }
        let files = names.len();
        Self {
            names,
            files,
            by_tail,
            dependents: vec![Vec::new(); files],
            described: vec![false; files],
            opaque: Vec::new(),
        }
    }

    pub fn name(&self, node: Node) -> &str {
        &self.names[node]
    }

    pub fn files(&self) -> impl Iterator<Item = (Node, &str)> {
        self.names.iter().take(self.files).map(String::as_str).enumerate()
    }

    pub fn find(&self, name: &str) -> Option<Node> {
        self.names.get_index_of(name)
    }

    pub fn file(&self, path: &str) -> Option<Node> {
        self.find(path).filter(|node| *node < self.files)
    }

    pub fn files_ending_with<'a>(&'a self, end: &'a str) -> impl Iterator<Item = Node> + 'a {
        let bucket = self.by_tail.get(tail(end, 2)).into_iter().flatten();
        bucket.copied().filter(move |node| paths::ends_with(self.name(*node), end))
    }

    /// At any depth.
    pub fn files_in(&self, folder: &str) -> std::ops::Range<Node> {
        let (start, files) = (paths::join(folder, ""), &self.names[..self.files]);
        let first = files.partition_point(|path| *path < start);
        first..first + files[first..].partition_point(|path| path.starts_with(&start))
    }

    /// The repository's file for a path that a tool wrote in one of `folders`, perhaps on another machine.
    pub fn locate(&self, written: &str, folders: &[&str]) -> Option<Node> {
        let written = written.replace('\\', "/");
        if !paths::is_absolute(&written) {
            return folders.iter().find_map(|folder| self.file(&paths::resolve(folder, &written)));
        }
        let path = paths::resolve("", &written);
        path.match_indices('/').find_map(|(slash, _)| self.file(&path[slash + 1..]))
    }

    /// Adds it if it is new.
    pub fn node(&mut self, name: &str) -> Node {
        self.find(name).unwrap_or_else(|| {
            self.dependents.push(Vec::new());
            self.names.insert_full(name.to_owned()).0
        })
    }

    /// A node that stands for all of `members`, which are asked for only if it is new.
    pub fn group(&mut self, name: &str, members: impl FnOnce(&Self) -> Vec<Node>) -> Node {
        self.find(name).unwrap_or_else(|| {
            let (members, group) = (members(self), self.node(name));
            members.into_iter().for_each(|member| self.depend(group, member, 0));
            group
        })
    }

    pub fn depend(&mut self, dependent: Node, dependency: Node, hops: u8) {
        let edge = (dependent as u32, hops);
        if dependent != dependency && self.dependents[dependency].last() != Some(&edge) {
            self.dependents[dependency].push(edge);
        }
    }

    pub fn describe(&mut self, node: Node) {
        self.described.get_mut(node).into_iter().for_each(|is_described| *is_described = true);
    }

    pub fn is_described(&self, node: Node) -> bool {
        self.described.get(node).is_some_and(|is_described| *is_described)
    }

    /// It may depend on anything.
    pub fn make_opaque(&mut self, node: Node) {
        self.opaque.push(node);
    }

    pub fn dependents(&self, node: Node) -> impl Iterator<Item = Node> {
        self.dependents[node].iter().map(|(dependent, _)| *dependent as Node)
    }

    pub fn reachable(&self, changed: &[Node]) -> Reachable {
        let opaque =
            self.opaque.iter().filter(|_| !changed.is_empty()).map(|node| (OPAQUE_HOPS, *node, None));
        let mut open: BinaryHeap<_> =
            changed.iter().map(|node| (0, *node, None)).chain(opaque).map(Reverse).collect();
        let mut steps = vec![None; self.names.len()];
        while let Some(Reverse((hops, node, next))) = open.pop() {
            if steps[node].is_none() {
                steps[node] = Some((hops, next));
                let unseen =
                    self.dependents[node].iter().filter(|(dependent, _)| steps[*dependent as Node].is_none());
                open.extend(unseen.map(|(dependent, more)| {
                    Reverse((hops + u32::from(*more), *dependent as Node, Some(node)))
                }));
            }
        }
        Reachable { steps }
    }

    /// The names on the shortest way from a changed file to a node, without that node.
    pub fn chain(&self, changed: &[String], node: Node) -> Vec<String> {
        let reachable = self.reachable(&Vec::from_iter(changed.iter().filter_map(|path| self.file(path))));
        let mut chain: Vec<String> =
            reachable.chain(node).skip(1).map(|node| self.name(node).to_owned()).collect();
        chain.reverse();
        chain
    }

    /// For each node, whether one of `users` needs it.
    pub fn needed_by(&self, users: impl Iterator<Item = Node>) -> Vec<bool> {
        let mut dependencies = vec![Vec::new(); self.names.len()];
        for node in 0..self.names.len() {
            self.dependents(node).for_each(|dependent| dependencies[dependent].push(node as u32));
        }
        let (mut is_needed, mut open) = (vec![false; self.names.len()], Vec::from_iter(users));
        while let Some(node) = open.pop() {
            is_needed[node] = true;
            open.extend(std::mem::take(&mut dependencies[node]).into_iter().map(|node| node as Node));
        }
        is_needed
    }
}

impl Reachable {
    pub fn hops(&self, node: Node) -> Option<u32> {
        Some(self.steps[node]?.0)
    }

    /// From the node back to a changed one, or to one that is opaque.
    pub fn chain(&self, node: Node) -> impl Iterator<Item = Node> {
        std::iter::successors(Some(node), |node| self.steps[*node]?.1)
    }
}
