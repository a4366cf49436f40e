//! Finds the sources of the built scripts that tests load, such as those in a sibling package's `dist/`
//! or in a copy of it that is installed.
//!
//! A build may be stale and may have no source map, so all the sources of its package count.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use serde_json::Value;
use shortlist_core::file_kind::{Kind, kind};
use shortlist_core::paths;
use shortlist_graph::Graph;
use shortlist_graph::coverage::is_script;
use shortlist_graph::manifest::DEPENDENCY_KEYS;

const MANIFEST: &str = "package.json";
const INSTALLED: &str = "node_modules";
/// A dependency whose range starts with one of these comes from the repository.
const LOCAL_RANGES: [&str; 2] = ["file:", "workspace:"];
/// A folder of this name holds a build even if git tracks it.
const USUAL_FOLDER: &str = "dist";
/// A script that only passes on a source, as a stub for development does, is shorter than this many bytes.
const LONGEST_STUB: usize = 4096;
/// The extensions of the sources that may be compiled to a script beside them.
const COMPILED_EXTENSIONS: [&str; 4] = ["ts", "tsx", "mts", "cts"];

/// The builds that tests have loaded.
pub struct Builds<'a> {
    files: &'a Graph,
    root: &'a Path,
    /// The tests that loaded a build of the package in each folder.
    loaders: BTreeMap<String, BTreeSet<u32>>,
    /// The tests that loaded any file of the package in each folder.
    users: BTreeMap<String, BTreeSet<u32>>,
}

impl<'a> Builds<'a> {
    /// Starts with no build, in a repository with these files.
    pub fn new(files: &'a Graph, root: &'a Path) -> Self {
        Self { files, root, loaders: BTreeMap::new(), users: BTreeMap::new() }
    }

    /// Takes note of a file that tests loaded, and returns whether it is a part of a build.
    pub fn note_loaded(&mut self, path: &str, text: &[u8], tests: &[u32]) -> bool {
        let package = self.files.script_package_of(path);
        self.users.entry(package.to_owned()).or_default().extend(tests);
        let is_built = self.is_output(path, package) && !self.is_stub(path, text, package);
        if is_built {
            self.loaders.entry(package.to_owned()).or_default().extend(tests);
        }
        is_built
    }

    /// Returns each file that a loaded build may be made from, with the tests that loaded one.
    pub fn sources(&self) -> BTreeMap<&'a str, Vec<u32>> {
        let mut sources: BTreeMap<&str, Vec<u32>> = BTreeMap::new();
        let manifests = self.manifests();
        let mut loaders = Vec::from_iter(self.loaders.iter().map(|(built, tests)| (built.as_str(), tests)));
        for (user, tests) in &self.users {
            let copied =
                dependencies(user, &manifests).filter(|(_, name, range)| self.is_copied(user, name, range));
            loaders.extend(copied.map(|(package, _, _)| (package, tests)));
        }
        for (built, tests) in loaders {
            for package in with_dependencies(built, &manifests) {
                let files = self.files.files_in(package).map(|file| self.files.name(file));
                for path in files.filter(|path| {
                    self.files.script_package_of(path) == package && self.is_source(path, package)
                }) {
                    sources.entry(path).or_default().extend(tests);
                }
            }
        }
        sources
    }

    /// Whether the package in the folder `user` has a copy of a local package installed, and not a link to it.
    fn is_copied(&self, user: &str, name: &str, range: &str) -> bool {
        let folder = self.root.join(user);
        let mut places = folder.ancestors().map(|above| above.join(INSTALLED).join(name));
        let is_in_store = |real: PathBuf| real.components().any(|part| part.as_os_str() == INSTALLED);
        LOCAL_RANGES.iter().any(|start| range.starts_with(start))
            && places.find_map(|place| place.canonicalize().ok()).is_some_and(is_in_store)
    }

    fn is_output(&self, path: &str, package: &str) -> bool {
        let top =
            paths::ancestors(path).take_while(|above| above.len() > package.len()).last().unwrap_or(path);
        if self.files.file(path).is_some() {
            return paths::file_name(top) == USUAL_FOLDER;
        }
        let bare = path.rsplit_once('.').map_or(path, |(bare, _)| bare);
        let has_source_beside = COMPILED_EXTENSIONS
            .iter()
            .any(|extension| self.files.file(&format!("{bare}.{extension}")).is_some());
        is_script(path) && (self.files.files_in(top).is_empty() || has_source_beside)
    }

    /// Whether a script names one of its package's sources by its path, which the tests then load too.
    fn is_stub(&self, path: &str, text: &[u8], package: &str) -> bool {
        let names_source = |word: &str| {
            let target = self.files.locate(word, &[paths::folder(path)]).map(|file| self.files.name(file));
            word.contains('/')
                && target.is_some_and(|target| is_script(target) && !self.is_output(target, package))
        };
        // A source map or a bundler's comment names sources too, but not in a call or after `from`.
        let text = String::from_utf8_lossy(text).replace('\'', "\"");
        let mut named = ["(\"", "from \""].into_iter().flat_map(|before| text.split(before).skip(1));
        text.len() < LONGEST_STUB && named.any(|rest| rest.split('"').next().is_some_and(names_source))
    }

    fn is_source(&self, path: &str, package: &str) -> bool {
        let inside = path[package.len()..].trim_start_matches('/');
        let is_for_others = matches!(kind(inside), Kind::Test | Kind::Docs) || inside.starts_with('.');
        !is_for_others && kind(inside) != Kind::Build && !self.is_output(path, package)
    }

    /// The manifest in each folder that has one.
    fn manifests(&self) -> HashMap<&'a str, Value> {
        let paths = self.files.files_ending_with(MANIFEST).map(|file| self.files.name(file));
        let read = |path: &str| serde_json::from_slice(&std::fs::read(self.root.join(path)).ok()?).ok();
        paths.filter_map(|path| Some((paths::folder(path), read(path)?))).collect()
    }
}

/// The folder of a package, and those of the workspace's packages that its build may have bundled.
fn with_dependencies<'p>(package: &'p str, manifests: &HashMap<&'p str, Value>) -> IndexSet<&'p str> {
    let mut packages = IndexSet::from([package]);
    let mut next = 0;
    while let Some(&folder) = packages.get_index(next) {
        next += 1;
        packages.extend(dependencies(folder, manifests).map(|(package, _, _)| package));
    }
    packages
}

/// The folder, the name and the range of each of the workspace's packages that the one in `folder` depends on.
fn dependencies<'p, 'm>(
    folder: &str,
    manifests: &'m HashMap<&'p str, Value>,
) -> impl Iterator<Item = (&'p str, &'m str, &'m str)> {
    let own = manifests.get(folder).unwrap_or(&Value::Null);
    manifests.iter().filter_map(move |(package, other)| {
        let name = other["name"].as_str()?;
        Some((*package, name, DEPENDENCY_KEYS.iter().find_map(|key| own[key][name].as_str())?))
    })
}
