//! Labels: hashes of Python's statements that comments and formatting do not affect.
//!
//! Traces store the labels, so the bytes that are hashed here cannot change. See `coverage/stored.rs`.

use blake3::Hasher;
use tree_sitter::Node;

use crate::syntax::{Parsed, walk};

/// Returns the label of something that is made of a fixed word and the labels of its parts.
pub fn combined(word: &str, parts: impl IntoIterator<Item = u64>) -> u64 {
    let mut hasher = Hasher::new();
    hasher.update(word.as_bytes());
    for part in parts {
        hasher.update(&part.to_le_bytes());
    }
    finish(&hasher)
}

/// Returns the label of a statement, without its blocks and its `elif` and `else` clauses.
///
/// Each node is hashed with its depth, so the tree's shape stands for the parentheses, and needless ones
/// make no difference.
pub fn label(parsed: &Parsed<'_>, statement: Node<'_>) -> u64 {
    let mut hasher = Hasher::new();
    // For each depth in the tree, the depth that is left when parentheses are not counted.
    let mut depths = vec![0_u32];
    walk(statement, |node, ancestors| {
        depths.truncate(ancestors.len() + 1);
        let depth = depths[ancestors.len()];
        if node.kind() == "parenthesized_expression" {
            depths.push(depth);
            return true;
        }
        depths.push(depth + 1);
        if is_left_out(node, ancestors.last().copied()) {
            return false;
        }
        // A tuple is the same with and without its parentheses.
        let kind = if node.kind() == "expression_list" { "tuple" } else { node.kind() };
        let text = hashed_text(parsed, node);
        hasher.update(&depth.to_le_bytes());
        hasher.update(kind.as_bytes());
        hasher.update(&(text.len() as u64).to_le_bytes());
        hasher.update(&text);
        !is_token(node)
    });
    finish(&hasher)
}

/// Whether a node is a comment, mere punctuation, or a clause that has labels of its own.
fn is_left_out(node: Node<'_>, parent_kind: Option<&str>) -> bool {
    if node.is_extra() {
        return true;
    }
    match node.kind() {
        "block" | "elif_clause" | "else_clause" => parent_kind.is_some(),
        "(" | ")" | "string_end" => true,
        // Only the comma tells `a[0,]` from `a[0]`, and `(a,) = b` from `(a) = b`.
        "," => !matches!(parent_kind, Some("subscript" | "tuple_pattern")),
        _ => false,
    }
}

/// Whether a node is hashed by its text, and not by its children.
fn is_token(node: Node<'_>) -> bool {
    node.child_count() == 0 || matches!(node.kind(), "string_content" | "interpolation")
}

fn hashed_text(parsed: &Parsed<'_>, node: Node<'_>) -> Vec<u8> {
    let bytes = parsed.bytes(node).iter().copied();
    if node.kind() == "string_start" {
        // A prefix such as `b` or `f` matters, and the kind of quote does not.
        bytes.filter(u8::is_ascii_alphabetic).map(|letter| letter.to_ascii_lowercase()).collect()
    } else if is_token(node) {
        bytes.filter(|byte| *byte != b'\r').collect()
    } else {
        Vec::new()
    }
}

fn finish(hasher: &Hasher) -> u64 {
    let mut bytes = [0; size_of::<u64>()];
    bytes.copy_from_slice(&hasher.finalize().as_bytes()[..size_of::<u64>()]);
    u64::from_le_bytes(bytes)
}
