//! Builds the control-flow graph of a Python file from its syntax tree.
//!
//! Stored graphs are compared with fresh ones, so the nodes, edges and fixed words here cannot change.
//! See `coverage/stored.rs`.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::labels::{combined, label};
use super::names;
use super::nodes::{block_of, child_of_kind, docstring_of, line_of, own_lines, without_decorators};
use crate::coverage::stored::{
    ControlFlowGraph, EXIT, LineSpan, MODULE_SCOPE, Scope, ScopeLines, Statement, StoredExecution,
};
use crate::syntax::{Parsed, children};

/// Python's own limit on levels of indentation. It also bounds the builder's recursion.
const MAX_DEPTH: usize = 100;

/// Returns the control-flow graph of a file, or `None` if it has a syntax error.
pub fn build(parsed: &Parsed<'_>) -> Option<ControlFlowGraph> {
    let module = parsed.root();
    if module.has_error() {
        return None;
    }
    let mut builder = Builder { parsed, scopes: Vec::new(), current_scope: MODULE_SCOPE, depth: 0 };
    builder.scope(module, module, StoredExecution::OnImport)?;
    Some(ControlFlowGraph { scopes: builder.scopes })
}

/// The statements to which control goes from a piece of code.
#[derive(Clone, Copy)]
struct Exits {
    on_end: usize,
    on_continue: usize,
    on_break: usize,
}

impl Exits {
    const OF_SCOPE: Self = Self { on_end: EXIT, on_continue: EXIT, on_break: EXIT };

    fn ending_at(self, on_end: usize) -> Self {
        Self { on_end, ..self }
    }
}

/// Builds each block from its last statement to its first, so that a statement's successors exist before it.
///
/// A method that takes [`Exits`] adds a piece of code, and returns the index of the statement at which that
/// code starts. It returns `None` if the code is not valid Python.
struct Builder<'a> {
    parsed: &'a Parsed<'a>,
    scopes: Vec<Scope>,
    current_scope: usize,
    /// How many blocks enclose the current statement.
    depth: usize,
}

