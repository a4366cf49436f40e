//! A change from a patch file. libgit2's own reader refuses renames of paths with spaces.

use std::path::Path;

use diffy::Line;
use diffy::patch_set::{FileOperation, FilePatch, ParseOptions, PatchSet};
use shortlist_core::{Change, FileChange, Status};

use super::GitChange;
use crate::error::{Error, Result};
use crate::files::read_decoded;

/// Reads the output of `git diff`, `git format-patch` or `diff -u`.
pub fn read_patch(path: &Path) -> Result<GitChange> {
    // Only the paths need to be UTF-8.
    let patch = String::from_utf8_lossy(&read_decoded(path)?).replace("\r\n", "\n");
    if patch.trim().is_empty() {
        return Ok(GitChange::default());
    }
    parse(&patch).map_err(|cause| {
        let advice = "write it with `git diff --no-color`, or list the paths in --changed";
        Error::file(path, format!("not a whole patch ({cause}); {advice}"))
    })
}

fn parse(patch: &str) -> std::result::Result<GitChange, String> {
    let starting = |prefix: &'static str| patch.lines().filter_map(move |line| line.strip_prefix(prefix));
    let is_git = starting("diff --git ").next().is_some();
    let options = if is_git { ParseOptions::gitdiff() } else { ParseOptions::unidiff() };
    let patches = PatchSet::parse(patch, options)
        .collect::<std::result::Result<Vec<_>, _>>()
        .map_err(|cause| cause.to_string())?;
    if let Some(file) = starting("Only in ").next() {
        return Err(format!("`Only in {file}` leaves a file out, which `diff -N` would not"));
    }
    let announced = starting("diff -").count();
    if patches.is_empty() || patches.len() < announced {
        return Err(format!("{} of {announced} files could be read", patches.len()));
    }
    let files: Vec<FileChange> = patches.iter().map(file_change).collect();
    let moves_submodule =
        |patch: &FilePatch<'_, str>| edits(patch).any(|(_, line)| line.starts_with("Subproject commit "));
    let submodule = patches.iter().position(moves_submodule).map(|index| files[index].path.clone());
    // `git diff --submodule=log` reports one outside any file's patch.
    let submodule = submodule.or_else(|| starting("Submodule ").next()?.split(' ').next().map(str::to_owned));
    Ok(GitChange { change: Change::new(files), submodule, ..GitChange::default() })
}

/// Each line that is added (true) or deleted.
fn edits<'a>(patch: &'a FilePatch<'_, str>) -> impl Iterator<Item = (bool, &'a str)> {
    let hunks = patch.patch().as_text().into_iter().flat_map(|text| text.hunks());
    hunks.flat_map(|hunk| hunk.lines()).filter_map(|line| match line {
        Line::Insert(text) => Some((true, *text)),
        Line::Delete(text) => Some((false, *text)),
        Line::Context(_) => None,
    })
}

fn file_change(patch: &FilePatch<'_, str>) -> FileChange {
    let (status, path, old_path) = match patch.operation() {
        FileOperation::Create(path) => (Status::Added, without_side(path), None),
        FileOperation::Delete(path) => (Status::Deleted, without_side(path), None),
        FileOperation::Copy { to, .. } => (Status::Added, &**to, None),
        FileOperation::Rename { from, to } => (Status::Renamed, &**to, Some(from.to_string())),
        FileOperation::Modify { original, modified } => {
            let sides = original.split_once('/').zip(modified.split_once('/'));
            let below_sides = sides.filter(|(old, new)| old.0 != new.0).map(|(_, new)| new.1);
            (Status::Modified, below_sides.unwrap_or(modified), None)
        }
    };
    let count = |added: bool| {
        (!patch.patch().is_binary()).then(|| edits(patch).filter(|edit| edit.0 == added).count() as u32)
    };
    FileChange { path: path.to_owned(), status, old_path, added: count(true), deleted: count(false) }
}

/// git marks the sides with `a/` and `b/`, or with the initials of commit, index and working tree.
fn without_side(path: &str) -> &str {
    ["a/", "b/", "c/", "i/", "w/"].iter().find_map(|side| path.strip_prefix(side)).unwrap_or(path)
}
