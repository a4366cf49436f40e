//! The small files by which a job says that it has started and ended. `docs/formats.md` describes them.

use std::collections::BTreeMap;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{BufReader, Read};
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortlist_core::{Shard, hash};

use super::layout;
use crate::error::{InFile, Result};
use crate::files::{files_below, write_atomically};

/// The hashes in a mark's path have this many digits, which is enough to keep any two apart.
const HASH_DIGITS: usize = 20;
/// Most marks take a few kilobytes. A file that is longer than this counts as damaged.
const MAX_MARK_BYTES: u64 = 1 << 20;
/// The names of the tests in a mark may take this many bytes, which leaves room for all else.
pub const MAX_TEST_NAME_BYTES: usize = MAX_MARK_BYTES as usize / 2;

const START_ENDING: &str = ".start.json";
const END_ENDING: &str = ".end.json";

/// Which job left a mark.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MarkedJob {
    /// The suite that it runs.
    pub suite: String,
    /// The name that all jobs of its run share, if they have one.
    pub run: Option<String>,
    /// The first attempt is 1, and each re-run counts up.
    pub attempt: u32,
    /// CI's name for the job.
    pub name: Option<String>,
    /// A number that differs for each retry of the job within one attempt.
    pub id: Option<u64>,
    /// The job's place in a build matrix.
    pub variant: Option<String>,
    /// The part of the tests that the job takes.
    pub shard: Option<Shard>,
    /// The commit that it tests.
    pub commit: Option<String>,
}

/// How a job ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct JobEnd {
    /// The id of its record. It has none if it ran no test.
    pub record: Option<String>,
    /// Whether it skipped nothing and finished all its tests.
    pub ran_all: bool,
    /// Whether it finished all the tests that it selected.
    #[serde(default)]
    pub ran_selected: bool,
    /// If a signal stopped the job, these are the stored names of the tests that it selected.
    #[serde(default)]
    pub tests_to_repeat: Vec<String>,
    /// The ids of the open marks that it found, unless it tested older code than their jobs did.
    pub follows: Vec<String>,
}

/// Says that a job has started to run tests, or that it has ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    /// The job that left it.
    pub job: MarkedJob,
    /// The parents of the job's commit, if that is a merge.
    pub merged: Vec<String>,
    /// Shortened ids of commits that came before the job's.
    pub earlier_commits: Vec<String>,
    /// How the job ended. The mark of its start has none.
    pub end: Option<JobEnd>,
}

/// The latest mark of each job on one branch, by id. It is `None` where none of the job's files can be read.
pub type BranchMarks = BTreeMap<String, Option<Mark>>;

impl Mark {
    /// Reads a mark, or gives `None` if it is damaged.
    pub fn parse(json: impl Read) -> Option<Self> {
        serde_json::from_reader(json.take(MAX_MARK_BYTES)).ok()
    }

    /// Reads a mark's file, or gives `None` if that fails.
    pub fn read(path: &Path) -> Option<Self> {
        Self::parse(BufReader::new(File::open(path).ok()?))
    }

    /// Writes the mark to a file, and makes missing folders.
    pub fn write(&self, path: &Path) -> Result<()> {
        write_atomically(path, &serde_json::to_vec(self).in_file(path)?)
    }

    /// Makes up the id for a job that starts at `time`. No two calls give the same.
    pub fn new_id(&self, time: Timestamp) -> String {
        let random = RandomState::new().hash_one(());
        let seed = format!("{:?} {} {random}", self.job, Timestamp::now());
        format!("{}_{}", time.as_second(), hash::hex(seed.as_bytes(), HASH_DIGITS))
    }

    /// The tests that a later job must run because this one was stopped. Any other job's mark has none.
    pub fn tests_to_repeat(&self) -> &[String] {
        self.end.as_ref().map_or(&[], |end| &end.tests_to_repeat)
    }

    /// The name of the mark's file, where `id` is that of its job's marks.
    pub fn file_name(&self, id: &str) -> String {
        format!("{id}{}", if self.end.is_some() { END_ENDING } else { START_ENDING })
    }
}

/// The name of the folder that holds a branch's marks.
fn branch_folder(branch: &str) -> String {
    hash::hex(branch.as_bytes(), HASH_DIGITS)
}

/// The id in the name of a mark's file. Any other file has none.
pub fn id_in(file_name: &str) -> Option<&str> {
    file_name.strip_suffix(START_ENDING).or(file_name.strip_suffix(END_ENDING))
}

/// When the job with this id started, by its own clock.
pub fn start_time(id: &str) -> Option<Timestamp> {
    Timestamp::from_second(id.split_once('_')?.0.parse().ok()?).ok()
}

/// For the path of a start's mark, the path that the mark of the same job's end has.
pub fn end_path(start_path: &str) -> Option<String> {
    Some(format!("{}{END_ENDING}", start_path.strip_suffix(START_ENDING)?))
}

/// Adds what one file holds. An end replaces a start, and anything readable replaces what is not.
pub fn insert(marks: &mut BranchMarks, id: &str, mark: Option<Mark>) {
    let known = marks.entry(id.to_owned()).or_default();
    if mark.is_some() && known.as_ref().is_none_or(|known| known.end.is_none()) {
        *known = mark;
    }
}

/// Reads the marks that lie in one of a history's folders for a branch.
pub fn read_folder(folder: &Path, marks: &mut BranchMarks) -> Result<()> {
    for path in files_below(folder)? {
        if let Some(id) = path.file_name().and_then(|name| id_in(name.to_str()?)) {
            insert(marks, id, Mark::read(&path));
        }
    }
    Ok(())
}

/// Where a store keeps a branch's marks, below an origin's folder. A history keeps its copies there too.
pub fn stored_folder(branch: &str) -> String {
    format!("{}/{}", layout::MARKS, branch_folder(branch))
}

/// Where a history keeps the marks that its own jobs left on a branch, until they are pushed.
pub fn own_folder(branch: &str) -> String {
    format!("{}/{}", layout::OWN_MARKS, branch_folder(branch))
}
