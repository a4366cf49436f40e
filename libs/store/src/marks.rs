//! Moves jobs' marks to and from a store, and finds those that it no longer needs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::SignedDuration;
use shortlist_console::note;
use shortlist_datasets::files::{files_below, remove_file, write_atomically};
use shortlist_datasets::mark::{self, BranchMarks, Mark};
use shortlist_datasets::{Origin, layout};
use shortlist_models::Model;
use shortlist_project::JobContext;
use shortlist_project::marks::Branch;

use crate::client::StoreClient;
use crate::contents::is_portable_name;
use crate::secrets::redact;
use crate::store::Store;

/// A branch on which no job has started for this long counts as deleted, and loses its marks.
const MAX_BRANCH_IDLE: SignedDuration = SignedDuration::from_hours(90 * 24);

/// What the path of a mark in a store says.
struct MarkPath<'a> {
    /// The origin's folder, as [`Origin::folder`] gives it.
    origin: &'a str,
    /// The branch's folder, from the store's root.
    folder: &'a str,
    id: &'a str,
}

impl<'a> MarkPath<'a> {
    fn parse(path: &'a str) -> Option<Self> {
        let (folder, file_name) = path.rsplit_once('/')?;
        let origin = folder.rsplit_once('/')?.0.strip_suffix(layout::MARKS)?;
        let id = mark::id_in(file_name)?;
        path.split('/').all(is_portable_name).then_some(Self { origin, folder, id })
    }
}

/// Whether a path in a store is that of a mark.
pub(crate) fn is_mark(path: &str) -> bool {
    MarkPath::parse(path).is_some()
}

impl StoreClient {
    /// Puts the mark of a job's start in the store's `folder`.
    pub fn push_mark(&self, folder: &str, id: &str, mark: &Mark) -> Result<()> {
        let scratch = tempfile::tempdir()?;
        let file_name = mark.file_name(id);
        let file = scratch.path().join(&file_name);
        mark.write(&file)?;
        let path = format!("{folder}/{file_name}");
        self.call(self.deadline(), move |store| store.add(&[(path, file)]))
    }
}

/// The store's folder with the marks that a job needs. A later step may name a branch that is unknown now.
pub(crate) fn folder_for(job: &JobContext) -> Option<String> {
    if job.protected {
        return None;
    }
    let folder = job.branch.as_deref().map_or(layout::MARKS.to_owned(), mark::stored_folder);
    Some(job.origin().qualify(&folder))
}

/// Makes the history's copy of a folder of marks the same as the store's.
pub(crate) fn fetch(store: &mut dyn Store, history: &Path, folder: &str) -> Result<()> {
    let listed: BTreeSet<String> = store.list(folder)?.into_iter().filter(|path| is_mark(path)).collect();
    let copies: BTreeSet<PathBuf> = listed.iter().map(|path| history.join(path)).collect();
    // The mark of a job's end says all that the mark of its start does.
    let has_ended = |path: &str| mark::end_path(path).is_some_and(|end| listed.contains(&end));
    let missing: Vec<String> =
        listed.iter().filter(|path| !has_ended(path) && !history.join(path).exists()).cloned().collect();
    store.get(&missing, &mut |path, bytes| Ok(write_atomically(&history.join(path), bytes)?))?;
    for file in files_below(&history.join(folder))? {
        if !copies.contains(&file) {
            remove_file(&file)?;
        }
    }
    Ok(())
}

/// The marks that a history's own jobs have left since its last push.
pub(crate) struct OwnMarks {
    /// Each one's path in the store, and its local file.
    files: Vec<(String, PathBuf)>,
}

impl OwnMarks {
    /// With `fork`, the marks are filed under that pull request.
    pub(crate) fn find(history: &Path, fork: Option<u64>) -> Result<Self> {
        let mut files = Vec::new();
        for origin in Origin::all_in(history)? {
            let folder = origin.history(history).join(layout::OWN_MARKS);
            let destination = fork.map_or(origin, Origin::Fork).qualify(layout::MARKS);
            for file in files_below(&folder)? {
                let name = file.strip_prefix(&folder)?.to_string_lossy().replace('\\', "/");
                let path = format!("{destination}/{name}");
                if is_mark(&path) && Mark::read(&file).is_some() {
                    files.push((path, file));
                }
            }
        }
        Ok(Self { files })
    }

