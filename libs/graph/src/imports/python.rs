//! Python's imports, and the strings that name a module.

use rustc_hash::{FxHashMap, FxHashSet};
use shortlist_core::paths;

use super::{FileImports, SourceFile, Syntax};
use crate::graph::{Graph, Node};
use crate::syntax::{Parsed, is_dotted_name, walk};

/// In a file with one of these, a string of one word may name a module too.
const LOADERS: [&str; 5] = ["import_module", "__import__", "importorskip", "pytest_plugins", "run_module"];
/// Past this many roots that hold a name, only those near the importer count.
const FEW_ROOTS: usize = 4;

/// Reads a Python file's imports. One that ends in `.*` stands for every module below it.
pub fn read(source: &[u8]) -> Option<FileImports> {
    let parsed = Parsed::new(tree_sitter_python::LANGUAGE, source)?;
    let mut imports = Vec::new();
    let text = String::from_utf8_lossy(source);
    let loads_by_name = LOADERS.iter().any(|loader| text.contains(loader));
    walk(parsed.root(), |node, _| {
        match node.kind() {
            "import_statement" | "import_from_statement" => {
                let module = node.child_by_field_name("module_name").map(|module| parsed.text(module));
                let names = node.children_by_field_name("name", &mut node.walk()).collect::<Vec<_>>();
                let mut names: Vec<&str> = names
                    .into_iter()
                    .map(|name| parsed.text(name.child_by_field_name("name").unwrap_or(name)))
                    .collect();
                // A package's `__all__` may name its modules.
                if parsed.text(node).ends_with('*') {
                    names.push("*");
                }
                imports.extend(imported(module, names.into_iter()));
                return false;
            }
            "string_content" => imports.extend(named_in(parsed.text(node), loads_by_name)),
            _ => {}
        }
        true
    });
    Some(FileImports { imports, ..FileImports::default() })
}

/// Reads the plugins that `-p` or an entry point names in pytest's configuration.
pub fn read_config(source: &[u8]) -> Option<FileImports> {
    let text = str::from_utf8(source).ok()?;
    let words: Vec<&str> = text
        .split(|c: char| c.is_whitespace() || "\"',=[]".contains(c))
        .filter(|word| !word.is_empty())
        .collect();
    let by_option = words
        .windows(2)
        .filter_map(|pair| if pair[0] == "-p" { Some(pair[1]) } else { pair[1].strip_prefix("-p") });
    let entry_points = text
        .split_once("pytest11")
        .into_iter()
        .flat_map(|(_, rest)| rest.split("\n[").take(1).flat_map(str::lines));
    let by_entry_point = entry_points
        .filter_map(|line| line.rsplit_once('=')?.1.trim_matches([' ', '"', '\'']).split(':').next());
    let imports =
        by_option.chain(by_entry_point).filter(|name| is_dotted_name(name)).map(str::to_owned).collect();
    Some(FileImports { imports, ..FileImports::default() })
}

/// The name of the node that stands for the plugins that are configured in a folder.
fn plugins_in(folder: &str) -> String {
    format!("pytest's plugins in {folder}/")
}

/// What `from module import names` may load. Each name may be a module too.
fn imported<'a>(module: Option<&str>, names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let start = module.map_or(String::new(), |module| {
        if module.ends_with('.') { module.to_owned() } else { format!("{module}.") }
    });
    names.map(|name| format!("{start}{name}")).chain(module.map(str::to_owned)).collect()
}

/// The modules that a string names, or that the doctests in it import.
fn named_in(string: &str, loads_by_name: bool) -> Vec<String> {
    let name = string.split(':').next().unwrap_or_default();
    if is_dotted_name(name) && name.contains('.')
        || loads_by_name && is_dotted_name(name.trim_start_matches('.'))
    {
        return vec![name.to_owned()];
    }
    if loads_by_name
        && name.strip_suffix('.').is_some_and(|package| package.is_empty() || is_dotted_name(package))
    {
        return vec![format!("{name}*")];
    }
    let doctests =
        string.lines().filter_map(|line| line.trim_start().strip_prefix(">>> ")?.split_once("import "));
    let imports = doctests.flat_map(|(from, names)| {
        let names = names.split(',').filter_map(|name| name.split_whitespace().next());
        imported(from.strip_prefix("from ").map(str::trim), names)
    });
    imports.collect()
}

