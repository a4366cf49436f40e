//! The repository's JavaScript packages: their names, what they declare, and which are members of a workspace.

use std::collections::{BTreeMap, BTreeSet};

use globset::GlobBuilder;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;
use shortlist_core::file_kind::{Kind, kind};
use shortlist_core::paths;

use crate::manifest::DEPENDENCY_KEYS;

/// What one `package.json` says.
pub struct Package {
    /// The name by which other packages import it.
    pub name: Option<String>,
    /// The names of all its dependencies.
    pub dependencies: Vec<String>,
    /// Whether it is a project of its own: a member of a workspace, or in a folder below no other package.
    pub is_member: bool,
}

/// All packages of the repository.
#[derive(Default)]
pub struct Packages {
    /// Each package, by its folder.
    pub by_folder: BTreeMap<String, Package>,
    /// The conditions that any `exports` or `imports` has, other than those for types.
    pub conditions: BTreeSet<String>,
    /// The folders of the packages with each name, those of members first.
    folders_by_name: FxHashMap<String, Vec<String>>,
    /// The names that any package has among its dependencies.
    declared: FxHashSet<String>,
}

impl Packages {
    /// Reads the manifests among `texts`, which are by their paths.
    pub fn new(texts: &FxHashMap<String, String>) -> Self {
        let mut packages = Self::default();
        let mut workspaces = Vec::new();
        for (path, text) in texts {
            let folder = paths::folder(path);
            let json = || serde_json::from_str::<Value>(text).unwrap_or_default();
            match paths::file_name(path) {
                "pnpm-workspace.yaml" => workspaces.push(Workspace::new(folder, &pnpm_patterns(text))),
                "lerna.json" => workspaces.push(Workspace::new(folder, &strings(&json()["packages"]))),
                "package.json" => {
                    let manifest = json();
                    let listed = &manifest["workspaces"];
                    workspaces
                        .push(Workspace::new(folder, &strings(listed.get("packages").unwrap_or(listed))));
                    packages.add(folder, &manifest);
                }
                _ => {}
            }
        }
        workspaces.retain(|workspace| !workspace.included.is_empty());
        let folders: BTreeSet<String> = packages.by_folder.keys().cloned().collect();
        for (folder, package) in &mut packages.by_folder {
            let stands_alone = !paths::ancestors(folder).skip(1).any(|outer| folders.contains(outer));
            let is_listed = workspaces.iter().any(|workspace| workspace.has(folder));
            package.is_member = !folder.is_empty() && !is_fixture(folder) && (stands_alone || is_listed);
            if let Some(name) = &package.name {
                let namesakes = packages.folders_by_name.entry(name.clone()).or_default();
                namesakes.insert(if package.is_member { 0 } else { namesakes.len() }, folder.clone());
            }
        }
        packages
    }

    fn add(&mut self, folder: &str, manifest: &Value) {
        let lists = DEPENDENCY_KEYS.iter().filter_map(|key| manifest[key].as_object());
        let dependencies: Vec<String> = lists.flat_map(|list| list.keys().cloned()).collect();
        self.declared.extend(dependencies.iter().cloned());
        let mut pending = vec![&manifest["exports"], &manifest["imports"]];
        while let Some(value) = pending.pop() {
            pending.extend(value.as_array().into_iter().flatten());
            for (key, inner) in value.as_object().into_iter().flatten() {
                if !key.starts_with(['.', '#']) && !key.starts_with("types") {
                    self.conditions.insert(key.clone());
                }
                pending.push(inner);
            }
        }
        let name = manifest["name"].as_str().map(str::to_owned);
        self.by_folder.insert(folder.to_owned(), Package { name, dependencies, is_member: false });
    }

    /// The folders of the packages that have this name.
    pub fn folders_named(&self, name: &str) -> &[String] {
        self.folders_by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// The links that a package manager makes in `node_modules`, each with the folder that it leads to.
    pub fn links(&self) -> impl Iterator<Item = (String, String)> {
        self.folders_by_name
            .iter()
            .filter_map(|(name, folders)| Some((format!("node_modules/{name}"), folders.first()?.clone())))
    }

    /// Whether any package depends on the one with this name, or on its types.
    pub fn is_declared(&self, name: &str) -> bool {
        self.declared.contains(name) || self.declared.contains(&format!("@types/{name}"))
    }

    /// The folder of the nearest package that holds a path, or else the repository's root.
    pub fn folder_around<'a>(&self, path: &'a str) -> &'a str {
        paths::ancestors(path).find(|folder| self.by_folder.contains_key(*folder)).unwrap_or_default()
    }

    /// The folder of the nearest member that holds a path.
    pub fn member_around<'a>(&self, path: &'a str) -> Option<&'a str> {
        paths::ancestors(path)
            .find(|folder| self.by_folder.get(*folder).is_some_and(|package| package.is_member))
    }
}

/// The folders of the packages that are projects of their own. `read` gives the text of one of `files`.
pub fn workspace_members(files: &[String], read: impl Fn(&str) -> String) -> Vec<String> {
    let manifests =
        files.iter().filter(|file| ["package.json", "pnpm-workspace.yaml"].contains(&paths::file_name(file)));
    let packages = Packages::new(&manifests.map(|file| (file.clone(), read(file))).collect());
    packages
        .by_folder
        .into_iter()
        .filter(|(_, package)| package.is_member)
        .map(|(folder, _)| folder)
        .collect()
}

/// Whether a package is data for tests, which may be anywhere.
fn is_fixture(folder: &str) -> bool {
    folder.contains("fixture") || kind(&paths::join(paths::folder(folder), "file")) == Kind::Test
}

/// The patterns for the folders of a workspace's members.
struct Workspace<'a> {
    root: &'a str,
    included: Vec<globset::GlobMatcher>,
    excluded: Vec<globset::GlobMatcher>,
}

impl<'a> Workspace<'a> {
    fn new(root: &'a str, patterns: &[&str]) -> Self {
        let mut workspace = Self { root, included: Vec::new(), excluded: Vec::new() };
        for pattern in patterns {
            let list =
                if pattern.starts_with('!') { &mut workspace.excluded } else { &mut workspace.included };
            let glob = paths::resolve("", pattern.trim_start_matches('!'));
            if let Ok(glob) = GlobBuilder::new(&glob).literal_separator(true).build() {
                list.push(glob.compile_matcher());
            }
        }
        workspace
    }

    fn has(&self, folder: &str) -> bool {
        let Some(inside) = folder.strip_prefix(&paths::join(self.root, "")) else { return false };
        self.included.iter().any(|glob| glob.is_match(inside))
            && !self.excluded.iter().any(|glob| glob.is_match(inside))
    }
}

fn strings(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

/// The items of the list `packages` in `pnpm-workspace.yaml`.
fn pnpm_patterns(yaml: &str) -> Vec<&str> {
    let mut lines = yaml.lines().skip_while(|line| !line.starts_with("packages:"));
    let on_first_line = lines.next().and_then(|line| line.strip_prefix("packages:"));
    let further = lines.take_while(|line| !line.starts_with(char::is_alphabetic));
    let without_comments = on_first_line.into_iter().chain(further).filter_map(|line| line.split('#').next());
    let items = without_comments.flat_map(|line| line.split(','));
    items
        .map(|item| item.trim_matches([' ', '-', '[', ']', '"', '\'']))
        .filter(|item| !item.is_empty())
        .collect()
}
