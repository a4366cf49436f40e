//! Reads a change from a patch file. libgit2's own reader refuses renames of paths with spaces.

use std::path::Path;

use diffy::Line;
use diffy::patch_set::{FileOperation, FilePatch, ParseOptions, PatchSet};
use shortlist_core::{Change, FileChange, Status};

use super::diff::GitChange;
use crate::error::{Error, Result};
use crate::files::read_decoded;

/// git marks a patch's sides with `a/` and `b/`, or with the initials of commit, index and working tree.
const SIDE_PREFIXES: [&str; 5] = ["a/", "b/", "c/", "i/", "w/"];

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

/// Fails if any file may be missing, since a test that it breaks could then be skipped.
fn parse(patch: &str) -> std::result::Result<GitChange, String> {
    let is_git = lines_after(patch, "diff --git ").next().is_some();
    let options = if is_git { ParseOptions::gitdiff() } else { ParseOptions::unidiff() };
    let file_patches = PatchSet::parse(patch, options)
        .collect::<std::result::Result<Vec<_>, _>>()
        .map_err(|cause| cause.to_string())?;
    if let Some(file) = lines_after(patch, "Only in ").next() {
        return Err(format!("`Only in {file}` leaves a file out, which `diff -N` would not"));
    }
    let announced = lines_after(patch, "diff -").count();
    if file_patches.is_empty() || file_patches.len() < announced {
        return Err(format!("{} of {announced} files could be read", file_patches.len()));
    }
    let files: Vec<FileChange> = file_patches.iter().map(file_change).collect();
    let submodule = match file_patches.iter().position(moves_submodule) {
        Some(index) => Some(files[index].path.clone()),
        None => logged_submodule(patch).map(str::to_owned),
    };
    Ok(GitChange { change: Change::new(files), submodule, ..GitChange::default() })
}

/// The rest of each line that starts with `prefix`.
fn lines_after<'a>(patch: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    patch.lines().filter_map(move |line| line.strip_prefix(prefix))
}

/// `git diff --submodule=log` reports a submodule outside any file's patch.
fn logged_submodule(patch: &str) -> Option<&str> {
    lines_after(patch, "Submodule ").next()?.split(' ').next()
}

fn moves_submodule(patch: &FilePatch<'_, str>) -> bool {
    hunk_lines(patch).any(|line| match line {
        Line::Insert(text) | Line::Delete(text) => text.starts_with("Subproject commit "),
        Line::Context(_) => false,
    })
}

/// The lines of all of a file's hunks. A binary file has none.
fn hunk_lines<'a>(patch: &'a FilePatch<'_, str>) -> impl Iterator<Item = &'a Line<'a, str>> {
    let hunks = patch.patch().as_text().into_iter().flat_map(|text| text.hunks());
    hunks.flat_map(|hunk| hunk.lines())
}

fn file_change(patch: &FilePatch<'_, str>) -> FileChange {
    let (status, path, old_path) = match patch.operation() {
        FileOperation::Create(path) => (Status::Added, without_side(path), None),
        FileOperation::Delete(path) => (Status::Deleted, without_side(path), None),
        FileOperation::Copy { to, .. } => (Status::Added, &**to, None),
        FileOperation::Rename { from, to } => (Status::Renamed, &**to, Some(from.to_string())),
        FileOperation::Modify { original, modified } => {
            (Status::Modified, modified_path(original, modified), None)
        }
    };
    let mut file = FileChange { path: path.to_owned(), status, old_path, added: None, deleted: None };
    if !patch.patch().is_binary() {
        file.added = Some(hunk_lines(patch).filter(|line| matches!(line, Line::Insert(_))).count() as u32);
        file.deleted = Some(hunk_lines(patch).filter(|line| matches!(line, Line::Delete(_))).count() as u32);
    }
    file
}

/// Where the two paths start in different folders, those folders only mark the sides.
fn modified_path<'a>(original: &str, modified: &'a str) -> &'a str {
    match (original.split_once('/'), modified.split_once('/')) {
        (Some((old_side, _)), Some((new_side, path))) if old_side != new_side => path,
        _ => modified,
    }
}

fn without_side(path: &str) -> &str {
    SIDE_PREFIXES.iter().find_map(|side| path.strip_prefix(side)).unwrap_or(path)
}
