//! Where the configuration, the repository, the history and the model are.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use shortlist_datasets::files::write_atomically;
use shortlist_datasets::git::Repo;
use shortlist_datasets::{paths, times};

use crate::config::{self, Config};

pub const DATA_FOLDER: &str = ".shortlist";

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
    pub config: Config,
    /// Or why there is none.
    pub(crate) repo: Result<Repo, String>,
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
        Ok(Self {
            config: configured.as_deref().map(Config::read).transpose()?.unwrap_or_default(),
            root: configured.as_deref().and_then(Path::parent).unwrap_or(top).to_owned(),
            working_folder: working_folder.to_owned(),
            repo,
        })
    }

    pub fn history(&self, chosen: Option<&Path>) -> PathBuf {
        chosen.map_or_else(|| self.data_folder(), Path::to_owned)
    }

    pub fn model(&self, chosen: Option<&Path>) -> PathBuf {
        chosen.map_or_else(|| self.data_folder().join("model.bin"), Path::to_owned)
    }

    /// Call before writing `path`. A new `.shortlist` ignores itself, since a change to it runs everything.
    pub fn make_room_for(&self, path: &Path) -> Result<()> {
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

    /// The folder that git's paths start from.
    pub(crate) fn top(&self) -> &Path {
        self.repo.as_ref().map_or(&self.root, Repo::root)
    }

    /// Git's spelling of a path that was written relative to the working folder.
    pub(crate) fn path_from_top(&self, path: &str) -> String {
        let path = paths::normalize(path, Path::new(""));
        paths::normalize(&self.working_folder.join(path).to_string_lossy(), self.top())
    }

    /// One of git's paths as patterns see it: as it is, and from the folder of `shortlist.toml`.
    pub(crate) fn spellings<'a>(&self, path: &'a str) -> impl Iterator<Item = &'a str> {
        let below_top = self.root.strip_prefix(self.top()).unwrap_or(Path::new(""));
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
