//! Reads what a script, a component or a style sheet names, from its text alone.

use serde::{Deserialize, Serialize};
use tree_sitter_typescript::{LANGUAGE_TSX, LANGUAGE_TYPESCRIPT};

use super::names::{is_relative, is_script};
use crate::syntax::{Parsed, walk};

/// The methods of `jest` and `vi` whose first argument names a module.
const MOCK_METHODS: [&str; 8] = [
    "mock",
    "doMock",
    "requireActual",
    "requireMock",
    "importActual",
    "importMock",
    "createMockFromModule",
    "unstable_mockModule",
];
/// A line of a style sheet or of GraphQL that has one of these words loads the files that it quotes.
const STYLE_KEYWORDS: [&str; 6] = ["@import", "@use", "@forward", "@value", "composes", "#import"];
/// A longer string is taken for data, and not for a path.
const MAX_PATH_BYTES: usize = 300;

/// One way in which a file names others.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Reference {
    /// It loads the module with this specifier.
    Module(String),
    /// It may load any file that matches this glob.
    Glob(String),
    /// It loads a module whose name is only known at run time.
    Computed,
    /// It has this string, which is no import but may be a path.
    Mention(String),
    /// It loads the style sheet with this name.
    Style(String),
}

/// The grammar that a script is parsed with.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// TypeScript, in which `<T>x` is a cast.
    TypeScript,
    /// JavaScript or TypeScript with JSX.
    Tsx,
}

/// Which strings are kept as mentions.
#[derive(Clone, Copy, PartialEq)]
pub enum Mentions {
    /// Those that start with `./` or `../` are.
    Relative,
    /// All that have a slash or a dot are, since a runner's configuration names files in many ways.
    AnyPath,
}

/// A leaf of the syntax tree, or a whole string.
#[derive(Clone, Copy)]
struct Token<'a> {
    /// Its text, which for a string lacks the quotes.
    text: &'a str,
    is_string: bool,
    /// Whether it is by itself the function of a call.
    is_called: bool,
}

/// Reads a script. It gives `None` for one that is too large to parse.
pub fn read_script(source: &[u8], dialect: Dialect, mentions: Mentions) -> Option<Vec<Reference>> {
    let language = if dialect == Dialect::Tsx { LANGUAGE_TSX } else { LANGUAGE_TYPESCRIPT };
    let parsed = Parsed::new(language, source)?;
    // The tokens are read, and not the tree, so that code which the grammar rejects still counts.
    let mut tokens = Vec::new();
    walk(parsed.root(), |node, ancestors| {
        let text = parsed.text(node);
        if node.is_named() && matches!(node.kind(), "string" | "template_string") {
            let text = text.get(1..text.len().saturating_sub(1)).unwrap_or_default();
            tokens.push(Token { text, is_string: true, is_called: false });
            return text.contains("require(") || text.contains("import(");
        }
        if node.child_count() == 0 && !node.is_extra() {
            let is_called = ancestors.last() == Some(&"call_expression");
            tokens.push(Token { text, is_string: false, is_called });
        }
        true
    });
    let mut references = Vec::new();
    let mut is_in_glob = false;
    for (place, token) in tokens.iter().enumerate() {
        let before = [4, 3, 2, 1].map(|back| word_at(&tokens, place.checked_sub(back)));
        if token.is_string {
            let goes_on = word_at(&tokens, Some(place + 1)) == "+";
            if !is_in_glob {
                references.extend(string_reference(token.text, before, goes_on, mentions));
            } else if !token.text.starts_with('!') && token.text.contains(['/', '*']) {
                references.push(Reference::Glob(token.text.to_owned()));
            }
        } else if token.text == ")" {
            is_in_glob = false;
        } else if matches!(token.text, "glob" | "globEager") && matches!(before, [.., "meta", "."]) {
            is_in_glob = true;
        } else if matches!(before, [.., "require" | "import", "("]) && tokens[place - 2].is_called {
            // The argument of `require(require.resolve("a"))` is read by itself.
            if token.text != "require" {
                references.push(Reference::Computed);
            }
        }
    }
    Some(references)
}

