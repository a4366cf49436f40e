//! The output of `bazel query --output=graph`.

use shortlist_core::paths;

use super::{Checkout, Targets};
use crate::graph::{Graph, Node};

pub fn add(
    graph: &mut Graph,
    dot: &str,
    checkout: Checkout<'_>,
    targets: &mut Targets,
) -> Result<(), String> {
    if !dot.trim_end().ends_with('}') {
        return Err("the graph is cut short".to_owned());
    }
    // Between the quotes lies one node, which may hold several labels.
    for line in dot.lines().map(str::trim).filter(|line| line.starts_with('"')) {
        let quoted: Vec<&str> = line.split('"').collect();
        let ["", dependents, " -> ", dependencies, ..] = quoted[..] else { continue };
        let dependencies = nodes(graph, dependencies, checkout)?;
        for (label, dependent) in nodes(graph, dependents, checkout)? {
            dependencies.iter().for_each(|(_, dependency)| graph.depend(dependent, *dependency, 1));
            let Some((package, name)) = own_label(label) else { continue };
            for build_file in
                ["BUILD", "BUILD.bazel"].map(|file| paths::join(&paths::join(checkout.folder, package), file))
            {
                graph.file(&build_file).into_iter().for_each(|file| graph.depend(dependent, file, 1));
            }
            // As it is listed, and as its reports name it.
            targets
                .named
                .extend([label.to_owned(), paths::join(package, name)].map(|name| (name, dependent)));
        }
    }
    Ok(())
}

fn own_label(label: &str) -> Option<(&str, &str)> {
    label.trim_start_matches('@').strip_prefix("//")?.split_once(':')
}

fn nodes<'a>(
    graph: &mut Graph,
    labels: &'a str,
    checkout: Checkout<'_>,
) -> Result<Vec<(&'a str, Node)>, String> {
    let node = |label: &'a str| {
        if label.starts_with("...") {
            return Err("Bazel has left labels out of a node; query with --nograph:factored".to_owned());
        }
        let file = own_label(label)
            .and_then(|(package, name)| graph.locate(&paths::join(package, name), &[checkout.folder, ""]));
        Ok((label, file.unwrap_or_else(|| graph.node(label))))
    };
    labels.split("\\n").map(node).collect()
}
