//! What the names of JavaScript's files and modules tell.

use shortlist_core::paths;

use crate::syntax::SCRIPT_EXTENSIONS;

/// The extensions of style sheets, and of GraphQL's documents, which import each other in the same way.
pub const STYLE_EXTENSIONS: [&str; 8] = ["css", "scss", "sass", "less", "styl", "pcss", "graphql", "gql"];

/// Whether a specifier starts at the importer's folder.
pub fn is_relative(specifier: &str) -> bool {
    matches!(specifier.split('/').next(), Some("." | ".."))
}

/// Whether a file is JavaScript, TypeScript or a component whose scripts are read.
pub fn is_script(path: &str) -> bool {
    let extension = paths::extension(path);
    SCRIPT_EXTENSIONS.contains(&extension) || matches!(extension, "vue" | "svelte")
}

/// Whether a script's name says that it holds tests. Its folder does not, since `features/` may hold sources.
pub fn is_named_as_test(path: &str) -> bool {
    is_script(path) && [".test.", ".spec."].iter().any(|mark| paths::file_name(path).contains(mark))
}

/// The scripts that a path may mean, where no resolver's rules apply. TypeScript writes `a.js` for `a.ts`.
pub fn spellings(path: &str) -> impl Iterator<Item = String> {
    let bare =
        [".js", ".jsx", ".mjs", ".cjs"].iter().find_map(|ending| path.strip_suffix(ending)).unwrap_or(path);
    let with = move |extension: &&str| {
        [format!("{bare}.{extension}"), paths::join(path, &format!("index.{extension}"))]
    };
    SCRIPT_EXTENSIONS.iter().flat_map(with).chain([path.to_owned()])
}
