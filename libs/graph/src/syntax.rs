//! Syntax trees, from tree-sitter.

use tree_sitter::{Language, Node, Parser, Tree};

/// A larger file is generated, and too slow to parse.
pub const MAX_SOURCE_BYTES: usize = 1 << 20;

pub struct Parsed<'a> {
    tree: Tree,
    source: &'a [u8],
}

impl<'a> Parsed<'a> {
    pub fn new(language: impl Into<Language>, source: &'a [u8]) -> Option<Self> {
        let mut parser = Parser::new();
        parser.set_language(&language.into()).ok().filter(|()| source.len() <= MAX_SOURCE_BYTES)?;
        Some(Self { tree: parser.parse(source, None)?, source })
    }

    pub fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    pub fn bytes(&self, node: Node<'_>) -> &'a [u8] {
        &self.source[node.byte_range()]
    }

    /// Empty where it is not UTF-8.
    pub fn text(&self, node: Node<'_>) -> &'a str {
        str::from_utf8(self.bytes(node)).unwrap_or_default()
    }
}

/// Shows `visit` each node in order, with the kinds of its ancestors, and those below it if `visit` says so.
pub fn walk<'t>(root: Node<'t>, mut visit: impl FnMut(Node<'t>, &[&'t str]) -> bool) {
    let (mut cursor, mut ancestors) = (root.walk(), Vec::new());
    loop {
        let node = cursor.node();
        if visit(node, &ancestors) && cursor.goto_first_child() {
            ancestors.push(node.kind());
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return;
            }
            ancestors.pop();
        }
    }
}

/// Its named children, without comments.
pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

/// Such as `a.b.c`.
pub fn is_dotted_name(text: &str) -> bool {
    let is_word = |word: &str| {
        word.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && word.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    text.len() < 300 && text.split('.').all(is_word)
}
