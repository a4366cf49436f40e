//! Finds out whether a step such as a build has added files to a package, which may be tests.

use std::path::Path;
use std::time::SystemTime;

use walkdir::{DirEntry, WalkDir};

/// No runner looks for tests in these folders.
const OTHER_FOLDERS: [&str; 2] = ["node_modules", ".git"];

/// Whether a file has come or gone below `folder` since that time, or that cannot be ruled out.
pub fn have_come_since(time: SystemTime, folder: &Path) -> bool {
    let is_own_folder = |entry: &DirEntry| {
        entry.file_type().is_dir() && !OTHER_FOLDERS.iter().any(|name| entry.file_name() == *name)
    };
    WalkDir::new(folder).into_iter().filter_entry(is_own_folder).any(|entry| {
        let modified = entry.ok().and_then(|entry| entry.metadata().ok()?.modified().ok());
        modified.is_none_or(|modified| modified >= time)
    })
}