/// For each top-level name, the folders that it may be imported from.
type Roots = FxHashMap<String, Vec<String>>;

/// Any folder that is no package may be on Python's search path.
fn find_roots(graph: &Graph) -> Roots {
    let mut roots = Roots::default();
    let mut seen = FxHashSet::default();
    for (_, path) in graph.files().filter(|(_, path)| path.ends_with(".py")) {
        for entry in paths::ancestors(path) {
            if entry.is_empty() || !seen.insert(entry) {
                break;
            }
            let root = paths::folder(entry);
            if root.is_empty() || graph.file(&paths::join(root, "__init__.py")).is_none() {
                roots.entry(paths::stem(entry).to_owned()).or_default().push(root.to_owned());
            }
        }
    }
    roots
}

/// Makes each file depend on the modules that it imports.
pub fn link(graph: &mut Graph, units: &[SourceFile<'_>]) {
    let roots = find_roots(graph);
    for unit in units {
        let is_config = unit.syntax == Syntax::PytestConfig;
        let importer = if is_config { graph.node(&plugins_in(paths::folder(unit.path))) } else { unit.node };
        for import in &unit.facts.imports {
            for module in resolve(graph, &roots, unit.path, import) {
                graph.depend(importer, module, 1);
            }
        }
    }
}

/// The modules that an import in the file at `importer` may load.
fn resolve(graph: &mut Graph, roots: &Roots, importer: &str, import: &str) -> Vec<Node> {
    let name = import.trim_start_matches('.');
    let leading_dots = import.len() - name.len();
    if leading_dots > 0 {
        let package = paths::ancestors(importer).nth(leading_dots).unwrap_or_default();
        let mut found = modules(graph, package, name);
        found.extend(graph.file(&paths::join(package, "__init__.py")));
        return found;
    }
    let Some(roots) = roots.get(name.split('.').next().unwrap_or_default()) else { return Vec::new() };
    let is_near = |root: &str| importer.starts_with(root.trim_end_matches("src"));
    let only_near = roots.len() > FEW_ROOTS && roots.iter().any(|root| is_near(root));
    let roots = roots.iter().filter(|root| !only_near || is_near(root));
    roots.flat_map(|root| modules(graph, root, name)).collect()
}

/// The files that importing `name` from `root` runs. Importing `a.b` runs `a` first.
fn modules(graph: &mut Graph, root: &str, name: &str) -> Vec<Node> {
    let mut folder = root.to_owned();
    let mut found = Vec::new();
    for part in name.split('.').filter(|part| !part.is_empty()) {
        if part == "*" {
            let modules = |graph: &Graph| {
                graph.files_in(&folder).filter(|file| graph.name(*file).ends_with(".py")).collect()
            };
            found.push(graph.group(&format!("the modules in {folder}/"), modules));
        }
        folder = paths::join(&folder, part);
        found.extend(
            [".py", "/__init__.py"].iter().filter_map(|ending| graph.file(&format!("{folder}{ending}"))),
        );
    }
    found
}

/// What pytest loads before a test's file.
pub fn set_up_of(graph: &Graph, path: &str) -> Vec<Node> {
    if !path.ends_with(".py") {
        return Vec::new();
    }
    let folders = paths::ancestors(path).skip(1);
    let names = folders.flat_map(|folder| {
        [paths::join(folder, "conftest.py"), paths::join(folder, "__init__.py"), plugins_in(folder)]
    });
    names.filter_map(|name| graph.find(&name)).collect()
}
