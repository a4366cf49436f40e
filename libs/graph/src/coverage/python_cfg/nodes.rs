//! Finds the parts of Python's statements in a syntax tree.

use tree_sitter::{Node, Point};

use crate::coverage::stored::LineSpan;
use crate::syntax::children;

/// Returns the number of the line that a point is on.
pub fn line_of(point: Point) -> u32 {
    point.row as u32 + 1
}

/// Returns the lines of a statement, up to its block if it has one.
pub fn own_lines(node: Node<'_>) -> LineSpan {
    let mut last_part = node;
    if let Some(block) = block_of(node) {
        let mut cursor = node.walk();
        let header = node.children(&mut cursor).take_while(|child| *child != block);
        last_part = header.filter(|child| !child.is_extra()).last().unwrap_or(node);
    }
    LineSpan { first: line_of(node.start_position()), last: line_of(last_part.end_position()) }
}

/// Returns a node's first child of this kind.
pub fn child_of_kind<'tree>(node: Node<'tree>, kind: &str) -> Option<Node<'tree>> {
    children(node).into_iter().find(|child| child.kind() == kind)
}

/// Returns the block of a compound statement or of a clause.
pub fn block_of(node: Node<'_>) -> Option<Node<'_>> {
    child_of_kind(node, "block")
}

/// Returns the `def` or `class` of a decorated definition, and any other node as it is.
pub fn without_decorators(node: Node<'_>) -> Node<'_> {
    node.child_by_field_name("definition").unwrap_or(node)
}

/// Returns a block's docstring, if it has one.
pub fn docstring_of(body: Node<'_>) -> Option<Node<'_>> {
    let first = *children(body).first()?;
    let is_docstring =
        first.kind() == "expression_statement" && first.named_child(0)?.kind().ends_with("string");
    is_docstring.then_some(first)
}
