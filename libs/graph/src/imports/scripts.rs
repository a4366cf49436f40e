//! JavaScript and TypeScript, with the scripts in Vue and Svelte files.

use rustc_hash::FxHashMap;
use shortlist_core::file_kind::{Kind, kind};
use shortlist_core::paths;
use tree_sitter_typescript::{LANGUAGE_TSX, LANGUAGE_TYPESCRIPT};

use super::{FileImports, SourceFile, Syntax};
use crate::graph::{Graph, Node};
use crate::syntax::{Parsed, walk};

/// The extensions that an import may leave out.
const EXTENSIONS: [&str; 12] =
    ["ts", "tsx", "js", "jsx", "mjs", "cjs", "mts", "cts", "d.ts", "json", "vue", "svelte"];
/// Starts a string that is no import, and so counts only if it leads to a script.
const MAYBE: char = '?';
/// The first this many of [`EXTENSIONS`] are those that a configuration script may have.
const SCRIPT_EXTENSIONS: usize = 8;
/// The functions whose first argument names a module.
const LOADERS: [&str; 7] =
    ["require", "import", "mock", "doMock", "requireActual", "importActual", "resolve"];

/// Reads a script's imports. A glob becomes the folder that it searches, with a final slash.
pub fn read(source: &[u8], syntax: Syntax) -> Option<FileImports> {
    let text = String::from_utf8_lossy(source);
    let scripts =
        text.split("<script").skip(1).filter_map(|rest| rest.split_once('>')?.1.split("</script").next());
    let scripts =
        if syntax == Syntax::Component { scripts.collect::<Vec<_>>().join("\n") } else { text.into_owned() };
    let parsed = Parsed::new(
        if syntax == Syntax::Tsx { LANGUAGE_TSX } else { LANGUAGE_TYPESCRIPT },
        scripts.as_bytes(),
    )?;
    let mut imports = Vec::new();
    // The three latest tokens. Before a string's text, the last of them is its opening quote.
    let mut before = [""; 3];
    let mut is_in_glob = false;
    walk(parsed.root(), |node, _| {
        if node.child_count() > 0 || node.is_extra() {
            return true;
        }
        let text = parsed.text(node);
        if node.kind() == "string_fragment" {
            let is_import =
                matches!(before[1], "from" | "import") || before[1] == "(" && LOADERS.contains(&before[0]);
            let path = text.replacen("<rootDir>/", "./", 1);
            if is_in_glob {
                let fixed = path.split(['*', '{']).next().unwrap_or_default();
                imports.push(format!("{}/", if fixed == path { fixed } else { paths::folder(fixed) }));
            } else if is_import {
                imports.push(path);
            } else if is_relative(&path) {
                imports.push(format!("{MAYBE}{path}"));
            }
        }
        if text == ")" {
            is_in_glob = false;
        } else if text == "(" && matches!(before, ["require", ".", "context"] | [_, ".", "glob"]) {
            is_in_glob = true;
        }
        before = [before[1], before[2], text];
        true
    });
    Some(FileImports { imports, ..FileImports::default() })
}

/// Reads a `package.json`: its name, and the paths under its `jest` and `imports` keys.
pub fn read_manifest(source: &[u8]) -> Option<FileImports> {
    let manifest: serde_json::Value = serde_json::from_slice(source).ok()?;
    let imports = paths_in(&format!("{} {}", manifest["jest"], manifest["imports"]));
    Some(FileImports {
        package: manifest["name"].as_str().unwrap_or_default().to_owned(),
        imports,
        ..FileImports::default()
    })
}

/// Reads the paths in a JSON configuration, of which TypeScript's has only its aliases counted.
/// The text is searched and not parsed, since it may have comments.
pub fn read_config(source: &[u8]) -> Option<FileImports> {
    let text = str::from_utf8(source).ok()?;
    let aliases =
        || text.split_once("\"paths\"").and_then(|(_, rest)| rest.split('}').next()).unwrap_or_default();
    let is_typescripts = ["\"compilerOptions\"", "\"extends\""].iter().any(|key| text.contains(key));
    Some(FileImports {
        imports: paths_in(if is_typescripts { aliases() } else { text }),
        ..FileImports::default()
    })
}

fn paths_in(json: &str) -> Vec<String> {
    json.split('"')
        .filter(|text| text.contains(['/', '.']) && !text.contains(['*', '$', '\n']))
        .map(|text| text.replacen("<rootDir>/", "./", 1))
        .collect()
}

/// Stands for the set-up files and the aliases' targets, which any test below may load.
fn configured_in(folder: &str) -> String {
    format!("the scripts that are configured in {folder}/")
}

fn is_relative(path: &str) -> bool {
    matches!(path.split('/').next(), Some("." | ".."))
}

fn is_script(path: &str) -> bool {
    matches!(Syntax::of(path), Some(Syntax::TypeScript | Syntax::Tsx | Syntax::Component))
}

