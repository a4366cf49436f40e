//! The repository's files as a change leaves them, for the graph to read.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use shortlist_datasets::files::write_atomically;
use shortlist_datasets::git::{Blob, GitChange};
use shortlist_datasets::layout;
use shortlist_graph::Graph;
use shortlist_graph::imports::{Cache, Imports, Source, is_source};
use shortlist_project::Project;

/// A first reading of so many takes minutes.
const MAX_SOURCE_FILES: usize = 300_000;

/// Read when it is first needed, and written when it is dropped.
pub struct ImportCache<'a> {
    project: &'a Project,
    cache: Option<Cache>,
}

impl<'a> ImportCache<'a> {
    pub fn of(project: &'a Project) -> Self {
        Self { project, cache: None }
    }

    fn path(&self) -> PathBuf {
        self.project.data_folder().join(layout::IMPORTS_CACHE)
    }
}

/// A cache that cannot be written only costs time.
impl Drop for ImportCache<'_> {
    fn drop(&mut self) {
        if let Some(bytes) = self.cache.take().and_then(Cache::into_bytes) {
            let _ =
                self.project.ensure_data_dir(&self.path()).map(|()| write_atomically(&self.path(), &bytes));
        }
    }
}

pub struct Sources<'a> {
    project: &'a Project,
    change: &'a GitChange,
    is_working_tree: bool,
    tracked: Vec<(String, Blob)>,
}

impl<'a> Sources<'a> {
    pub fn new(project: &'a Project, change: &'a GitChange, commit: Option<&str>) -> Result<Self> {
        let tracked = project.repo().map(|repo| repo.files(commit)).transpose()?.unwrap_or_default();
        Ok(Self { project, change, is_working_tree: commit.is_none(), tracked })
    }

    pub fn check_imports_can_be_read(&self) -> Result<()> {
        ensure!(
            self.tracked.iter().filter(|(path, _)| is_source(path)).nth(MAX_SOURCE_FILES).is_none(),
            "the imports of over {MAX_SOURCE_FILES} files are not read; set `imports = false` under [graph], and give a build graph"
        );
        Ok(())
    }

    /// With no edges yet.
    pub fn graph(&self) -> Graph {
        let tracked = self.tracked.iter().map(|(path, _)| path.as_str());
        Graph::new(tracked.chain(self.change.change.paths()).map(str::to_owned).collect())
    }

    pub fn add_imports(&self, graph: &mut Graph, cache: &mut ImportCache<'_>) -> Result<Imports> {
        let Some(repo) = self.project.repo() else { return Ok(Imports::default()) };
        let mut changed = self.change.change.paths();
        changed.retain(|path| is_source(path));
        let before = self.change.base.iter().flat_map(|base| repo.some_files(base, &changed));
        let tracked = self
            .tracked
            .iter()
            .filter(|(path, _)| is_source(path))
            .map(|(path, blob)| (path.as_str(), *blob));
        let stored: Vec<(&str, Blob)> = tracked.chain(before).collect();
        let mut sources: Vec<Source<'_>> =
            stored.iter().map(|(path, blob)| Source { path, blob: blob.key() }).collect();
        let blobs: HashMap<[u8; 20], Blob> = stored.iter().map(|(_, blob)| (blob.key(), *blob)).collect();
        let mut edited = HashMap::new();
        for path in changed.into_iter().filter(|_| self.is_working_tree) {
            let Ok(text) = std::fs::read(self.project.repo_root().join(path)) else { continue };
            let hash = blake3::hash(&text);
            let blob = std::array::from_fn(|place| hash.as_bytes()[place]);
            sources.push(Source { path, blob });
            edited.insert(blob, text);
        }
        let read = |source: &Source<'_>| {
            edited.get(&source.blob).cloned().or_else(|| repo.read_blob(*blobs.get(&source.blob)?).ok())
        };
        let path = cache.path();
        let cache =
            cache.cache.get_or_insert_with(|| Cache::from_bytes(&std::fs::read(path).unwrap_or_default()));
        Ok(Imports::add(graph, &sources, cache, &read))
    }
}

/// The files that some of the configuration's patterns name. A folder stands for its `.d` files.
pub fn expand(project: &Project, patterns: &[String]) -> Result<Vec<PathBuf>> {
    let (root, mut files) = (glob::Pattern::escape(&project.root().to_string_lossy()), Vec::new());
    for pattern in patterns {
        let whole = PathBuf::from(&root).join(pattern.replace('\\', "/"));
        let whole = if project.root().join(pattern).is_dir() { whole.join("**/*.d") } else { whole };
        let found = glob::glob(&whole.to_string_lossy()).with_context(|| format!("`{pattern}`"))?;
        let found: Vec<PathBuf> = found.flatten().filter(|path| path.is_file()).collect();
        ensure!(!found.is_empty(), "`{pattern}` names no file; build first");
        files.extend(found);
    }
    Ok(files)
}