/// The text of a token that exists and is no string, or else an empty text.
fn word_at<'a>(tokens: &[Token<'a>], place: Option<usize>) -> &'a str {
    match place.and_then(|place| tokens.get(place)) {
        Some(token) if !token.is_string => token.text,
        _ => "",
    }
}

/// What a string names, by the four tokens before it. With `goes_on`, more is added to it at run time.
fn string_reference(text: &str, before: [&str; 4], goes_on: bool, mentions: Mentions) -> Option<Reference> {
    let is_loaded = match before {
        [.., "from" | "import"] | ["require" | "meta", ".", "resolve", "("] => true,
        ["jest" | "vi" | "module" | ")", ".", method, "("] => {
            MOCK_METHODS.contains(&method) || method == "require"
        }
        ["require", ".", "context", "("] => {
            return Some(Reference::Glob(format!("{}/**", text.trim_end_matches('/'))));
        }
        [_, separator, "require" | "import", "("] => separator != ".",
        _ => false,
    };
    if is_loaded {
        let is_whole = !goes_on && !text.contains("${");
        return Some(if is_whole { Reference::Module(text.to_owned()) } else { built_name(text, goes_on) });
    }
    if text.len() > MAX_PATH_BYTES || text.contains('\n') {
        return None;
    }
    if matches!(before, [.., "__dirname" | "dirname", ","]) {
        return Some(Reference::Mention(format!("./{text}")));
    }
    let may_be_path = is_relative(text) || mentions == Mentions::AnyPath && text.contains(['/', '.']);
    may_be_path.then(|| Reference::Mention(text.to_owned()))
}

/// The modules that a template or a sum of strings can name.
fn built_name(text: &str, goes_on: bool) -> Reference {
    let start = text.split("${").next().unwrap_or_default();
    let Some((folder, name_start)) = start.rsplit_once('/') else { return Reference::Computed };
    let end = if goes_on { "" } else { text.rsplit('}').next().unwrap_or_default() };
    // TypeScript writes `a.js` for `a.ts`, so only the extension of data is certain.
    let ending = match end.rsplit_once('.') {
        Some((_, extension)) if !is_script(end) && !extension.contains('?') => format!(".{extension}"),
        _ => String::new(),
    };
    let name_start = globset::escape(name_start);
    Reference::Glob(format!("{folder}/{{{name_start}*{ending},{name_start}*/**/*{ending}}}"))
}

/// Reads a Vue or Svelte file: its scripts, its styles, and the files that its blocks name with `src`.
pub fn read_component(source: &[u8]) -> Option<Vec<Reference>> {
    let text = String::from_utf8_lossy(source);
    let mut references = read_styles(source);
    for block in ["<script", "<style", "<template"] {
        for rest in text.split(block).skip(1) {
            let Some((attributes, content)) = rest.split_once('>') else { continue };
            if let Some(file) = attributes.split_once("src=").and_then(|(_, value)| quoted(value).next()) {
                references.push(Reference::Module(file.to_owned()));
            }
            if block == "<script" {
                let script = content.split("</script").next().unwrap_or_default();
                references.extend(read_script(script.as_bytes(), Dialect::TypeScript, Mentions::Relative)?);
            }
        }
    }
    Some(references)
}

/// Reads the style sheets that a style sheet loads, or the documents that one in GraphQL does.
pub fn read_styles(source: &[u8]) -> Vec<Reference> {
    let text = String::from_utf8_lossy(source);
    let lines = text.lines().filter(|line| STYLE_KEYWORDS.iter().any(|keyword| line.contains(keyword)));
    lines.flat_map(quoted).map(|name| Reference::Style(name.to_owned())).collect()
}

/// Reads the strings of a JSON text that may be paths.
pub fn read_json_mentions(json: &str) -> Vec<Reference> {
    quoted(json)
        .filter(|text| text.contains(['/', '.']))
        .map(|text| Reference::Mention(text.to_owned()))
        .collect()
}

/// The parts of a text that are in quotes.
fn quoted(text: &str) -> impl Iterator<Item = &str> {
    text.split(['"', '\'']).skip(1).step_by(2)
}
