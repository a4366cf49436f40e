//! Works out what a bare name means at a place in a Python file.

use rustc_hash::{FxHashMap, FxHashSet};
use tree_sitter::Node;

use super::imports::{bindings, is_import};
use crate::coverage::stored::outline::Import;
use crate::syntax::{Parsed, children, walk};

/// The names that are in force in a module, a class or a function.
#[derive(Clone)]
pub struct Scope<'a> {
    /// The path of the file.
    pub path: &'a str,
    /// The file's syntax tree.
    pub parsed: &'a Parsed<'a>,
    /// The variables of the enclosing functions.
    pub locals: FxHashSet<&'a str>,
    /// What the enclosing functions import, by its alias.
    pub local_imports: Vec<(&'a str, Import)>,
    /// What the module imports, by its alias.
    pub module_imports: &'a FxHashMap<&'a str, Import>,
    /// The module's [`string_constants`].
    pub constants: &'a FxHashMap<&'a str, &'a str>,
    /// The first parameter of the enclosing method.
    pub receiver: Option<&'a str>,
}

impl<'a> Scope<'a> {
    /// Returns the scope of a function that is defined in this one.
    pub fn of_function(&self, function: Node<'_>, body: Node<'_>) -> Self {
        let mut inner = self.clone();
        let mut bound = parameter_names(self.parsed, function);
        let mut globals = Vec::new();
        walk(body, |node, _| {
            if node.kind() == "global_statement" {
                globals.extend(children(node).into_iter().map(|name| self.parsed.text(name)));
            } else if is_import(node) {
                let imported = bindings(self.path, self.parsed, node);
                inner.local_imports.extend(imported.iter().map(|binding| (binding.alias, binding.import)));
            }
            bound.extend(bound_names(self.parsed, node));
            holds_statements(node)
        });
        if self.receiver.is_some_and(|receiver| bound.contains(&receiver)) {
            inner.receiver = None;
        }
        inner.locals.extend(bound);
        inner.locals.retain(|name| !globals.contains(name));
        inner
    }

    /// Returns the import that a bare name stands for, if it stands for one.
    pub fn import_of(&self, name: &str) -> Option<Import> {
        if let Some((_, import)) = self.local_imports.iter().find(|(alias, _)| *alias == name) {
            return Some(*import);
        }
        if self.locals.contains(name) { None } else { self.module_imports.get(name).copied() }
    }

    /// Returns the text that an expression stands for, if it is the bare name of one of the module's constants.
    pub fn constant(&self, expression: Node<'_>) -> Option<&'a str> {
        let name = self.parsed.text(expression);
        if self.locals.contains(name) { None } else { self.constants.get(name).copied() }
    }
}

/// Returns the text of each name that the module assigns a plain string to, and that nothing else in the file binds.
pub fn string_constants<'a>(parsed: &Parsed<'a>) -> FxHashMap<&'a str, &'a str> {
    let mut constants = FxHashMap::default();
    for statement in children(parsed.root()) {
        if let Some(assignment) = statement.named_child(0).filter(|child| child.kind() == "assignment")
            && let Some(name) = assignment.child_by_field_name("left")
            && let Some(value) = assignment.child_by_field_name("right")
            && let [_, content, _] = children(value)[..]
            && content.kind() == "string_content"
        {
            constants.insert(parsed.text(name), parsed.text(content));
        }
    }
    if constants.is_empty() {
        return constants;
    }
    let mut bound = FxHashSet::default();
    walk(parsed.root(), |node, _| {
        let mut names = bound_names(parsed, node);
        if is_import(node) {
            names.extend(bindings("", parsed, node).iter().map(|binding| binding.alias));
        }
        for name in names {
            if !bound.insert(name) {
                constants.remove(name);
            }
        }
        holds_statements(node) || node.kind().ends_with("_definition")
    });
    constants
}

/// Whether a node can have statements of the same scope inside it.
pub fn holds_statements(node: Node<'_>) -> bool {
    let kind = node.kind();
    matches!(kind, "module" | "block" | "with_item" | "as_pattern")
        || kind.ends_with("_statement")
        || kind.ends_with("_clause")
}

/// Returns the names of a function's parameters, in their order.
pub fn parameter_names<'a>(parsed: &Parsed<'a>, function: Node<'_>) -> Vec<&'a str> {
    let parameters = function.child_by_field_name("parameters").map(children).unwrap_or_default();
    let name_of = |parameter: Node<'_>| {
        let mut node = parameter;
        while node.kind() != "identifier" {
            node = node.named_child(0)?;
        }
        Some(parsed.text(node))
    };
    parameters.into_iter().filter_map(name_of).collect()
}

/// Returns the names that a node itself binds, other than by an import.
pub fn bound_names<'a>(parsed: &Parsed<'a>, node: Node<'_>) -> Vec<&'a str> {
    let target = match node.kind() {
        "assignment" | "augmented_assignment" | "for_statement" => node.child_by_field_name("left"),
        "named_expression" | "function_definition" | "class_definition" => node.child_by_field_name("name"),
        "decorated_definition" => {
            node.child_by_field_name("definition").and_then(|inner| inner.child_by_field_name("name"))
        }
        "type_alias_statement" => node.named_child(0),
        "as_pattern_target" | "delete_statement" => Some(node),
        _ => None,
    };
    let mut names = Vec::new();
    if let Some(target) = target {
        walk(target, |node, _| {
            if node.kind() == "identifier" {
                names.push(parsed.text(node));
            }
            !matches!(node.kind(), "attribute" | "subscript" | "type_parameter")
        });
    }
    names
}
