//! The folders of a history. Where a record lies says how far it is trusted, and nothing in it does.

use std::path::{Path, PathBuf};

use shortlist_core::{Event, Record};

use super::folder::RecordFolder;
use crate::error::{InFile, Result};

/// Whose records a folder holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Team,
    /// The pull request of this number, from a fork.
    Fork(u64),
}

impl Origin {
    /// Below the history's own folder, with a final slash unless it is that folder.
    pub fn folder(self) -> String {
        match self {
            Self::Team => String::new(),
            Self::Fork(number) => format!("forks/pr-{number}/"),
        }
    }

    /// The origin of a path such as `forks/pr-7/records/a.json.gz`, and its record's id.
    pub fn of_path(path: &str) -> Option<(Self, &str)> {
        let (origin, rest) = match path.strip_prefix("forks/pr-").and_then(|rest| rest.split_once('/')) {
            Some((number, rest)) => (Self::Fork(number.parse().ok()?), rest),
            None => (Self::Team, path),
        };
        Some((origin, rest.strip_prefix("records/")?.rsplit('/').next()?.strip_suffix(RecordFolder::ENDING)?))
    }

    /// The team's, and each fork's that the history has.
    pub fn all_in(history: &Path) -> Result<Vec<Self>> {
        let (forks, mut origins) = (history.join("forks"), vec![Self::Team]);
        for entry in
            forks.exists().then(|| forks.read_dir()).transpose().in_file(&forks)?.into_iter().flatten()
        {
            let name = entry.in_file(&forks)?.file_name();
            origins.extend(
                name.to_str().and_then(|name| name.strip_prefix("pr-")?.parse().ok()).map(Self::Fork),
            );
        }
        origins.sort();
        Ok(origins)
    }

    pub fn history(self, history: &Path) -> PathBuf {
        history.join(self.folder())
    }

    pub fn store(self, history: &Path) -> RecordFolder {
        RecordFolder::new(&self.history(history))
    }

    /// A fork's record speaks for its pull request, whatever it says, and cannot pose as a part of another run.
    pub fn apply_trust(self, record: &mut Record) {
        if let Self::Fork(number) = self {
            (record.branch, record.event, record.protected) =
                (Some(format!("pr/{number}")), Event::PullRequest, false);
            record.id = self.qualify(&record.id);
            record.key.run = self.qualify(&record.key.run);
        }
    }

    /// A record's id or a run's name, kept apart from those of other origins.
    pub fn qualify(self, name: &str) -> String {
        self.folder() + name
    }
}
