//! Where the configuration, the repository, the history and the model are.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use shortlist_core::{Change, DEFAULT_SUITE, paths};
use shortlist_datasets::files::write_atomically;
use shortlist_datasets::git::Repo;
use shortlist_datasets::layout;
use shortlist_datasets::reports::SourceTree;

use crate::config::{self, Config, PathPatterns, SuitePatterns, Suites};

/// Whether one of git's paths lies in a folder of Shortlist's own data.
pub fn is_in_data_folder(path: &str) -> bool {
    path.split('/').any(|part| part == layout::DATA_FOLDER)
}

/// The places that a user can choose in place of those in `.shortlist/`.
#[derive(Clone, Debug, Default)]
pub struct DataPaths {
    /// The folder that holds the history.
    pub history: Option<PathBuf>,
    /// The model's file.
    pub model: Option<PathBuf>,
}

/// A user's project, as seen from the folder that a command runs in.
pub struct Project {
    /// The settings of the suite that was chosen, else of the default one.
    pub config: Config,
    /// That suite's name.
    pub suite: String,
    /// The whole configuration.
    pub suites: Suites,
    /// The git repository, or why there is none.
    pub repo: Result<Repo, String>,
    /// The folder of `shortlist.toml`, else the repository's root, else the working folder.
    root: PathBuf,
    /// The top folder of the checkout, which is known even where git cannot open it. Without one, it is `root`.
    repo_root: PathBuf,
    working_folder: PathBuf,
    history: PathBuf,
    chosen: DataPaths,
}

impl Project {
    /// The project around the working folder, with its default suite.
    pub fn here(chosen: DataPaths) -> Result<Self> {
        Self::around(std::env::current_dir().context("cannot find the working folder")?, chosen)
    }

    /// The project as a command that runs in `working_folder` sees it, with its default suite.
    pub fn around(working_folder: PathBuf, chosen: DataPaths) -> Result<Self> {
        let repo = Repo::discover(&working_folder).map_err(|cause| cause.to_string());
        let repo_root = match &repo {
            Ok(repo) => Some(repo.root()),
            Err(_) => Repo::root_around(&working_folder),
        };
        let config_file = find_config(&working_folder, repo_root, repo.as_ref().ok())?;
        let suites = config_file.as_deref().map(Suites::read).transpose()?.unwrap_or_default();
        let root =
            config_file.as_deref().and_then(Path::parent).or(repo_root).unwrap_or(&working_folder).to_owned();
        let repo_root = repo_root.unwrap_or(&root).to_owned();
        Ok(Self {
            config: suites.config(DEFAULT_SUITE).clone(),
            suite: DEFAULT_SUITE.to_owned(),
            suites,
            repo,
            history: chosen.history.clone().unwrap_or(root.join(layout::DATA_FOLDER)),
            root,
            repo_root,
            working_folder,
            chosen,
        })
    }

    /// Opens the project again, so that it sees what git has fetched since.
    pub fn reopen(self) -> Result<Self> {
        Self::around(self.working_folder, self.chosen)
    }

    /// Takes the suite that is named, else the one whose root holds the working folder.
    pub fn with_suite(mut self, named: Option<&str>) -> Result<Self> {
        self.suite = match named {
            Some(name) => name.to_owned(),
            None => self.suite_around_working_folder()?.to_owned(),
        };
        self.config = self.suites.checked_config(&self.suite)?.clone();
        let root = self.suite_root();
        ensure!(root.is_dir(), "{}: the root of the suite `{}` is not a folder", root.display(), self.suite);
        Ok(self)
    }