impl Builder<'_> {
    /// Adds a module, a class or a function, and returns the index of its scope.
    fn scope(&mut self, node: Node<'_>, body: Node<'_>, execution: StoredExecution) -> Option<usize> {
        let last = line_of(body.end_position());
        let first_statement = children(body).first().copied().unwrap_or(body);
        let lines = ScopeLines {
            header: line_of(node.start_position()),
            body: line_of(first_statement.start_position()).min(last),
            last,
        };
        let names = names::collect(self.parsed, without_decorators(node), body);
        let index = self.scopes.len();
        self.scopes.push(Scope {
            execution,
            lines,
            entry: EXIT,
            statements: vec![Statement::default()],
            names,
        });

        let outer_scope = std::mem::replace(&mut self.current_scope, index);
        self.scopes[index].entry = self.block(body, Exits::OF_SCOPE)?;
        self.current_scope = outer_scope;
        Some(index)
    }

    fn block(&mut self, block: Node<'_>, exits: Exits) -> Option<usize> {
        let statements = children(block);
        // The grammar accepts an empty block and some stray indentation, which Python does not.
        let lacks_statements = statements.is_empty() && block.kind() != "module";
        if self.depth > MAX_DEPTH || lacks_statements || !is_evenly_indented(&statements) {
            return None;
        }
        self.depth += 1;
        let mut start = exits.on_end;
        for statement in statements.into_iter().rev() {
            start = self.statement(statement, exits.ending_at(start))?;
        }
        self.depth -= 1;
        Some(start)
    }

    /// Adds the block of a compound statement or of a clause.
    fn body(&mut self, node: Node<'_>, exits: Exits) -> Option<usize> {
        self.block(block_of(node)?, exits)
    }

    /// Adds the block of a statement's `else` or `finally` clause, if it has that clause.
    fn optional_clause(&mut self, statement: Node<'_>, kind: &str, exits: Exits) -> Option<usize> {
        match child_of_kind(statement, kind) {
            Some(clause) => self.body(clause, exits),
            None => Some(exits.on_end),
        }
    }

    fn statement(&mut self, node: Node<'_>, exits: Exits) -> Option<usize> {
        match node.kind() {
            "if_statement" => self.if_statement(node, exits),
            "match_statement" => self.match_statement(node, exits),
            "for_statement" | "while_statement" => self.loop_statement(node, exits),
            "with_statement" => self.with_statement(node, exits),
            "try_statement" => self.try_statement(node, exits),
            "decorated_definition" | "function_definition" | "class_definition" => {
                self.definition(node, exits)
            }
            "return_statement" | "raise_statement" => Some(self.add_node(node, Vec::new())),
            "continue_statement" => Some(self.add_node(node, vec![exits.on_continue])),
            "break_statement" => Some(self.add_node(node, vec![exits.on_break])),
            _ => Some(self.add_node(node, vec![exits.on_end])),
        }
    }

    fn if_statement(&mut self, node: Node<'_>, exits: Exits) -> Option<usize> {
        let otherwise = self.optional_clause(node, "else_clause", exits)?;
        let mut branches = vec![node];
        branches.extend(children(node).into_iter().filter(|child| child.kind() == "elif_clause"));
        self.branches(&branches, otherwise, exits)
    }

    fn match_statement(&mut self, node: Node<'_>, exits: Exits) -> Option<usize> {
        let cases = block_of(node).map(children).unwrap_or_default();
        let first_case = self.branches(&cases, exits.on_end, exits)?;
        Some(self.add_node(node, vec![first_case]))
    }

    /// Adds branches that are tried in turn. Control goes to `otherwise` if none is taken.
    fn branches(&mut self, branches: &[Node<'_>], otherwise: usize, exits: Exits) -> Option<usize> {
        let mut start = otherwise;
        for &branch in branches.iter().rev() {
            let body = self.body(branch, exits)?;
            start = self.add_node(branch, vec![body, start]);
        }
        Some(start)
    }

    fn loop_statement(&mut self, node: Node<'_>, exits: Exits) -> Option<usize> {
        // The body leads back to the header, so the header is added first and gets its successors later.
        let header = self.add_node(node, Vec::new());
        let otherwise = self.optional_clause(node, "else_clause", exits)?;
        let body = self.body(node, Exits { on_end: header, on_continue: header, on_break: exits.on_end })?;
        self.scopes[self.current_scope].statements[header].successors = vec![body, otherwise];
        Some(header)
    }

    fn with_statement(&mut self, node: Node<'_>, exits: Exits) -> Option<usize> {
        let end = self.add_boundary("end of with", exits.on_end);
        let body = self.body(node, exits.ending_at(end))?;
        Some(self.add_node(node, vec![body, end]))
    }

    /// Any statement of the body may lead to a handler, so the `try` itself leads to each.
    fn try_statement(&mut self, node: Node<'_>, exits: Exits) -> Option<usize> {
        let end_of_finally = self.add_boundary("end of finally", exits.on_end);
        let finally_body = self.optional_clause(node, "finally_clause", exits.ending_at(end_of_finally))?;
        let finally = self.add_boundary("finally", finally_body);
        let otherwise = self.optional_clause(node, "else_clause", exits.ending_at(finally))?;
        let end_of_body = self.add_boundary("end of try", otherwise);
        let body = self.body(node, exits.ending_at(end_of_body))?;

        let mut successors = vec![body, finally];
        let mut handler_labels = Vec::new();
        for handler in children(node).into_iter().filter(|child| child.kind().starts_with("except")) {
            let end_of_handler = self.add_boundary("end of except", finally);
            successors.push(self.body(handler, exits.ending_at(end_of_handler))?);
            handler_labels.push(label(self.parsed, handler));
        }
        Some(self.add(Statement {
            label: combined("try", handler_labels),
            successors,
            ..Statement::default()
        }))
    }

    fn definition(&mut self, node: Node<'_>, exits: Exits) -> Option<usize> {
        let definition = without_decorators(node);
        let Some(body) = block_of(definition) else { return Some(self.add_node(node, vec![exits.on_end])) };
        let mut part_labels = vec![label(self.parsed, node)];
        // The docstring counts as part of the header, since code can read it without a call.
        if let Some(docstring) = docstring_of(body) {
            part_labels.push(label(self.parsed, docstring));
        }
        let execution = match definition.kind() {
            "class_definition" => self.scopes[self.current_scope].execution,
            _ => StoredExecution::OnCall,
        };
        let scope = self.scope(node, body, execution)?;
        Some(self.add(Statement {
            label: combined("definition", part_labels),
            lines: Some(LineSpan { first: line_of(node.start_position()), last: own_lines(definition).last }),
            successors: vec![exits.on_end],
            defines: Some(scope),
        }))
    }

    /// Adds a simple statement, or the header of a compound one.
    fn add_node(&mut self, node: Node<'_>, successors: Vec<usize>) -> usize {
        let lines = if self.may_go_unreported(node) { None } else { Some(own_lines(node)) };
        self.add(Statement { label: label(self.parsed, node), lines, successors, defines: None })
    }

    /// Adds a node for the start or the end of a block, so that moving a statement across it is a difference.
    fn add_boundary(&mut self, word: &str, successor: usize) -> usize {
        self.add(Statement { label: combined(word, []), successors: vec![successor], ..Statement::default() })
    }

    fn add(&mut self, statement: Statement) -> usize {
        let statements = &mut self.scopes[self.current_scope].statements;
        statements.push(statement);
        statements.len() - 1
    }

    /// Whether control can pass a statement without coverage reporting its line, as the compiler may drop it.
    fn may_go_unreported(&self, node: Node<'_>) -> bool {
        match node.kind() {
            "pass_statement" | "global_statement" | "nonlocal_statement" | "case_clause" => true,
            "expression_statement" => {
                children(node).first().is_some_and(|&first| is_constant(first) || is_bare_annotation(first))
            }
            "if_statement" | "elif_clause" | "while_statement" => {
                node.child_by_field_name("condition").is_some_and(|condition| {
                    is_constant(condition) || self.parsed.text(condition) == "__debug__"
                })
            }
            _ => false,
        }
    }
}

/// Whether all the statements that begin a line begin in one column.
fn is_evenly_indented(statements: &[Node<'_>]) -> bool {
    let lines = statements.chunk_by(|left, right| left.end_position().row == right.start_position().row);
    let columns: BTreeSet<usize> = lines.map(|line| line[0].start_position().column).collect();
    columns.len() <= 1
}

fn is_constant(node: Node<'_>) -> bool {
    matches!(
        node.kind(),
        "string" | "concatenated_string" | "ellipsis" | "integer" | "float" | "true" | "false" | "none"
    )
}

/// Whether a node is like `name: int`, with no value.
fn is_bare_annotation(node: Node<'_>) -> bool {
    node.kind() == "assignment" && node.child_by_field_name("right").is_none()
}
