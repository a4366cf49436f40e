//! How a JavaScript runner says that it loads modules.

use serde::Deserialize;

/// The settings by which one project of Jest or Vitest loads its tests. Its paths are absolute.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct ModuleSettings {
    /// The project's name, which with its folder tells it from the others.
    pub name: String,
    /// The project's folder.
    pub root: String,
    /// The files that the runner loads for every test: set-up files, the environment, transformers and the like.
    pub set_up_files: Vec<String>,
    /// The rules that rewrite the names of modules, of which the first that matches applies.
    pub aliases: Vec<ModuleAlias>,
    /// The folders in which a name is looked up as it is in `node_modules`. A relative one is tried at every level.
    pub search_folders: Vec<String>,
}

/// A rule of Jest's `moduleNameMapper` or of Vite's `alias`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct ModuleAlias {
    /// A regular expression for the part of the name that is replaced.
    pub pattern: String,
    /// Each text that may take its place, in which `${1}` stands for the first group.
    pub replacements: Vec<String>,
}