    /// Sends the `others` and the marks at once, which makes one push to a git store.
    ///
    /// A store that refuses only the marks still gets the others.
    pub(crate) fn send_with(
        self,
        others: Vec<(String, PathBuf)>,
        store: &mut dyn Store,
        history: &Path,
    ) -> Result<()> {
        if self.files.is_empty() {
            return add_any(store, &others);
        }
        let sent = self.to_send(store).and_then(|marks| add_any(store, &[others.clone(), marks].concat()));
        match sent {
            Ok(()) => self.keep_as_copies(history),
            Err(cause) => {
                if others.is_empty() || store.add(&others).is_err() {
                    return Err(cause);
                }
                note!("the store refused this job's marks: {}", redact(&format!("{cause:#}")));
            }
        }
        Ok(())
    }

    /// Lists those that the store lacks. A job may have no right to replace a file.
    fn to_send(&self, store: &mut dyn Store) -> Result<Vec<(String, PathBuf)>> {
        let folders: BTreeSet<&str> =
            self.files.iter().filter_map(|(path, _)| Some(MarkPath::parse(path)?.folder)).collect();
        let mut stored = BTreeSet::new();
        for folder in folders {
            stored.extend(store.list(folder)?);
        }
        Ok(self.files.iter().filter(|(path, _)| !stored.contains(path)).cloned().collect())
    }

    /// Moves them among the history's copies, so that no later push brings back what the clean-up removed.
    fn keep_as_copies(self, history: &Path) {
        for (path, file) in self.files {
            let move_file = || {
                write_atomically(&history.join(&path), &std::fs::read(&file)?)?;
                anyhow::Ok(remove_file(&file)?)
            };
            // The history may be a read-only artifact, and a mark that is sent twice does no harm.
            let _ = move_file();
        }
    }
}

fn add_any(store: &mut dyn Store, files: &[(String, PathBuf)]) -> Result<()> {
    if files.is_empty() { Ok(()) } else { store.add(files) }
}

/// The paths of the marks that make no difference to a job that has this model.
pub(crate) fn obsolete(store: &mut dyn Store, model: &Model) -> Result<Vec<String>> {
    let mut paths = store.list(layout::MARKS)?;
    paths.extend(store.list(layout::FORKS)?);
    paths.retain(|path| is_mark(path));
    let mut contents = BTreeMap::new();
    store.get(&paths, &mut |path, bytes| {
        contents.insert(path.to_owned(), Mark::parse(bytes));
        Ok(())
    })?;

    let mut by_branch: BTreeMap<(&str, &str), Vec<(&String, &str)>> = BTreeMap::new();
    for path in &paths {
        if let Some(MarkPath { origin, folder, id }) = MarkPath::parse(path) {
            by_branch.entry((origin, folder)).or_default().push((path, id));
        }
    }
    let mut removed = Vec::new();
    for ((origin, _), files) in by_branch {
        let mut marks = BranchMarks::new();
        for (path, id) in &files {
            mark::insert(&mut marks, id, contents.remove(*path).flatten());
        }
        let last_start = marks.keys().filter_map(|id| mark::start_time(id)).max().unwrap_or_default();
        let is_idle =
            model.newest_run().is_some_and(|newest| newest.duration_since(last_start) > MAX_BRANCH_IDLE);
        let branch = Branch::new(marks, |id| model.ingested.contains_id(&format!("{origin}{id}")));
        let obsolete = branch.obsolete();
        let unneeded = files.into_iter().filter(|(_, id)| is_idle || obsolete.contains(id));
        removed.extend(unneeded.map(|(path, _)| path.clone()));
    }
    Ok(removed)
}
