//! The tables of `shortlist.toml` that describe dependencies: `[graph]` and `[product.NAME]`.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::patterns::PathPatterns;

/// A `[graph]` table, which says where the dependency graph and the coverage come from.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GraphConfig {
    imports: Option<bool>,
    collect_coverage: Option<bool>,
    /// The build graphs to read: files, folders of `.d` files, or globs, from the folder of `shortlist.toml`.
    pub files: Vec<String>,
    /// The dependencies that are declared by hand, under `[graph.depends]`.
    pub depends: Edges,
}

impl GraphConfig {
    /// Whether the imports of source files are added to the graph. They are by default.
    pub fn reads_imports(&self) -> bool {
        self.imports.unwrap_or(true)
    }

    /// Whether `shortlist run` measures per-test coverage. It does by default.
    pub fn collects_coverage(&self) -> bool {
        self.collect_coverage.unwrap_or(true)
    }

    /// Combines a suite's table with the top one. The suite's values replace the top ones, and its
    /// lists add to them.
    pub fn below(&self, top: &Self) -> Self {
        Self {
            imports: self.imports.or(top.imports),
            collect_coverage: self.collect_coverage.or(top.collect_coverage),
            files: top.files.iter().chain(&self.files).cloned().collect(),
            depends: Edges(top.depends.0.iter().chain(&self.depends.0).cloned().collect()),
        }
    }
}

/// A `[graph.depends]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, PathPatterns>")]
pub struct Edges(
    /// There is one edge for each key of the table.
    pub Vec<Edge>,
);

/// One entry of `[graph.depends]`: whatever matches its key depends on the files that match its value.
#[derive(Clone, Debug)]
pub struct Edge {
    /// The key as it is written.
    pub name: String,
    /// The key as a pattern, which matches files and tests.
    pub dependents: PathPatterns,
    /// The patterns of the files that they depend on.
    pub dependencies: PathPatterns,
}

impl TryFrom<BTreeMap<String, PathPatterns>> for Edges {
    type Error = String;

    fn try_from(table: BTreeMap<String, PathPatterns>) -> Result<Self, String> {
        let mut edges = Vec::new();
        for (name, dependencies) in table {
            let dependents = PathPatterns::try_from(vec![name.clone()])?;
            edges.push(Edge { name, dependents, dependencies });
        }
        Ok(Self(edges))
    }
}

/// A `[product.NAME]` table, which describes one of several things that are built from the repository.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Product {
    /// The `.d` files that list what the product is built from, written as in [`GraphConfig::files`].
    pub depfiles: Vec<String>,
    /// Other files that affect the product and that no `.d` file lists, such as its build settings.
    #[serde(default)]
    pub metadata: PathPatterns,
}
