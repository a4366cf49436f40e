//! The control flow of a Python file, with a hash in place of each statement.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tree_sitter::Node;

use super::labels::{Names, combined, label};
use crate::syntax::{Parsed, children};

/// Python's own limit of indentation.
const MAX_DEPTH: usize = 100;
const EXIT: usize = 0;

#[derive(Serialize, Deserialize)]
pub struct ControlFlowGraph {
    /// The module first, then its classes and functions.
    pub(super) scopes: Vec<Scope>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Scope {
    pub runs_on_import: bool,
    /// Its header's first line, its body's first, and its last.
    pub lines: (u32, u32, u32),
    pub entry: usize,
    pub statements: Vec<Statement>,
    names: Names,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Statement {
    pub label: u64,
    /// None for one that coverage may not see.
    pub lines: Option<(u32, u32)>,
    /// Statements with one label have these in the same order.
    pub next: Vec<usize>,
    /// The scope that it defines.
    pub inner: Option<usize>,
}

impl Scope {
    /// Even a statement that never runs can make a function a generator, or a name local.
    pub fn means_otherwise_than(&self, other: &Self) -> bool {
        let (own, theirs) = (&self.names, &other.names);
        let gained = theirs.bound.difference(&own.bound).filter(|name| own.used.contains(name));
        let lost = own.bound.difference(&theirs.bound).filter(|name| theirs.used.contains(name));
        own.modes != theirs.modes || !self.runs_on_import && gained.chain(lost).next().is_some()
    }
}

impl ControlFlowGraph {
    /// None for a text with a syntax error.
    pub fn new(source: &[u8]) -> Option<Self> {
        let parsed =
            Parsed::new(tree_sitter_python::LANGUAGE, source).filter(|parsed| !parsed.root().has_error())?;
        let mut builder =
            Builder { parsed: &parsed, scopes: Vec::new(), current: 0, depth: 0, has_failed: false };
        builder.scope(parsed.root(), parsed.root(), true);
        (!builder.has_failed).then_some(Self { scopes: builder.scopes })
    }

    /// The first of each statement at the top.
    pub fn lines_run_on_import(&self) -> impl Iterator<Item = u32> {
        self.scopes[0].statements.iter().filter_map(|statement| Some(statement.lines?.0))
    }
}

/// Where `continue` and `break` go.
type Loop = (usize, usize);

struct Builder<'a> {
    parsed: &'a Parsed<'a>,
    scopes: Vec<Scope>,
    current: usize,
    depth: usize,
    has_failed: bool,
}

fn line_of(point: tree_sitter::Point) -> u32 {
    point.row as u32 + 1
}

fn block_of(node: Node<'_>) -> Option<Node<'_>> {
    children(node).into_iter().find(|child| child.kind() == "block")
}

/// Up to its block, if it has one.
fn own_lines(node: Node<'_>) -> (u32, u32) {
    let end = match block_of(node) {
        Some(block) => node
            .children(&mut node.walk())
            .take_while(|child| *child != block)
            .filter(|child| !child.is_extra())
            .last(),
        None => Some(node),
    };
    (line_of(node.start_position()), line_of(end.unwrap_or(node).end_position()))
}

fn is_constant(node: Node<'_>) -> bool {
    matches!(
        node.kind(),
        "string" | "concatenated_string" | "ellipsis" | "integer" | "float" | "true" | "false" | "none"
    )
}

impl Builder<'_> {
    fn scope(&mut self, header: Node<'_>, body: Node<'_>, runs_on_import: bool) -> usize {
        let (start, end) = (line_of(header.start_position()), line_of(body.end_position()));
        let lines = (start, line_of(children(body).first().unwrap_or(&body).start_position()).min(end), end);
        let names = Names::of(self.parsed, header, body);
        self.scopes.push(Scope {
            runs_on_import,
            lines,
            entry: EXIT,
            statements: vec![Statement::default()],
            names,
        });
        let (own, outer) = (self.scopes.len() - 1, self.current);
        self.current = own;
        self.scopes[own].entry = self.block(Some(body), EXIT, (EXIT, EXIT));
        self.current = outer;
        own
    }

    fn add(&mut self, label: u64, lines: Option<(u32, u32)>, next: Vec<usize>) -> usize {
        let statements = &mut self.scopes[self.current].statements;
        statements.push(Statement { label, lines, next, inner: None });
        statements.len() - 1
    }

    /// The compiler may drop a test of a constant.
    fn add_header(&mut self, node: Node<'_>, next: Vec<usize>) -> usize {
        let condition = node.child_by_field_name("condition");
        let is_seen = condition
            .is_none_or(|condition| !is_constant(condition) && self.parsed.text(condition) != "__debug__");
        self.add(
            label(self.parsed, node),
            Some(own_lines(node)).filter(|_| is_seen && node.kind() != "case_clause"),
            next,
        )
    }

    /// Gives the statement at which it starts.
    fn block(&mut self, block: Option<Node<'_>>, after: usize, within: Loop) -> usize {
        let statements = block.map(children).unwrap_or_default();
        // The grammar lets an empty block, and some stray indentation, pass.
        let columns: BTreeSet<usize> = statements
            .chunk_by(|a, b| a.end_position().row == b.start_position().row)
            .map(|on_a_line| on_a_line[0].start_position().column)
            .collect();
        let is_module = block.is_some_and(|block| block.kind() == "module");
        self.has_failed |= self.depth > MAX_DEPTH || statements.is_empty() && !is_module || columns.len() > 1;
        if self.has_failed {
            return after;
        }
        self.depth += 1;
        let first = statements
            .into_iter()
            .rev()
            .fold(after, |after, statement| self.statement(statement, after, within));
        self.depth -= 1;
        first
    }

    fn clause(&mut self, statement: Node<'_>, kind: &str, after: usize, within: Loop) -> usize {
        let clause = children(statement).into_iter().find(|child| child.kind() == kind);
        clause.map_or(after, |clause| self.block(block_of(clause), after, within))
    }

    fn statement(&mut self, node: Node<'_>, after: usize, within: Loop) -> usize {
        match node.kind() {
            "if_statement" => {
                let otherwise = self.clause(node, "else_clause", after, within);
                let branches = [node]
                    .into_iter()
                    .chain(children(node).into_iter().filter(|child| child.kind() == "elif_clause"));
                self.branches(branches.collect(), otherwise, after, within)
            }
            "match_statement" => {
                let first =
                    self.branches(block_of(node).map(children).unwrap_or_default(), after, after, within);
                self.add_header(node, vec![first])
            }
            "for_statement" | "while_statement" => {
                let (header, otherwise) =
                    (self.add_header(node, Vec::new()), self.clause(node, "else_clause", after, within));
                let body = self.block(block_of(node), header, (header, after));
                self.scopes[self.current].statements[header].next = vec![body, otherwise];
                header
            }
            "with_statement" => {
                let end = self.add(combined("end of with", []), None, vec![after]);
                let body = self.block(block_of(node), end, within);
                self.add_header(node, vec![body, end])
            }
            "try_statement" => self.attempt(node, after, within),
            "decorated_definition" | "function_definition" | "class_definition" => {
                self.definition(node, after)
            }
            "return_statement" | "raise_statement" => self.add_header(node, Vec::new()),
            "continue_statement" => self.add_header(node, vec![within.0]),
            "break_statement" => self.add_header(node, vec![within.1]),
            kind => {
                let only = children(node).into_iter().next().filter(|_| kind == "expression_statement");
                let is_annotation = |only: Node<'_>| {
                    only.kind() == "assignment" && only.child_by_field_name("right").is_none()
                };
                let is_silent = matches!(kind, "pass_statement" | "global_statement" | "nonlocal_statement")
                    || only.is_some_and(|only| is_constant(only) || is_annotation(only));
                self.add(label(self.parsed, node), (!is_silent).then(|| own_lines(node)), vec![after])
            }
        }
    }

