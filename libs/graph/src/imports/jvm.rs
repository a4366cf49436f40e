//! Java and Kotlin. A file needs no import for its own package, so every name in it counts, as in STARTS.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use shortlist_core::paths;

use super::{FileImports, SourceFile, Syntax};
use crate::graph::{Graph, Node};
use crate::syntax::{Parsed, children, is_dotted_name, walk};

/// Kotlin calls these without naming them.
const OPERATORS: &str = "plus minus times div rem rangeTo rangeUntil contains get set invoke compareTo unaryPlus unaryMinus not inc dec \
                         plusAssign minusAssign timesAssign divAssign remAssign iterator next hasNext getValue setValue \
                         provideDelegate component1 component2 component3 component4 component5";

/// Two names with one hash only add an edge.
fn hash(name: &str) -> u32 {
    FxBuildHasher.hash_one(name) as u32
}

/// Reads a Java or Kotlin file's package, its imports, and the names that it declares and mentions.
pub fn read(source: &[u8], syntax: Syntax) -> Option<FileImports> {
    let is_kotlin = syntax == Syntax::Kotlin;
    let language = if is_kotlin { tree_sitter_kotlin_ng::LANGUAGE } else { tree_sitter_java::LANGUAGE };
    let parsed = Parsed::new(language, source)?;
    let mut facts = FileImports::default();
    // The tokens are read, and not the tree, so that code which the grammar rejects still counts.
    let mut tokens = Vec::new();
    walk(parsed.root(), |node, _| {
        if node.child_count() == 0 && !node.kind().ends_with("comment") {
            tokens.push(parsed.text(node));
        }
        true
    });
    let is_type = |name: &&str| name.starts_with(char::is_uppercase);
    let is_joined = |a: &&str, b: &&str| *a == "." || *b == ".";
    let mut keyword = "";
    for chain in tokens.chunk_by(is_joined) {
        let words: Vec<&str> =
            chain.iter().map(|word| word.trim_matches('`')).filter(|word| *word != ".").collect();
        facts.mentions.extend(words.iter().filter(|word| is_kotlin || is_type(word)).map(|word| hash(word)));
        match (keyword, &words[..]) {
            ("package", _) if facts.package.is_empty() => facts.package = words.join("."),
            ("import" | "static", [_, _, ..]) => facts.imports.push(words.join(".")),
            // A string that names a class, for reflection.
            (_, [text]) if text.contains('.') && is_dotted_name(text) => {
                facts.imports.push((*text).to_owned())
            }
            (_, [first, rest @ ..])
                if !is_type(first) && (rest.iter().any(is_type) || is_kotlin && rest.len() > 1) =>
            {
                facts.imports.push(words.join("."));
            }
            _ => {}
        }
        keyword = chain[0];
    }
    if is_kotlin {
        facts.mentions.extend(OPERATORS.split(' ').map(hash));
    }
    for declaration in children(parsed.root()) {
        let variable = children(declaration).into_iter().find(|child| child.kind() == "variable_declaration");
        let name = declaration.child_by_field_name("name").or_else(|| variable?.named_child(0));
        let name = name.or_else(|| declaration.child_by_field_name("type"));
        facts.declares.extend(name.map(|name| hash(parsed.text(name).trim_matches('`'))));
    }
    Some(facts)
}

/// The files that declare each name of each package.
#[derive(Default)]
pub struct Classes(FxHashMap<String, FxHashMap<u32, Vec<Node>>>);

/// Makes each file depend on the files that declare what it imports or mentions.
pub fn link(graph: &mut Graph, units: &[SourceFile<'_>]) -> Classes {
    let mut classes = Classes::default();
    for SourceFile { node, path, facts, .. } in units {
        let package = classes.0.entry(facts.package.clone()).or_default();
        let stem = paths::stem(path);
        // Java knows Kotlin's top-level functions by the file's name.
        for name in facts.declares.iter().copied().chain([hash(stem), hash(&format!("{stem}Kt"))]) {
            let files = package.entry(name).or_default();
            if files.last() != Some(node) {
                files.push(*node);
            }
        }
    }
    for SourceFile { node, facts, .. } in units {
        let opened = facts.imports.iter().filter_map(|import| import.strip_suffix(".*"));
        let packages = opened.chain([facts.package.as_str()]).filter_map(|package| classes.0.get(package));
        let mentioned =
            packages.flat_map(|package| facts.mentions.iter().filter_map(|name| package.get(name))).flatten();
        for file in mentioned.copied().chain(facts.imports.iter().flat_map(|import| classes.files_of(import)))
        {
            graph.depend(*node, file, 1);
        }
    }
    classes
}

impl Classes {
    /// The files that declare a qualified name, which may go on to a member or a nested class.
    pub fn files_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Node> + 'a {
        let splits =
            name.match_indices('.').map(|(dot, _)| (&name[..dot], &name[dot + 1..])).chain([("", name)]);
        let declaring =
            |(package, rest): (&str, &str)| self.0.get(package)?.get(&hash(rest.split(['.', '$']).next()?));
        splits.filter_map(declaring).flatten().copied()
    }
}
