//! Rust. An `impl` in any file can serve any other, so each file reaches its whole crate. Paths only bring some nearer.

use rustc_hash::FxHashMap;
use shortlist_core::{TestIdentity, paths};

use super::{FileImports, SourceFile};
use crate::graph::{Graph, Node};
use crate::syntax::{Parsed, walk};

/// Any file of its crate counts as this far from a test, which is farther than one that it names.
const HOPS_TO_CRATE: u8 = 2;
/// Starts the name of a dependency that only tests have.
const DEV: &str = "dev:";

/// The paths, modules and included files that a Rust file names.
pub fn read(source: &[u8]) -> Option<FileImports> {
    let parsed = Parsed::new(tree_sitter_rust::LANGUAGE, source)?;
    let mut tokens = Vec::new();
    // The tokens are read, since a macro's arguments have no tree.
    walk(parsed.root(), |node, _| {
        if node.child_count() == 0 && !node.is_extra() {
            tokens.push(parsed.text(node));
        }
        !node.is_extra()
    });
    let mut imports = Vec::new();
    // The path before each `{` of a `use` that is still open.
    let mut groups: Vec<String> = Vec::new();
    let mut previous = "";
    for chain in tokens.chunk_by(|a, b| *a == "::" || *b == "::") {
        let path = groups.last().cloned().unwrap_or_default() + &chain.concat();
        match chain {
            [.., "::", "{"] => groups.push(path.trim_end_matches('{').to_owned()),
            ["}"] => {
                groups.pop();
            }
            [name] if previous == "mod" => imports.push(format!("self::{name}")),
            [file] if file.ends_with(".rs") => imports.push((*file).to_owned()),
            _ if path.contains("::") && previous != "as" && chain != [","] => imports.push(path),
            _ => {}
        }
        previous = chain[0];
    }
    Some(FileImports { imports, ..FileImports::default() })
}

/// The package's name and its dependencies, from a `Cargo.toml`.
pub fn read_manifest(source: &[u8]) -> Option<FileImports> {
    let manifest: toml::Table = toml::from_slice(source).ok()?;
    let targets = manifest
        .get("target")
        .and_then(toml::Value::as_table)
        .into_iter()
        .flat_map(|targets| targets.values());
    let mut imports = Vec::new();
    for (key, list) in targets.filter_map(toml::Value::as_table).chain([&manifest]).flatten() {
        if !key.ends_with("dependencies") {
            continue;
        }
        for (name, details) in list.as_table().into_iter().flatten() {
            let name = details.get("package").and_then(toml::Value::as_str).unwrap_or(name);
            imports.push(format!("{}{name}", if key.starts_with("dev") { DEV } else { "" }));
        }
    }
    Some(FileImports {
        package: manifest.get("package")?.get("name")?.as_str()?.to_owned(),
        imports,
        ..FileImports::default()
    })
}

/// The folders of each package, under its name as code spells it.
#[derive(Default)]
pub struct Crates(FxHashMap<String, Vec<String>>);

fn crate_group(folder: &str) -> String {
    format!("the crate in {folder}/")
}

fn tests_group(folder: &str) -> String {
    format!("the crate's tests in {folder}/")
}

/// The deepest file on the way down from `folder`.
fn module_file<'a>(graph: &Graph, folder: &str, modules: impl Iterator<Item = &'a str>) -> Option<Node> {
    let mut folder = folder.to_owned();
    let mut found = None;
    for module in [None].into_iter().chain(modules.map(Some)) {
        folder = match module {
            Some("super") => paths::folder(&folder).to_owned(),
            Some("self") | None => folder,
            Some(module) => paths::join(&folder, module),
        };
        let files =
            [".rs", "/mod.rs", "/lib.rs", "/main.rs"].iter().map(|ending| format!("{folder}{ending}"));
        found = files.filter_map(|path| graph.file(path.trim_start_matches('/'))).next().or(found);
    }
    found
}

/// Adds a node for each crate and for its tests, and an edge for each dependency and each path.
pub fn link(graph: &mut Graph, sources: &[SourceFile<'_>], manifests: &[SourceFile<'_>]) -> Crates {
    let mut crates = Crates::default();
    for SourceFile { path, facts, .. } in manifests {
        crates.0.entry(facts.package.replace('-', "_")).or_default().push(paths::folder(path).to_owned());
    }
    for SourceFile { path, facts, .. } in manifests {
        let own = graph.node(&crate_group(paths::folder(path)));
        let tests = graph.node(&tests_group(paths::folder(path)));
        graph.depend(tests, own, 0);
        for import in &facts.imports {
            for folder in crates.folders_of(import.trim_start_matches(DEV)) {
                let dependency = graph.node(&crate_group(folder));
                graph.depend(if import.starts_with(DEV) { tests } else { own }, dependency, 1);
            }
        }
    }
    let package_of = |graph: &Graph, path: &str| {
        paths::ancestors(path).find(|folder| graph.find(&tests_group(folder)).is_some()).map(str::to_owned)
    };
    let files: Vec<(Node, String)> = graph
        .files()
        .filter(|(_, path)| path.ends_with(".rs"))
        .map(|(node, path)| (node, path.to_owned()))
        .collect();
    for (file, path) in files {
        let Some(package) = package_of(graph, &path) else { continue };
        let inside: Vec<&str> = path[package.len()..].trim_start_matches('/').split('/').collect();
        let group = match inside[..] {
            ["tests", _] | ["benches" | "examples", ..] => continue,
            ["tests", ..] => tests_group(&package),
            _ => crate_group(&package),
        };
        let group = graph.node(&group);
        graph.depend(group, file, 0);
    }
    for SourceFile { node, path, facts, .. } in sources {
        let Some(package) = package_of(graph, path) else { continue };
        let is_root = matches!(paths::stem(path), "mod" | "lib" | "main")
            || paths::folder(path) == paths::join(&package, "tests");
        let own = if is_root { paths::folder(path) } else { path.trim_end_matches(".rs") };
        for import in &facts.imports {
            let (first, rest) = import.split_once("::").unwrap_or((import, ""));
            let found: Vec<Option<Node>> = match (first, crates.folders_of(first)) {
                _ if import.ends_with(".rs") => {
                    vec![graph.file(&paths::resolve(paths::folder(path), import))]
                }
                ("crate", _) => vec![module_file(graph, &paths::join(&package, "src"), rest.split("::"))],
                (_, []) => vec![module_file(graph, own, import.split("::"))],
                (_, folders) => folders
                    .iter()
                    .map(|folder| module_file(graph, &paths::join(folder, "src"), rest.split("::")))
                    .collect(),
            };
            for file in found.into_iter().flatten() {
                graph.depend(*node, file, 1);
            }
        }
    }
    crates
}

impl Crates {
    fn folders_of(&self, name: &str) -> &[String] {
        self.0.get(&name.replace('-', "_")).map_or(&[], Vec::as_slice)
    }

    /// The crate and the nearest file of a test as nextest names it, each with its hops.
    pub fn needs_of(&self, graph: &Graph, test: TestIdentity<'_>) -> Vec<(Node, u8)> {
        let Some(package) = test.package_hint() else { return Vec::new() };
        let mut needs = Vec::new();
        for folder in self.folders_of(package) {
            needs.extend(graph.find(&tests_group(folder)).map(|group| (group, HOPS_TO_CRATE)));
            let own = module_file(graph, &paths::join(folder, "tests"), test.rust_path());
            let own = own.or_else(|| module_file(graph, &paths::join(folder, "src"), test.rust_path()));
            needs.extend(own.map(|file| (file, 0)));
        }
        needs
    }
}
