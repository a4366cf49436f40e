//! The repository's files, for finding where a reported test lives.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use shortlist_core::paths;

/// The languages whose source files are named after a class on the JVM.
const JVM_EXTENSIONS: [&str; 4] = ["java", "kt", "scala", "groovy"];

/// An index of a repository's files, which finds them by the partial paths that reports give.
#[derive(Default)]
pub struct SourceTree {
    root: PathBuf,
    /// The sorted paths of the files with each name.
    by_name: HashMap<String, Vec<String>>,
    /// Paths that cannot be worked out from pytest's dotted name, under that name.
    by_dotted_name: HashMap<String, String>,
}

impl SourceTree {
    /// Indexes `files`, which are relative to the repository's `root`.
    pub fn new(root: &Path, mut files: Vec<String>) -> Self {
        let mut tree = Self { root: root.to_owned(), ..Self::default() };
        files.sort();
        for file in files {
            let has_dot_in_module = file.strip_suffix(".py").is_some_and(|module| module.contains('.'));
            if paths::is_doctest_file(&file) || has_dot_in_module {
                // pytest may have run in any folder above the file.
                let starts = std::iter::once(0).chain(file.match_indices('/').map(|(slash, _)| slash + 1));
                for tail in starts.map(|start| &file[start..]) {
                    let dotted = tail.trim_end_matches(".py").replace('/', ".");
                    tree.by_dotted_name.insert(dotted, tail.to_owned());
                }
            }
            tree.by_name.entry(paths::file_name(&file).to_owned()).or_default().push(file);
        }
        tree
    }

    /// The file at this path, or else the only one whose path ends with it.
    pub fn find(&self, tail: &str) -> Option<&str> {
        let namesakes = self.by_name.get(paths::file_name(tail))?;
        if let Ok(exact) = namesakes.binary_search_by(|file| file.as_str().cmp(tail)) {
            return Some(&namesakes[exact]);
        }
        let mut matches = namesakes.iter().filter(|file| paths::ends_with(file, tail));
        match (matches.next(), matches.next()) {
            (Some(only), None) => Some(only),
            _ => None,
        }
    }

    /// The source files, in any module, that are named for a class on the JVM.
    pub fn files_of_class(&self, class: &str) -> Vec<&str> {
        let path = class.replace('.', "/");
        let in_language = |extension: &str| {
            let tail = format!("{path}.{extension}");
            let namesakes = self.by_name.get(paths::file_name(&tail)).into_iter().flatten();
            namesakes.map(String::as_str).filter(move |file| paths::ends_with(file, &tail))
        };
        JVM_EXTENSIONS.into_iter().flat_map(in_language).collect()
    }

    /// Git's spelling of a path that a report gives.
    pub(super) fn normalize(&self, path: &str) -> String {
        paths::normalize(path, &self.root)
    }

    /// The file's whole path if it can be found, or else the path as it is.
    pub(super) fn complete(&self, path: &str) -> String {
        self.find(path).unwrap_or(path).to_owned()
    }

    /// pytest joins a module's path and any classes with dots. Given those `parts`, this finds the module's
    /// file, and how many of the parts stand for it.
    pub(super) fn python_module(&self, parts: &[&str]) -> (String, usize) {
        let plain_path = |length: usize| format!("{}.py", parts[..length].join("/"));
        for length in (1..=parts.len()).rev() {
            let path = plain_path(length);
            if self.find(&path).is_some() {
                return (path, length);
            }
            if let Some(path) = self.by_dotted_name.get(&parts[..length].join(".")) {
                return (path.clone(), length);
            }
        }
        // The file is not in the tree, so only their capitals tell the classes.
        let classes = parts.iter().skip(1).rev().take_while(|part| part.starts_with(char::is_uppercase));
        let length = parts.len() - classes.count();
        (plain_path(length), length)
    }
}
