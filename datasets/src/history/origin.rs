//! Whose records a folder holds. Where a record lies says how far it is trusted, and nothing in it does.

use std::path::{Path, PathBuf};

use shortlist_core::{Event, Record, RecordHeader};

use super::folder::RecordFolder;
use super::layout::{FORK_PREFIX, FORKS, RECORD_ENDING, RECORDS};
use crate::error::{InFile, Result};

/// Who wrote a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// A job that ran in the team's own repository.
    Team,
    /// A job for the pull request of this number, which came from a fork.
    Fork(u64),
}

impl Origin {
    /// The origin's path within a history: empty for the team, and with a final slash for a fork.
    pub fn folder(self) -> String {
        match self {
            Self::Team => String::new(),
            Self::Fork(number) => format!("{FORKS}/{FORK_PREFIX}{number}/"),
        }
    }

    /// Reads the origin and the record's id from a path such as `forks/pr-7/records/a.json.gz`.
    pub fn of_path(path: &str) -> Option<(Self, &str)> {
        let (origin, rest) = match below(FORKS, path) {
            Some(in_forks) => {
                let (folder, rest) = in_forks.split_once('/')?;
                (Self::of_fork_folder(folder)?, rest)
            }
            None => (Self::Team, path),
        };
        let file_name = below(RECORDS, rest)?.rsplit('/').next()?;
        Some((origin, file_name.strip_suffix(RECORD_ENDING)?))
    }

    fn of_fork_folder(name: &str) -> Option<Self> {
        name.strip_prefix(FORK_PREFIX)?.parse().ok().map(Self::Fork)
    }

    /// Lists the team, and then each fork that has a folder in the history.
    pub fn all_in(history: &Path) -> Result<Vec<Self>> {
        let mut origins = vec![Self::Team];
        let forks = history.join(FORKS);
        if forks.exists() {
            for entry in forks.read_dir().in_file(&forks)? {
                let name = entry.in_file(&forks)?.file_name();
                if let Some(fork) = name.to_str().and_then(Self::of_fork_folder) {
                    origins.push(fork);
                }
            }
        }
        origins.sort();
        Ok(origins)
    }

    /// The part of `history` that this origin writes to.
    pub fn history(self, history: &Path) -> PathBuf {
        history.join(self.folder())
    }

    /// This origin's records in `history`.
    pub fn record_folder(self, history: &Path) -> RecordFolder {
        RecordFolder::new(&self.history(history))
    }

    /// Overwrites what a fork's record may not claim. It then counts only for its own pull request, and
    /// cannot pose as a part of another run.
    pub fn apply_trust(self, record: &mut Record) {
        if let Self::Fork(number) = self {
            record.branch = Some(pull_request_branch(number));
            record.event = Event::PullRequest;
            record.protected = false;
            if let Some(lineage) = &mut record.lineage {
                lineage.is_from_fork = true;
            }
            record.id = self.qualify(&record.id);
            record.key.run = self.qualify(&record.key.run);
        }
    }

    /// Does to a header what [`Self::apply_trust`] does to its record.
    pub fn apply_trust_to_header(self, header: &mut RecordHeader) {
        if let Self::Fork(number) = self {
            header.branch = Some(pull_request_branch(number));
            header.id = self.qualify(&header.id);
            header.key.run = self.qualify(&header.key.run);
        }
    }

    /// Prefixes a record's id or a run's name, so that it differs from those of every other origin.
    pub fn qualify(self, name: &str) -> String {
        self.folder() + name
    }
}

fn pull_request_branch(number: u64) -> String {
    format!("pr/{number}")
}

/// The rest of `path`, if it starts in `folder`.
fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    path.strip_prefix(folder)?.strip_prefix('/')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_is_trusted_as_far_as_its_record() {
        for origin in [Origin::Team, Origin::Fork(7)] {
            let mut record = Record::new("run", jiff::Timestamp::UNIX_EPOCH).seal();
            let mut header = RecordHeader::from(&record);
            origin.apply_trust(&mut record);
            origin.apply_trust_to_header(&mut header);
            assert_eq!(header, RecordHeader::from(&record));
        }
    }

    #[test]
    fn a_path_gives_its_origin_and_id() {
        assert_eq!(Origin::of_path("records/job/a.json.gz"), Some((Origin::Team, "a")));
        assert_eq!(Origin::of_path("forks/pr-7/records/a.json.gz"), Some((Origin::Fork(7), "a")));
        for path in
            ["forks/pr-x/records/a.json.gz", "forks/records/a.json.gz", "records2/a.json.gz", "records/a"]
        {
            assert_eq!(Origin::of_path(path), None, "{path}");
        }
    }
}
