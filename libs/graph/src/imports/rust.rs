//! Rust. An `impl` in any file can serve any other, so each file reaches its whole crate. Paths only bring some nearer.

use rustc_hash::FxHashMap;
use shortlist_core::{TestIdentity, paths};

use super::{FileImports, SourceFile};
use crate::graph::{Graph, Node};
use crate::syntax::{Parsed, walk};

const HOPS_TO_CRATE: u8 = 2;
/// Starts the name of a dependency that only tests have.
const DEV: &str = "dev:";

pub fn read(source: &[u8]) -> Option<FileImports> {
    let (parsed, mut tokens) = (Parsed::new(tree_sitter_rust::LANGUAGE, source)?, Vec::new());
    // The tokens are read, since a macro's arguments have no tree.
    walk(parsed.root(), |node, _| {
        tokens.extend((node.child_count() == 0 && !node.is_extra()).then(|| parsed.text(node)));
        !node.is_extra()
    });
    let (mut imports, mut groups, mut previous) = (Vec::new(), Vec::<String>::new(), "");
    for chain in tokens.chunk_by(|a, b| *a == "::" || *b == "::") {
        let path = groups.last().cloned().unwrap_or_default() + &chain.concat();
        match chain {
            [.., "::", "{"] => groups.push(path.trim_end_matches('{').to_owned()),
            ["}"] => _ = groups.pop(),
            [name] if previous == "mod" => imports.push(format!("self::{name}")),
            [file] if file.ends_with(".rs") => imports.push((*file).to_owned()),
            _ if path.contains("::") && previous != "as" && chain != [","] => imports.push(path),
            _ => {}
        }
        previous = chain[0];
    }
    Some(FileImports { imports, ..FileImports::default() })
}

pub fn read_manifest(source: &[u8]) -> Option<FileImports> {
    let manifest: toml::Table = toml::from_slice(source).ok()?;
    let targets = manifest
        .get("target")
        .and_then(toml::Value::as_table)
        .into_iter()
        .flat_map(|targets| targets.values());
    let mut imports = Vec::new();
    for (key, list) in targets.filter_map(toml::Value::as_table).chain([&manifest]).flatten() {
        for (name, details) in list.as_table().into_iter().flatten().filter(|_| key.ends_with("dependencies"))
        {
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

fn group_name(folder: &str, of_tests: bool) -> String {
    format!("the {} in {folder}/", if of_tests { "crate's tests" } else { "crate" })
}

/// The deepest file on the way down from `folder`.
fn module_file<'a>(graph: &Graph, folder: &str, modules: impl Iterator<Item = &'a str>) -> Option<Node> {
    let (mut folder, mut found) = (folder.to_owned(), None);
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

pub fn link(graph: &mut Graph, units: &[SourceFile<'_>], manifests: &[SourceFile<'_>]) -> Crates {
    let mut crates = Crates::default();
    for SourceFile { path, facts, .. } in manifests {
        crates.0.entry(facts.package.replace('-', "_")).or_default().push(paths::folder(path).to_owned());
    }
    for SourceFile { path, facts, .. } in manifests {
        let [own, tests] =
            [false, true].map(|of_tests| graph.node(&group_name(paths::folder(path), of_tests)));
        graph.depend(tests, own, 0);
        for import in &facts.imports {
            for folder in crates.folders_of(import.trim_start_matches(DEV)) {
                let dependency = graph.node(&group_name(folder, false));
                graph.depend(if import.starts_with(DEV) { tests } else { own }, dependency, 1);
            }
        }
    }
    let package_of = |graph: &Graph, path: &str| {
        paths::ancestors(path)
            .find(|folder| graph.find(&group_name(folder, true)).is_some())
            .map(str::to_owned)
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
            ["tests", ..] => group_name(&package, true),
            _ => group_name(&package, false),
        };
        let group = graph.node(&group);
        graph.depend(group, file, 0);
    }
    for SourceFile { node, path, facts, .. } in units {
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
            found.into_iter().flatten().for_each(|file| graph.depend(*node, file, 1));
        }
    }
    crates
}

impl Crates {
    fn folders_of(&self, name: &str) -> &[String] {
        self.0.get(&name.replace('-', "_")).map_or(&[], Vec::as_slice)
    }

    /// For a test as nextest names it: its package, perhaps its program, and its path.
    pub fn needs_of(&self, graph: &Graph, test: TestIdentity<'_>) -> Vec<(Node, u8)> {
        let Some(package) = test.package_hint() else { return Vec::new() };
        let mut needs = Vec::new();
        for folder in self.folders_of(package) {
            needs.extend(graph.find(&group_name(folder, true)).map(|group| (group, HOPS_TO_CRATE)));
            let own = module_file(graph, &paths::join(folder, "tests"), test.rust_path());
            let own = own.or_else(|| module_file(graph, &paths::join(folder, "src"), test.rust_path()));
            needs.extend(own.map(|file| (file, 0)));
        }
        needs
    }
}
