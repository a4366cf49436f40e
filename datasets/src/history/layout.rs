//! The names of the files and folders in a history.
//!
//! A history is `.shortlist/`, or the folder that `--history` names. A store holds the entries that are
//! marked `*`, under the same paths. Every release must read these paths, so none can change.
//!
//! ```text
//! .shortlist/
//! ├── records/                            *
//! │   ├── ID.json.gz                      *  what one job saw
//! │   └── archive/
//! │       ├── DAY_HASH_v1.parquet         *  compacted records
//! │       ├── DAY_HASH_v1.index.json      *  their ids and times
//! │       └── DAY_HASH_v1.unfolded           only in a store: it was pushed without a model
//! ├── forks/pr-NUMBER/records/            *  the records of a pull request from a fork
//! ├── marks/BRANCH/ID.{start,end}.json    *  the jobs that started and ended on a branch
//! ├── own-marks/BRANCH/                      the marks of this history's jobs, until they are pushed
//! ├── coverage/SUITE-JOB_TIME.bin         *  each job's newest coverage
//! ├── model.bin                           *
//! ├── model.previous.bin                  *
//! ├── model.refreshed.bin                 *
//! ├── model.manifest.json                    only in a store: the files that it held at the last `push --model`
//! ├── local/                                 a history of its own, for local mode
//! ├── damaged/HASH/                          corrupt files that were set aside
//! ├── cache/
//! │   ├── imports.bin
//! │   └── indexes/DAY_HASH_v1
//! ├── loss.json                              records were lost, and their branches are unknown
//! ├── pull-failed.txt
//! ├── records-missing.txt
//! ├── store-had-model
//! └── train.lock
//! ```

/// The default history, which lies beside `shortlist.toml`.
pub const DATA_FOLDER: &str = ".shortlist";
/// The page that `report` writes unless it is given another name.
pub const REPORT_PAGE: &str = "shortlist-report.html";

/// The folder of the records.
pub const RECORDS: &str = "records";
/// What the name of a record's file ends with.
pub const RECORD_ENDING: &str = ".json.gz";

/// The folder of the archives. It is inside [`RECORDS`], so that a copy of that folder has every run.
pub const ARCHIVES: &str = "records/archive";
/// What the name of an archive's table of records ends with.
pub const ARCHIVE_ENDING: &str = ".parquet";
/// What the name of an archive's index ends with.
pub const INDEX_ENDING: &str = ".index.json";
/// Ends the name of an empty file in a store, beside an archive that was pushed without a model.
/// Jobs pull such an archive, so that they notice the runs which their model has not ingested.
pub const NOT_INGESTED_ENDING: &str = ".unfolded";

/// The folder that holds a history for each pull request from a fork.
pub const FORKS: &str = "forks";
/// What precedes the pull request's number in the name of a folder in [`FORKS`].
pub const FORK_PREFIX: &str = "pr-";

/// The folder of the marks that jobs leave when they start and end. Each fork's folder has one too.
pub const MARKS: &str = "marks";
/// The folder of the marks that have not been pushed.
pub const OWN_MARKS: &str = "own-marks";

/// The folder of the tests' coverage.
pub const COVERAGE: &str = "coverage";

/// The model that `train` wrote last.
pub const MODEL: &str = "model.bin";
/// The model that [`MODEL`] replaced.
pub const PREVIOUS_MODEL: &str = "model.previous.bin";
/// A copy of [`MODEL`] that `refresh` has updated with later runs.
pub const REFRESHED_MODEL: &str = "model.refreshed.bin";
/// The list of the records and archives that a store held when [`MODEL`] was pushed.
pub const MANIFEST: &str = "model.manifest.json";

/// The history of the runs in local mode, which is never shared.
pub const LOCAL: &str = "local";
/// The folder to which corrupt records and archives are moved.
pub const DAMAGED: &str = "damaged";

/// The cache of each source file's imports. It is safe to delete.
pub const IMPORTS_CACHE: &str = "cache/imports.bin";
/// The folder that caches the indexes of the store's archives. It is safe to delete.
pub const INDEX_CACHE: &str = "cache/indexes";

/// A file that is there while the history may lack what the store has.
pub const PULL_FAILED: &str = "pull-failed.txt";
/// A file that is there if the last pull found that the store has lost records. It says which.
pub const RECORDS_MISSING: &str = "records-missing.txt";
/// A file that says when records of unknown branches were lost, and which branches have run in full since.
pub const LOSS: &str = "loss.json";
/// An empty file that a pull leaves once it has found a model, so that an emptied store is noticed.
pub const HAD_MODEL: &str = "store-had-model";
/// The file that `train` locks while it changes the history.
pub const TRAIN_LOCK: &str = "train.lock";
