//! Hashes of Python's statements and names that comments and formatting do not move.

use std::collections::BTreeSet;

use blake3::Hasher;
use serde::{Deserialize, Serialize};
use tree_sitter::Node;

use crate::syntax::{Parsed, walk};

fn finish(hasher: &Hasher) -> u64 {
    let [a, b, c, d, e, f, g, h, ..] = *hasher.finalize().as_bytes();
    u64::from_le_bytes([a, b, c, d, e, f, g, h])
}

pub fn combined(kind: &str, labels: impl IntoIterator<Item = u64>) -> u64 {
    let mut hasher = Hasher::new();
    hasher.update(kind.as_bytes());
    labels.into_iter().for_each(|label| _ = hasher.update(&label.to_le_bytes()));
    finish(&hasher)
}

/// Of a statement without its blocks and further clauses. The tree's shape stands for the brackets.
pub fn label(parsed: &Parsed<'_>, statement: Node<'_>) -> u64 {
    let mut hasher = Hasher::new();
    // How many of the ancestors at each depth are more than brackets.
    let mut levels = vec![0_u32];
    walk(statement, |node, ancestors| {
        let (kind, parent) = (node.kind(), ancestors.last().copied().unwrap_or_default());
        levels.truncate(ancestors.len() + 1);
        let level = levels[ancestors.len()];
        levels.push(level + u32::from(kind != "parenthesized_expression"));
        let is_clause = !ancestors.is_empty() && matches!(kind, "block" | "elif_clause" | "else_clause");
        let is_layout = matches!(kind, "(" | ")" | "string_end")
            || kind == "," && !matches!(parent, "subscript" | "tuple_pattern");
        if node.is_extra() || is_clause || is_layout || kind == "parenthesized_expression" {
            return kind == "parenthesized_expression";
        }
        let is_whole = node.child_count() == 0 || matches!(kind, "string_content" | "interpolation");
        let text: Vec<u8> = match kind {
            "string_start" => parsed
                .bytes(node)
                .iter()
                .filter(|byte| byte.is_ascii_alphabetic())
                .map(u8::to_ascii_lowercase)
                .collect(),
            _ if is_whole => parsed.bytes(node).iter().copied().filter(|byte| *byte != b'\r').collect(),
            _ => Vec::new(),
        };
        let kind = if kind == "expression_list" { "tuple" } else { kind };
        hasher
            .update(&level.to_le_bytes())
            .update(kind.as_bytes())
            .update(&(text.len() as u64).to_le_bytes())
            .update(&text);
        !is_whole
    });
    finish(&hasher)
}

/// What the compiler takes from a whole function, whichever of its statements run.
#[derive(Default, Serialize, Deserialize)]
pub struct Names {
    /// Whether it yields, and its `global` and `nonlocal` statements.
    pub modes: BTreeSet<u64>,
    pub bound: BTreeSet<u32>,
    pub used: BTreeSet<u32>,
}

impl Names {
    pub fn of(parsed: &Parsed<'_>, header: Node<'_>, body: Node<'_>) -> Self {
        let mut names = Self::default();
        let definition = header.child_by_field_name("definition").unwrap_or(header);
        let Some(parameters) = definition.child_by_field_name("parameters") else { return names };
        let name = |node: Node<'_>| combined(parsed.text(node), []) as u32;
        let mut targets = vec![parameters];
        walk(body, |node, ancestors| {
            names.used.extend((node.kind() == "identifier").then(|| name(node)));
            // What an inner function binds or yields is its own affair.
            if ancestors
                .iter()
                .any(|kind| matches!(*kind, "function_definition" | "class_definition" | "lambda"))
            {
                return true;
            }
            match node.kind() {
                "yield" => _ = names.modes.insert(0),
                "global_statement" | "nonlocal_statement" => _ = names.modes.insert(label(parsed, node)),
                "assignment" | "augmented_assignment" | "for_statement" => {
                    targets.extend(node.child_by_field_name("left"))
                }
                "named_expression" | "function_definition" | "class_definition" => {
                    targets.extend(node.child_by_field_name("name"))
                }
                "as_pattern_target"
                | "case_pattern"
                | "delete_statement"
                | "import_statement"
                | "import_from_statement" => targets.push(node),
                _ => {}
            }
            true
        });
        for target in targets {
            walk(target, |node, ancestors| {
                // A parameter's annotation and default come after its name.
                let is_after_name = ancestors.last().is_some_and(|kind| kind.ends_with("_parameter"))
                    && node.prev_sibling().is_some();
                names.bound.extend((node.kind() == "identifier" && !is_after_name).then(|| name(node)));
                !is_after_name && !matches!(node.kind(), "attribute" | "subscript")
            });
        }
        names
    }
}
