//! Where the configuration, the repository, the history and the model are.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use shortlist_core::{DEFAULT_SUITE, paths};
use shortlist_datasets::files::write_atomically;
use shortlist_datasets::git::Repo;
use shortlist_datasets::reports::SourceTree;
use shortlist_datasets::tables::times;

use crate::config;
use crate::config::{Config, PathPatterns, SuitePatterns, Suites};

const DATA_FOLDER: &str = ".shortlist";

pub fn is_in_data_folder(path: &str) -> bool {
    path.split('/').any(|part| part == DATA_FOLDER)
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct HistoryArgs {
    /// The folder that holds the history [default: .shortlist]
    #[arg(long, value_name = "DIR")]
    pub history: Option<PathBuf>,
    /// The model file [default: .shortlist/model.bin]
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,
    /// Take this as the time now, such as 2025-03-31T14:30:00Z
    #[arg(long, value_name = "TIME", value_parser = times::parse)]
    pub at: Option<Timestamp>,
}

impl HistoryArgs {
    pub fn now(&self) -> Timestamp {
        self.at.unwrap_or_else(Timestamp::now)
    }
}

pub struct Project {
    /// Of the suite that was chosen, else of the default one.
    pub config: Config,
    pub suite: String,
    pub suites: Suites,
    /// Or why there is none.
    pub repo: Result<Repo, String>,
    /// The folder of `shortlist.toml`, else the repository's root, else the working folder.
    root: PathBuf,
    working_folder: PathBuf,
}

impl Project {
    pub fn here() -> Result<Self> {
        Self::around(&std::env::current_dir().context("cannot find the working folder")?)
    }

    pub fn around(working_folder: &Path) -> Result<Self> {
        let repo = Repo::discover(working_folder).map_err(|cause| cause.to_string());
        let top = repo.as_ref().map_or(working_folder, Repo::root);
        let folders = working_folder.ancestors().take_while(|folder| folder.starts_with(top));
        let configured = folders.map(config_in).find_map(Result::transpose).transpose()?;
        let suites = configured.as_deref().map(Suites::read).transpose()?.unwrap_or_default();
        Ok(Self {
            config: suites.config(DEFAULT_SUITE).clone(),
            suite: DEFAULT_SUITE.to_owned(),
            suites,
            root: configured.as_deref().and_then(Path::parent).unwrap_or(top).to_owned(),
            working_folder: working_folder.to_owned(),
            repo,
        })
    }

    /// Takes the suite that is named, else the one whose root holds the working folder.
    pub fn with_suite(mut self, named: Option<&str>) -> Result<Self> {
        let suite = named.map_or_else(|| self.suite_around_working_folder(), Ok)?;
        (self.config, self.suite) = (self.suites.checked_config(suite)?.clone(), suite.to_owned());
        let root = self.suite_root();
        ensure!(root.is_dir(), "{}: the root of the suite `{}` is not a folder", root.display(), self.suite);
        Ok(self)
    }

    fn suite_around_working_folder(&self) -> Result<&str> {
        let roots = self.suites.declared().filter_map(|(name, config)| Some((config.root.as_ref()?, name)));
        let mut around: Vec<_> =
            roots.filter(|(root, _)| self.working_folder.starts_with(self.root.join(root))).collect();
        around.sort();
        match around.as_slice() {
            [] => Ok(DEFAULT_SUITE),
            [.., (outer, one), (inner, other)] if outer == inner => {
                bail!("the suites `{one}` and `{other}` have the same root; pass --suite")
            }
            [.., (_, innermost)] => Ok(innermost),
        }
    }

    pub fn repo(&self) -> Option<&Repo> {
        self.repo.as_ref().ok()
    }

    pub fn history(&self, chosen: Option<&Path>) -> PathBuf {
        chosen.map_or_else(|| self.data_folder(), Path::to_owned)
    }

    /// The history of the runs on this laptop, which is never shared.
    pub fn local_history(&self, chosen: Option<&Path>) -> PathBuf {
        self.history(chosen).join("local")
    }

    /// A file that is there while the history may lack what the store has.
    pub fn failed_pull_mark(&self, chosen: Option<&Path>) -> PathBuf {
        self.history(chosen).join("pull-failed.txt")
    }

    pub fn model(&self, chosen: Option<&Path>) -> PathBuf {
        chosen.map_or_else(|| self.data_folder().join("model.bin"), Path::to_owned)
    }

    /// Call before writing `path`. A new `.shortlist` ignores itself, since a change to it runs everything.
    pub fn ensure_data_dir(&self, path: &Path) -> Result<()> {
        let folder = self.data_folder();
        if self.working_folder.join(path).starts_with(&folder) && !folder.exists() {
            write_atomically(&folder.join(".gitignore"), b"*\n")?;
        }
        Ok(())
    }

    /// Relative to the working folder where it can be, which keeps messages short.
    pub fn display(&self, path: &Path) -> String {
        path.strip_prefix(&self.working_folder).unwrap_or(path).display().to_string()
    }

    /// The folder of `shortlist.toml`.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The folder that git's paths start from.
    pub fn repo_root(&self) -> &Path {
        self.repo.as_ref().map_or(&self.root, Repo::root)
    }

    /// Git's spelling of a path that was written relative to the runner's folder.
    pub fn path_from_top(&self, path: &str) -> String {
        let path = paths::normalize(path, Path::new(""));
        paths::normalize(&self.runner_folder().join(path).to_string_lossy(), self.repo_root())
    }

    /// Where the test runner starts: in the working folder, unless that is outside the suite's root.
    pub fn runner_folder(&self) -> PathBuf {
        Some(self.suite_root())
            .filter(|root| !self.working_folder.starts_with(root))
            .unwrap_or(self.working_folder.clone())
    }

    /// The tracked files in the suite's root.
    pub fn source_tree(&self) -> SourceTree {
        self.source_tree_of(&self.config)
    }

    pub fn source_tree_of(&self, config: &Config) -> SourceTree {
        let mut files = self.repo().and_then(|repo| repo.tracked_files().ok()).unwrap_or_default();
        if let Some(root) = config.root.as_ref().map(|root| self.root.join(root)) {
            files.retain(|file| self.repo_root().join(file).starts_with(&root));
        }
        SourceTree::new(self.repo_root(), files)
    }

    /// Outside its root, a suite's own `*.lock` must not match another suite's lock file.
    pub fn path_matches(&self, patterns: &SuitePatterns, path: &str) -> bool {
        self.spellings(path)
            .any(|path| patterns.shared.matches(path) || patterns.own.matches_from_start(path))
            || self.in_suite_root(path).is_some_and(|path| patterns.own.matches(path))
    }

    /// For the name or the file of one of the suite's tests.
    pub fn test_matches(&self, patterns: &PathPatterns, name: &str) -> bool {
        !patterns.is_empty()
            && self.spellings(name).chain(self.in_suite_root(name)).any(|name| patterns.matches(name))
    }

    fn in_suite_root<'a>(&self, path: &'a str) -> Option<&'a str> {
        Path::new(path).strip_prefix(self.suite_root().strip_prefix(self.repo_root()).ok()?).ok()?.to_str()
    }

    fn suite_root(&self) -> PathBuf {
        self.config.root.as_ref().map_or(self.root.clone(), |root| self.root.join(root))
    }

    /// One of git's paths as patterns see it: as it is, and from the folder of `shortlist.toml`.
    fn spellings<'a>(&self, path: &'a str) -> impl Iterator<Item = &'a str> {
        let below_top = self.root.strip_prefix(self.repo_root()).unwrap_or(Path::new(""));
        std::iter::once(path).chain(Path::new(path).strip_prefix(below_top).ok().and_then(Path::to_str))
    }

    fn data_folder(&self) -> PathBuf {
        self.root.join(DATA_FOLDER)
    }
}

/// A near miss is an error, because without its rules selection would go on and skip too much.
fn config_in(folder: &Path) -> Result<Option<PathBuf>> {
    let path = folder.join(config::FILE_NAME);
    if path.symlink_metadata().is_ok() {
        return Ok(Some(path));
    }
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if name.trim_start_matches('.').trim_end_matches(".txt") == config::FILE_NAME {
            bail!("{}: rename it to {}", entry.path().display(), config::FILE_NAME);
        }
    }
    Ok(None)
}