    /// The same project for one of its history's suites, which need be neither declared nor checked out.
    pub fn for_recorded_suite(&self, suite: &str) -> Result<Self> {
        let project = Self::around(self.working_folder.clone(), self.chosen.clone())?;
        Ok(Self { config: self.suites.config(suite).clone(), suite: suite.to_owned(), ..project })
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

    /// The git repository, if there is one.
    pub fn repo(&self) -> Option<&Repo> {
        self.repo.as_ref().ok()
    }

    /// The places that the user chose.
    pub fn chosen_paths(&self) -> &DataPaths {
        &self.chosen
    }

    /// The folder of Shortlist's own data, which holds the history and the model unless the user chose others.
    pub fn data_folder(&self) -> PathBuf {
        self.root.join(layout::DATA_FOLDER)
    }

    /// The folder that holds the history.
    pub fn history(&self) -> &Path {
        &self.history
    }

    /// The history of the runs in local mode, which is never shared.
    pub fn local_history(&self) -> PathBuf {
        self.history.join(layout::LOCAL)
    }

    /// A file that is there while the history may lack what the store has.
    pub fn failed_pull_mark(&self) -> PathBuf {
        self.history.join(layout::PULL_FAILED)
    }

    /// The model's file.
    pub fn model_path(&self) -> PathBuf {
        self.chosen.model.clone().unwrap_or_else(|| self.data_folder().join(layout::MODEL))
    }

    /// The model that lies beside the history's records, which says what the history should hold.
    pub fn model_in_history(&self) -> PathBuf {
        self.history.join(layout::MODEL)
    }

    /// Call before writing `path`. A new `.shortlist` makes git ignore it, since a change to it runs everything.
    pub fn ensure_data_dir(&self, path: &Path) -> Result<()> {
        let folder = self.data_folder();
        if self.working_folder.join(path).starts_with(&folder) && !folder.exists() {
            write_atomically(&folder.join(".gitignore"), b"*\n")?;
        }
        Ok(())
    }

    /// A path as messages show it: relative to the working folder where it can be.
    pub fn display(&self, path: &Path) -> String {
        path.strip_prefix(&self.working_folder).unwrap_or(path).display().to_string()
    }

    /// The folder of `shortlist.toml`.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The folder that git's paths start from.
    pub fn repo_root(&self) -> &Path {
        &self.repo_root
    }

    /// Git's spelling of a path that was written relative to the runner's folder.
    pub fn path_from_repo_root(&self, path: &str) -> String {
        let path = paths::normalize(path, Path::new(""));
        paths::normalize(&self.runner_folder().join(path).to_string_lossy(), self.repo_root())
    }

    /// Where the test runner starts: in the working folder, unless that is outside the suite's root.
    pub fn runner_folder(&self) -> PathBuf {
        let root = self.suite_root();
        if self.working_folder.starts_with(&root) { self.working_folder.clone() } else { root }
    }

    /// The tracked files in the suite's root.
    pub fn source_tree(&self) -> SourceTree {
        self.source_tree_of(&self.config)
    }

    /// The tracked files in the root of the suite that has these settings.
    pub fn source_tree_of(&self, config: &Config) -> SourceTree {
        let mut files = self.repo().and_then(|repo| repo.tracked_files().ok()).unwrap_or_default();
        if let Some(root) = &config.root {
            let root = self.root.join(root);
            files.retain(|file| self.repo_root().join(file).starts_with(&root));
        }
        SourceTree::new(self.repo_root(), files)
    }

    /// Whether a changed path matches the patterns of a key such as `run_all`.
    ///
    /// Outside its root, a suite's own `*.lock` must not match another suite's lock file.
    pub fn path_matches(&self, patterns: &SuitePatterns, path: &str) -> bool {
        self.spellings(path)
            .any(|path| patterns.shared.matches(path) || patterns.own.matches_from_start(path))
            || self.in_suite_root(path).is_some_and(|path| patterns.own.matches(path))
    }

    /// The paths of a change that match `run_all`.
    pub fn run_all_paths<'a>(&self, change: &'a Change) -> Vec<&'a str> {
        change.paths().into_iter().filter(|path| self.path_matches(&self.config.run_all, path)).collect()
    }

    /// The pattern of `ignore` that matches a changed path, as it is written, if one does.
    pub fn ignoring_pattern(&self, path: &str) -> Option<&str> {
        let config_folder = self.config_folder();
        let suite_root = config_folder.join(self.config.root.as_deref().unwrap_or(Path::new("")));
        self.config.ignore.first_match(Path::new(path), config_folder, &suite_root)
    }

    /// Whether the name or the file of one of the suite's tests matches the patterns.
    pub fn test_matches(&self, patterns: &PathPatterns, name: &str) -> bool {
        !patterns.is_empty()
            && self.spellings(name).chain(self.in_suite_root(name)).any(|name| patterns.matches(name))
    }

    fn in_suite_root<'a>(&self, path: &'a str) -> Option<&'a str> {
        Path::new(path).strip_prefix(self.suite_root().strip_prefix(self.repo_root()).ok()?).ok()?.to_str()
    }

    /// The folder that `root` names, or else that of the configuration.
    pub fn suite_root(&self) -> PathBuf {
        self.config.root.as_ref().map_or(self.root.clone(), |root| self.root.join(root))
    }

    /// The folder of `shortlist.toml`, from the repository's root.
    fn config_folder(&self) -> &Path {
        self.root.strip_prefix(self.repo_root()).unwrap_or(Path::new(""))
    }

    /// One of git's paths as patterns see it: as it is, and from the folder of `shortlist.toml`.
    fn spellings<'a>(&self, path: &'a str) -> impl Iterator<Item = &'a str> {
        std::iter::once(path)
            .chain(Path::new(path).strip_prefix(self.config_folder()).ok().and_then(Path::to_str))
    }
}

/// The nearest `shortlist.toml` in the working folder or above it, up to the repository's root if there is one.
fn find_config(
    working_folder: &Path,
    repo_root: Option<&Path>,
    repo: Option<&Repo>,
) -> Result<Option<PathBuf>> {
    for folder in working_folder.ancestors() {
        let path = folder.join(config::FILE_NAME);
        match path.symlink_metadata() {
            Ok(_) => return Ok(Some(path)),
            Err(cause) if cause.kind() == ErrorKind::NotFound => check_no_config_is_meant(folder, repo)?,
            Err(cause) => return Err(cause).with_context(|| path.display().to_string()),
        }
        if Some(folder) == repo_root {
            break;
        }
    }
    Ok(None)
}

/// Fails if the folder's configuration is misspelled or not checked out. Without it, selection would skip too much.
fn check_no_config_is_meant(folder: &Path, repo: Option<&Repo>) -> Result<()> {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if name.trim_start_matches('.').trim_end_matches(".txt") == config::FILE_NAME {
            bail!("{}: rename it to {}", entry.path().display(), config::FILE_NAME);
        }
    }
    if let Some(repo) = repo
        && folder.starts_with(repo.root())
    {
        let path = paths::normalize(&folder.join(config::FILE_NAME).to_string_lossy(), repo.root());
        ensure!(
            !repo.is_left_out(&path),
            "{path}: the sparse checkout leaves it out; add it to the checkout"
        );
    }
    Ok(())
}
