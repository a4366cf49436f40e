//! The `.d` files of compilers and linkers: rules in Make's syntax.

use std::path::Path;

use shortlist_core::paths;

use super::Checkout;
use crate::graph::{Graph, Node};

#[derive(Debug, PartialEq)]
pub struct Rule<T> {
    pub targets: Vec<T>,
    pub prerequisites: Vec<T>,
}

/// Leaves out the empty rules that keep Make going once a header is gone.
pub fn parse(text: &str) -> Result<Vec<Rule<String>>, String> {
    let joined = text.replace("\r\n", "\n").replace("\\\n", " ");
    let mut rules = Vec::new();
    for line in joined.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#')) {
        let rule = parse_line(line).ok_or_else(|| {
            let start: String = line.chars().take(60).collect();
            format!("`{start}` is no rule of a .d file, nor is this `bazel query --output=graph` or `cargo metadata`")
        })?;
        rules.extend(Some(rule).filter(|rule| !rule.prerequisites.is_empty()));
    }
    if rules.is_empty() {
        Err("names no dependency; the compiler may have been stopped".to_owned())
    } else {
        Ok(rules)
    }
}

fn parse_line(line: &str) -> Option<Rule<String>> {
    let (mut words, mut targets) = (vec![String::new()], None);
    let mut rest = line.chars().peekable();
    while let Some(c) = rest.next() {
        let word = words.last_mut()?;
        match c {
            // Any other backslash is Windows's separator.
            '\\' => word.push(rest.next_if(|next| " #:".contains(*next)).unwrap_or(c)),
            '$' => word.push(rest.next_if_eq(&'$').unwrap_or(c)),
            ':' if targets.is_none() && rest.peek().is_none_or(|next| next.is_whitespace()) => {
                targets = Some(std::mem::replace(&mut words, vec![String::new()]));
            }
            _ if c.is_whitespace() => words.push(String::new()),
            _ => word.push(c),
        }
    }
    let filled = |words: Vec<String>| words.into_iter().filter(|word| !word.is_empty()).collect();
    Some(Rule { targets: filled(targets?), prerequisites: filled(words) })
}

/// A `.d` file does not say where its compiler ran. That is taken to be the folder, from the file's own upward,
/// from which the most of its paths lead to files. What is not the repository's becomes a node of its own.
pub fn locate(
    graph: &mut Graph,
    rules: Vec<Rule<String>>,
    file: &Path,
    checkout: Checkout<'_>,
) -> Vec<Rule<Node>> {
    let file = paths::normalize(&file.to_string_lossy(), checkout.top);
    let above = paths::ancestors(&file).skip(1).filter(|_| !paths::is_absolute(&file));
    let folders: Vec<&str> = above.chain([checkout.folder, ""]).collect();
    let written = || rules.iter().flat_map(|rule| rule.targets.iter().chain(&rule.prerequisites));
    let leads_from = |folder: &&str| {
        let exists = |path: &&String| {
            graph.file(&paths::resolve(folder, path)).is_some()
                || checkout.top.join(folder).join(path).exists()
        };
        written().filter(|path| !paths::is_absolute(path)).take(20).filter(exists).count()
    };
    let folder = folders.into_iter().rev().max_by_key(leads_from).unwrap_or_default();
    let mut node = |written: &String| {
        let path = paths::normalize(written, checkout.top);
        let folder = if paths::is_absolute(written) { "" } else { folder };
        // A system header must not be taken for the repository's file of that name.
        let is_systems =
            ["/usr/include/", "/usr/lib/", "/usr/local/include/"].iter().any(|start| path.starts_with(start));
        let found = graph.locate(&path, &[folder]).filter(|_| !is_systems);
        found.unwrap_or_else(|| graph.node(&paths::resolve(folder, &path)))
    };
    let mut nodes = |words: &[String]| words.iter().map(&mut node).collect();
    rules
        .iter()
        .map(|rule| Rule { targets: nodes(&rule.targets), prerequisites: nodes(&rule.prerequisites) })
        .collect()
}