    fn branches(&mut self, branches: Vec<Node<'_>>, otherwise: usize, after: usize, within: Loop) -> usize {
        branches.into_iter().rev().fold(otherwise, |otherwise, branch| {
            let body = self.block(block_of(branch), after, within);
            self.add_header(branch, vec![body, otherwise])
        })
    }

    /// Any statement of the body may lead to a handler, so the `try` itself leads to each.
    fn attempt(&mut self, node: Node<'_>, after: usize, within: Loop) -> usize {
        let end = self.add(combined("end of finally", []), None, vec![after]);
        let finally = self.clause(node, "finally_clause", end, within);
        let finally = self.add(combined("finally", []), None, vec![finally]);
        let otherwise = self.clause(node, "else_clause", finally, within);
        let end_of_body = self.add(combined("end of try", []), None, vec![otherwise]);
        let mut next = vec![self.block(block_of(node), end_of_body, within), finally];
        let handlers: Vec<Node<'_>> =
            children(node).into_iter().filter(|child| child.kind().starts_with("except")).collect();
        for handler in &handlers {
            let end = self.add(combined("end of except", []), None, vec![finally]);
            next.push(self.block(block_of(*handler), end, within));
        }
        self.add(combined("try", handlers.iter().map(|handler| label(self.parsed, *handler))), None, next)
    }

    /// Its docstring is a part of its header, since code can read that without a call.
    fn definition(&mut self, node: Node<'_>, after: usize) -> usize {
        let definition = node.child_by_field_name("definition").unwrap_or(node);
        let Some(body) = block_of(definition) else { return self.add_header(node, vec![after]) };
        let docstring = children(body)
            .into_iter()
            .next()
            .filter(|first| first.named_child(0).is_some_and(|only| only.kind().ends_with("string")));
        let docstring = docstring.filter(|first| first.kind() == "expression_statement");
        let label =
            combined("definition", [node].into_iter().chain(docstring).map(|part| label(self.parsed, part)));
        let runs_on_import =
            definition.kind() == "class_definition" && self.scopes[self.current].runs_on_import;
        let inner = self.scope(node, body, runs_on_import);
        let statement =
            self.add(label, Some((line_of(node.start_position()), own_lines(definition).1)), vec![after]);
        self.scopes[self.current].statements[statement].inner = Some(inner);
        statement
    }
}