/// The files that an import of this path may mean. TypeScript writes `a.js` for `a.ts`.
fn spellings(path: &str) -> impl Iterator<Item = String> {
    let bare =
        [".js", ".jsx", ".mjs", ".cjs"].iter().find_map(|ending| path.strip_suffix(ending)).unwrap_or(path);
    let with = move |extension: &&str| {
        [format!("{bare}.{extension}"), paths::join(path, &format!("index.{extension}"))]
    };
    EXTENSIONS.iter().flat_map(with).chain([path.to_owned()])
}

/// A node that stands for all scripts below a folder, apart from tests.
fn scripts_in(graph: &mut Graph, folder: &str) -> Node {
    let is_member =
        |path: &str| is_script(path) && kind(path.strip_prefix(folder).unwrap_or(path)) != Kind::Test;
    let members =
        |graph: &Graph| graph.files_in(folder).filter(|file| is_member(graph.name(*file))).collect();
    graph.group(&format!("the scripts in {folder}/"), members)
}

/// The folders of the workspace's packages, by name.
type Packages<'a> = FxHashMap<&'a str, Vec<&'a str>>;

/// Adds the edges to the scripts that manifests name, and returns the packages that they declare.
fn link_manifests<'a>(graph: &mut Graph, manifests: &'a [SourceFile<'_>]) -> Packages<'a> {
    let mut packages = Packages::default();
    for SourceFile { path, facts, .. } in manifests {
        let folder = paths::folder(path);
        packages.entry(&facts.package).or_default().push(folder);
        let configured = graph.node(&configured_in(folder));
        for named in
            facts.imports.iter().flat_map(|import| Vec::from_iter(spellings(&paths::resolve(folder, import))))
        {
            if is_script(&named)
                && let Some(file) = graph.file(&named)
            {
                graph.depend(configured, file, 0);
            }
        }
    }
    packages.remove("");
    packages
}

/// The file that Jest or Vitest may load in place of this one.
fn mock_of(graph: &Graph, file: Node) -> Option<Node> {
    let path = graph.name(file);
    graph.file(&paths::join(paths::folder(path), &format!("__mocks__/{}", paths::file_name(path))))
}

/// Makes each script depend on the files that it imports, and on their mocks.
pub fn link(graph: &mut Graph, units: &[SourceFile<'_>], manifests: &[SourceFile<'_>]) {
    let packages = link_manifests(graph, manifests);
    let mut resolved: FxHashMap<(bool, String), Vec<Node>> = FxHashMap::default();
    for unit in units {
        for written in &unit.facts.imports {
            let import = written.trim_start_matches(MAYBE).split('?').next().unwrap_or_default();
            let is_sure = !written.starts_with(MAYBE);
            let is_own = is_relative(import);
            let path =
                if is_own { paths::resolve(paths::folder(unit.path), import) } else { import.to_owned() };
            let mut found = resolved
                .entry((is_own, path.clone()))
                .or_insert_with(|| {
                    if is_own {
                        spellings(&path).filter_map(|path| graph.file(&path)).collect()
                    } else {
                        by_name(graph, &packages, import)
                    }
                })
                .clone();
            let mocks: Vec<Node> = found.iter().filter_map(|file| mock_of(graph, *file)).collect();
            found.extend(mocks);
            found.retain(|file| is_sure || is_script(graph.name(*file)));
            // A folder's own manifest, or a name that is put together at run time, leads anywhere in it.
            if is_own && is_sure && (found.is_empty() || import.ends_with('/')) {
                found.push(scripts_in(graph, &path));
            }
            for file in found {
                graph.depend(unit.node, file, 1);
            }
        }
    }
}

/// A package of the workspace, or any file whose path ends so, with or without an alias such as `@/`.
fn by_name(graph: &mut Graph, packages: &Packages<'_>, import: &str) -> Vec<Node> {
    let folders = paths::ancestors(import).find_map(|name| packages.get(name));
    if let Some(folders) = folders {
        return folders.iter().map(|folder| scripts_in(graph, folder)).collect();
    }
    let plain = import.trim_start_matches(['@', '~', '#', '$', '/']);
    let after_alias = if plain == import { None } else { plain.split_once('/').map(|(_, rest)| rest) };
    let ends: Vec<String> =
        [plain].into_iter().chain(after_alias).filter(|end| !end.is_empty()).flat_map(spellings).collect();
    ends.iter().flat_map(|end| graph.files_ending_with(end)).collect()
}

/// What Jest or Vitest loads with a test's file.
pub fn set_up_of(graph: &Graph, path: &str) -> Vec<Node> {
    const NAMES: [&str; 6] =
        ["jest.config", "vitest.config", "vite.config", "jest.setup", "vitest.setup", "setupTests"];
    if !is_script(path) {
        return Vec::new();
    }
    let files = paths::ancestors(path).skip(1).flat_map(|folder| NAMES.map(|name| paths::join(folder, name)));
    let files = files.flat_map(|name| {
        EXTENSIONS[..SCRIPT_EXTENSIONS].iter().map(move |extension| format!("{name}.{extension}"))
    });
    let snapshot =
        paths::join(paths::folder(path), &format!("__snapshots__/{}.snap", paths::file_name(path)));
    files
        .chain([snapshot])
        .chain(paths::ancestors(path).skip(1).map(configured_in))
        .filter_map(|name| graph.find(&name))
        .collect()
}
