//! Tells TypeScript's types from code, and hashes what only compilers and runners read.

use tree_sitter::Node;

use crate::coverage::stored::names::is_listed;
use crate::syntax::{Parsed, walk};

/// The kinds of nodes that leave nothing in the compiled code.
const TYPE_KINDS: &str = "type_annotation type_arguments type_parameters type_predicate_annotation asserts_annotation \
    interface_declaration type_alias_declaration ambient_declaration function_signature method_signature \
    abstract_method_signature index_signature implements_clause override_modifier";
/// A comment with one of these in it changes how its file is compiled or run.
const PRAGMAS: [&str; 6] = ["@jest-", "@vitest-", "@jsx", "@vite-", "@flow", "@module-tag"];

/// Whether a node leaves nothing in the compiled code.
pub fn is_type(node: Node<'_>) -> bool {
    match node.kind() {
        "class_heritage" => node.named_children(&mut node.walk()).all(is_type),
        "public_field_definition" => has_token(node, "declare") || has_token(node, "abstract"),
        "import_statement" | "import_specifier" | "export_specifier" => has_token(node, "type"),
        "export_statement" => {
            has_token(node, "type") || node.child_by_field_name("declaration").is_some_and(is_type)
        }
        kind => is_listed(kind, TYPE_KINDS),
    }
}

/// Whether a keyword or a sign stands directly in a node.
pub fn has_token(node: Node<'_>, token: &str) -> bool {
    node.children(&mut node.walk()).any(|child| !child.is_named() && child.kind() == token)
}

/// Returns the expression inside any parentheses and assertions of its type.
pub fn unwrapped<'t>(mut node: Node<'t>, parsed: &Parsed<'_>) -> Node<'t> {
    loop {
        let mut cursor = node.walk();
        let mut inner =
            node.named_children(&mut cursor).filter(|child| !child.is_extra() && !is_type(*child));
        let is_wrapper = match node.kind() {
            "as_expression" | "satisfies_expression" | "non_null_expression" | "type_assertion" => true,
            // Parentheses end an optional chain.
            "parenthesized_expression" => {
                !node
                    .parent()
                    .is_some_and(|parent| matches!(parent.kind(), "member_expression" | "call_expression"))
                    || !parsed.text(node).contains("?.")
            }
            _ => false,
        };
        match inner.next() {
            Some(inner) if is_wrapper => node = inner,
            _ => return node,
        }
    }
}

/// Returns the first 64 bits of a hash.
pub fn short_hash(hasher: &blake3::Hasher) -> u64 {
    let hash = hasher.finalize();
    u64::from_le_bytes(std::array::from_fn(|index| hash.as_bytes()[index]))
}

/// Hashes all but the comments, and the bodies of the functions that declare what they return.
pub fn hash_of_interface(parsed: &Parsed<'_>) -> u64 {
    let mut hasher = blake3::Hasher::new();
    let mut hidden_body = None;
    walk(parsed.root(), |node, _| {
        if node.child_by_field_name("return_type").is_some() {
            hidden_body = node.child_by_field_name("body").or(hidden_body);
        }
        if node.is_extra() || Some(node) == hidden_body {
            return false;
        }
        if node.child_count() == 0 {
            hasher.update(parsed.bytes(node)).update(&[0]);
        }
        true
    });
    short_hash(&hasher)
}

/// Hashes the comments that tell a runner or a compiler what to do.
pub fn hash_of_pragmas(parsed: &Parsed<'_>) -> u64 {
    let mut hasher = blake3::Hasher::new();
    walk(parsed.root(), |node, _| {
        if node.is_extra() && PRAGMAS.iter().any(|pragma| parsed.text(node).contains(pragma)) {
            hasher.update(parsed.bytes(node));
        }
        true
    });
    short_hash(&hasher)
}
