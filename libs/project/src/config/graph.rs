//! The `[graph]` and `[product.NAME]` tables.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::PathPatterns;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GraphConfig {
    imports: Option<bool>,
    collect_coverage: Option<bool>,
    /// Files, folders of `.d` files, or globs, from the folder of `shortlist.toml`.
    pub files: Vec<String>,
    pub depends: Edges,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, PathPatterns>")]
pub struct Edges(pub Vec<Edge>);

#[derive(Clone, Debug)]
pub struct Edge {
    /// The key as it is written.
    pub name: String,
    pub dependents: PathPatterns,
    pub dependencies: PathPatterns,
}

impl TryFrom<BTreeMap<String, PathPatterns>> for Edges {
    type Error = String;

    fn try_from(table: BTreeMap<String, PathPatterns>) -> Result<Self, String> {
        let edge = |(name, dependencies): (String, _)| {
            Ok(Edge { dependents: vec![name.clone()].try_into()?, name, dependencies })
        };
        table.into_iter().map(edge).collect::<Result<_, _>>().map(Self)
    }
}

impl GraphConfig {
    pub fn reads_imports(&self) -> bool {
        self.imports.unwrap_or(true)
    }

    pub fn collects_coverage(&self) -> bool {
        self.collect_coverage.unwrap_or(false)
    }

    /// A suite's own values replace the top ones, and its lists add to them.
    pub fn below(&self, top: &Self) -> Self {
        Self {
            imports: self.imports.or(top.imports),
            collect_coverage: self.collect_coverage.or(top.collect_coverage),
            files: [&top.files[..], &self.files].concat(),
            depends: Edges([&top.depends.0[..], &self.depends.0].concat()),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Product {
    /// As [`GraphConfig::files`].
    pub depfiles: Vec<String>,
    #[serde(default)]
    pub metadata: PathPatterns,
}
