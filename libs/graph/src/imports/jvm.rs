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

/// Android's build generates these classes, which use none of the project's code.
const GENERATED_CONSTANTS: [&str; 2] = ["R", "BuildConfig"];
/// In Scala and Groovy, the name of a declaration follows one of these.
const DECLARING_WORDS: [&str; 5] = ["class", "object", "trait", "interface", "enum"];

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
    let mut earlier_keyword = "";
    for chain in tokens.chunk_by(is_joined) {
        let words: Vec<&str> =
            chain.iter().map(|word| word.trim_matches('`')).filter(|word| *word != ".").collect();
        facts.mentions.extend(words.iter().filter(|word| is_kotlin || is_type(word)).map(|word| hash(word)));
        match (keyword, &words[..]) {
            ("package", _) if facts.package.is_empty() => facts.package = words.join("."),
            ("import" | "static", [_, _, ..]) => {
                facts.imports.push(words.join("."));
                if keyword == "import" || earlier_keyword == "import" {
                    facts.required.push(words.join("."));
                }
            }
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
        earlier_keyword = keyword;
        keyword = chain[0];
    }
    if is_kotlin {
        facts.mentions.extend(OPERATORS.split(' ').map(hash));
        facts.declares.extend(chosen_class_name(&String::from_utf8_lossy(source)).map(hash));
    }
    for declaration in children(parsed.root()) {
        let variable = children(declaration).into_iter().find(|child| child.kind() == "variable_declaration");
        let name = declaration.child_by_field_name("name").or_else(|| variable?.named_child(0));
        let name = name.or_else(|| declaration.child_by_field_name("type"));
        facts.declares.extend(name.map(|name| hash(parsed.text(name).trim_matches('`'))));
    }
    Some(facts)
}

/// The name that `@file:JvmName` gives to the class of a Kotlin file's top-level functions.
fn chosen_class_name(text: &str) -> Option<&str> {
    let (_, annotations) = text.split_once("@file")?;
    annotations.split_once("JvmName")?.1.split('"').nth(1)
}

/// The name of the class of a Kotlin file's top-level functions, such as `VatKt` for `vat.kt`.
fn file_class_name(path: &str) -> String {
    let name =
        paths::file_name(path).trim_end_matches(".kt").replace(|letter: char| !letter.is_alphanumeric(), "_");
    let mut letters = name.chars();
    match letters.next() {
        Some(first) if !first.is_numeric() => format!("{}{}Kt", first.to_uppercase(), letters.as_str()),
        _ => format!("_{name}Kt"),
    }
}

/// Reads the package and the names that a file in another language of the JVM seems to declare.
pub fn read_declarations(source: &[u8]) -> FileImports {
    let text = String::from_utf8_lossy(source);
    let is_in_name = |letter: char| letter.is_alphanumeric() || "._".contains(letter);
    let words: Vec<&str> = text.split(|letter| !is_in_name(letter)).filter(|word| !word.is_empty()).collect();
    let declarations = words.windows(2).filter(|pair| DECLARING_WORDS.contains(&pair[0]));
    // Scala may spread a package's name over several lines.
    let packages = text.lines().filter_map(|line| line.strip_prefix("package ")?.split([' ', ';']).next());
    FileImports {
        package: Vec::from_iter(packages.filter(|name| *name != "object")).join("."),
        declares: declarations.map(|pair| hash(pair[1])).collect(),
        ..FileImports::default()
    }
}

/// The files that declare each name of each package.
#[derive(Default)]
pub struct Classes(FxHashMap<String, FxHashMap<u32, Vec<Node>>>);

/// Makes each file depend on the files that declare what it imports or mentions.
pub fn link(graph: &mut Graph, units: &[SourceFile<'_>]) -> Classes {
    let mut classes = Classes::default();
    for SourceFile { node, path, facts, .. } in units {
        let package = classes.0.entry(facts.package.clone()).or_default();
        for name in
            facts.declares.iter().copied().chain([hash(paths::stem(path)), hash(&file_class_name(path))])
        {
            let files = package.entry(name).or_default();
            if files.last() != Some(node) {
                files.push(*node);
            }
        }
    }
    for SourceFile { node, path, syntax, facts } in units {
        if *syntax == Syntax::OtherJvm {
            graph.add_gap(*node, format!("the imports of {path} are not read"));
        }
        if let Some(import) = facts.required.iter().find(|import| classes.lacks(import)) {
            graph.add_gap(*node, format!("{path} imports `{import}`, which cannot be found"));
        }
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
    /// Whether an import lies in or below one of the project's packages, and no file declares it.
    fn lacks(&self, import: &str) -> bool {
        let is_own = import.match_indices('.').any(|(dot, _)| self.0.contains_key(&import[..dot]));
        is_own
            && self.files_of(import).next().is_none()
            && !import.strip_suffix(".*").is_some_and(|package| self.0.contains_key(package))
            && !import.split('.').any(|word| GENERATED_CONSTANTS.contains(&word))
    }

    /// The files that declare a qualified name, which may go on to a member or a nested class.
    pub fn files_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Node> + 'a {
        let splits =
            name.match_indices('.').map(|(dot, _)| (&name[..dot], &name[dot + 1..])).chain([("", name)]);
        let declaring =
            |(package, rest): (&str, &str)| self.0.get(package)?.get(&hash(rest.split(['.', '$']).next()?));
        splits.filter_map(declaring).flatten().copied()
    }
}
