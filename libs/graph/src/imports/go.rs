//! Go, whose files see all of their package.

use rustc_hash::FxHashMap;
use shortlist_core::{TestIdentity, paths};

use super::{FileImports, SourceFile};
use crate::graph::{Graph, Node};
use crate::syntax::{Parsed, walk};

pub fn read(source: &[u8]) -> Option<FileImports> {
    // Imports come before every other declaration, so the rest need not be parsed.
    let text = String::from_utf8_lossy(source);
    let last = text.rfind("\nimport").unwrap_or(0);
    let end = ["\nfunc ", "\ntype ", "\nvar ", "\nconst "]
        .iter()
        .filter_map(|start| text[last..].find(start))
        .min();
    let head = &text[..end.map_or(text.len(), |end| last + end)];
    let (parsed, mut imports) = (Parsed::new(tree_sitter_go::LANGUAGE, head.as_bytes())?, Vec::new());
    walk(parsed.root(), |node, ancestors| {
        let path = node.child_by_field_name("path").filter(|_| node.kind() == "import_spec");
        imports.extend(path.map(|path| parsed.text(path).trim_matches(['"', '`']).to_owned()));
        ancestors.is_empty() || node.kind().starts_with("import_") || node.is_error()
    });
    Some(FileImports { imports, ..FileImports::default() })
}

pub fn read_manifest(source: &[u8]) -> Option<FileImports> {
    let line = str::from_utf8(source).ok()?.lines().find_map(|line| line.trim().strip_prefix("module"))?;
    Some(FileImports {
        package: line.split_whitespace().next()?.trim_matches('"').to_owned(),
        ..FileImports::default()
    })
}

/// The folders of each module's path.
#[derive(Default)]
pub struct Modules(FxHashMap<String, Vec<String>>);

pub fn link(graph: &mut Graph, units: &[SourceFile<'_>], manifests: &[SourceFile<'_>]) -> Modules {
    let mut modules = Modules::default();
    for SourceFile { path, facts, .. } in manifests {
        modules.0.entry(facts.package.clone()).or_default().push(paths::folder(path).to_owned());
    }
    let files: Vec<Node> =
        graph.files().filter(|(_, path)| path.ends_with(".go")).map(|(node, _)| node).collect();
    for file in files {
        let path = graph.name(file);
        let group = graph.node(&package(paths::folder(path), path.ends_with("_test.go")));
        graph.depend(group, file, 0);
    }
    for SourceFile { node, facts, .. } in units {
        for folder in facts.imports.iter().flat_map(|import| modules.folders_of(import)) {
            graph
                .find(&package(&folder, false))
                .into_iter()
                .for_each(|imported| graph.depend(*node, imported, 1));
        }
    }
    modules
}

fn package(folder: &str, of_tests: bool) -> String {
    format!("the {} in {folder}/", if of_tests { "Go tests" } else { "Go package" })
}

impl Modules {
    fn folders_of<'a>(&'a self, import: &'a str) -> impl Iterator<Item = String> + 'a {
        let modules = paths::ancestors(import)
            .filter_map(|module| Some((self.0.get(module)?, &import[module.len()..])));
        modules.flat_map(|(folders, rest)| {
            folders.iter().map(move |folder| paths::resolve(folder, rest.trim_start_matches('/')))
        })
    }

    /// For a test such as `example.org/shop/cart::TestAdd`.
    pub fn needs_of(&self, graph: &Graph, test: TestIdentity<'_>) -> Vec<(Node, u8)> {
        let Some(import_path) = test.package_hint() else { return Vec::new() };
        let folders = self.folders_of(import_path);
        let groups = folders.flat_map(|folder| [(package(&folder, true), 0), (package(&folder, false), 1)]);
        groups.filter_map(|(name, hops)| Some((graph.find(&name)?, hops))).collect()
    }
}
