//! Collects the names that a Python function binds, uses and declares.
//!
//! Traces store the result, so how a name is hashed cannot change. See `coverage/stored.rs`.
//! Release 0.4.0 counted attributes and keywords as used names too, which can only select more tests.

use rustc_hash::FxHashSet;
use tree_sitter::Node;

use super::labels::{combined, label};
use crate::coverage::stored::{Names, YIELDS};
use crate::syntax::{Parsed, walk};

/// Returns the names of a function. A module or a class has no parameters, and gets no names.
pub fn collect(parsed: &Parsed<'_>, definition: Node<'_>, body: Node<'_>) -> Names {
    let mut names = Names::default();
    let Some(parameters) = definition.child_by_field_name("parameters") else { return names };
    let mut targets = vec![parameters];
    let mut not_variables = FxHashSet::default();
    walk(body, |node, ancestors| {
        not_variables.extend(attribute_or_keyword_in(node).map(|name| name.id()));
        if node.kind() == "identifier" && !not_variables.remove(&node.id()) {
            names.used.insert(hash_name(parsed, node));
        }
        // What an inner scope binds or yields does not concern this function.
        if ancestors.iter().any(|kind| matches!(*kind, "function_definition" | "class_definition" | "lambda"))
        {
            return true;
        }
        match node.kind() {
            "yield" => {
                names.declarations.insert(YIELDS);
            }
            "global_statement" | "nonlocal_statement" => {
                names.declarations.insert(label(parsed, node));
            }
            _ => targets.extend(binding_target(node)),
        }
        true
    });
    for target in targets {
        add_bound_names(parsed, target, &mut names);
    }
    names
}

/// Returns the `b` of `a.b` or of `f(b=1)`, which stands for no variable.
fn attribute_or_keyword_in(node: Node<'_>) -> Option<Node<'_>> {
    match node.kind() {
        "attribute" => node.child_by_field_name("attribute"),
        "keyword_argument" => node.child_by_field_name("name"),
        _ => None,
    }
}

/// Returns the part of a node that holds the names that it binds, if it binds any.
fn binding_target(node: Node<'_>) -> Option<Node<'_>> {
    match node.kind() {
        "assignment" | "augmented_assignment" | "for_statement" => node.child_by_field_name("left"),
        "named_expression" | "function_definition" | "class_definition" => node.child_by_field_name("name"),
        "as_pattern_target"
        | "case_pattern"
        | "delete_statement"
        | "import_statement"
        | "import_from_statement" => Some(node),
        _ => None,
    }
}

fn add_bound_names(parsed: &Parsed<'_>, target: Node<'_>, names: &mut Names) {
    walk(target, |node, ancestors| {
        // A parameter's annotation and default come after its name, and bind nothing.
        let is_in_parameter = ancestors.last().is_some_and(|kind| kind.ends_with("_parameter"));
        if is_in_parameter && node.prev_sibling().is_some() {
            return false;
        }
        if node.kind() == "identifier" {
            names.bound.insert(hash_name(parsed, node));
        }
        // Assigning to `a.b` or `a[b]` binds neither name.
        !matches!(node.kind(), "attribute" | "subscript")
    });
}

fn hash_name(parsed: &Parsed<'_>, identifier: Node<'_>) -> u32 {
    combined(parsed.text(identifier), []) as u32
}
