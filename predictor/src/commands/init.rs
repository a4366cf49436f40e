//! `shortlist init`: a first configuration, and the way from there to selection.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use shortlist_console::note;
use shortlist_console::output::print;
use shortlist_core::paths;
use shortlist_datasets::files::write_atomically;
use shortlist_project::Project;
use shortlist_project::config::FILE_NAME;
use shortlist_store::Address;

use crate::init::detect;
use crate::init::detect::DetectedProject;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "init")]
pub struct Args {
    /// Where CI keeps the history: `git`, a folder, or s3://BUCKET/PREFIX
    #[arg(long, value_name = "STORE", default_value = "git")]
    store: String,
    /// Print the configuration, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: &Args, project: &Project) -> Result<()> {
    let repo = project
        .repo
        .as_ref()
        .map_err(|cause| anyhow!("run this in your project's git repository: {cause}"))?;
    let (top, path) = (repo.root(), repo.root().join(FILE_NAME));
    let address = Address::parse(&args.store, top)?;
    ensure!(
        !args.store.contains("://") || !args.store.contains('@'),
        "{FILE_NAME} is committed, so give a URL with credentials as SHORTLIST_STORE instead"
    );
    let files = repo.tracked_files()?;
    let projects = detect::projects(top, &files);
    let suites = suite_names(&projects);
    let config = configuration(&args.store, &detect::shared_patterns(&files), &projects, &suites);
    if args.dry_run {
        return print(&config);
    }
    ensure!(
        path.symlink_metadata().is_err(),
        "{} is there already; --dry-run prints what a new one would hold",
        project.display(&path)
    );
    if let Address::Folder(folder) = address {
        std::fs::create_dir_all(&folder)
            .unwrap_or_else(|cause| note!("make the store's folder, {}: {cause}", folder.display()));
    }
    ignore_data_folder(&top.join(".gitignore"))?;
    write_atomically(&path, config.as_bytes())?;
    print(&format!(
        "Wrote {}, and put .shortlist/ in .gitignore. Read its run_all, and commit both.\n\n{}",
        project.display(&path),
        rollout(&projects, &suites)
    ))
}

/// None where one project at the top is the default suite.
fn suite_names(projects: &[DetectedProject]) -> Option<Vec<String>> {
    if projects.len() <= 1 && projects.iter().all(|found| found.root.is_empty()) {
        return None;
    }
    let short = |found: &DetectedProject| {
        Some(paths::file_name(&found.root))
            .filter(|name| !name.is_empty())
            .unwrap_or(found.ecosystem.name)
            .to_owned()
    };
    let name = |found: &DetectedProject| match projects
        .iter()
        .filter(|other| short(other) == short(found))
        .count()
    {
        1 => short(found),
        _ => format!("{}-{}", found.root, found.ecosystem.name).trim_start_matches('-').to_owned(),
    };
    Some(
        projects
            .iter()
            .map(|found| name(found).replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-"))
            .collect(),
    )
}

fn configuration(
    store: &str,
    shared: &[&str],
    projects: &[DetectedProject],
    suites: &Option<Vec<String>>,
) -> String {
    let quoted = |text: &str| toml::Value::from(text).to_string();
    let list = |patterns: &[&str]| {
        let lines: String = patterns.iter().map(|pattern| format!("\n    {},", quoted(pattern))).collect();
        format!("run_all = [{lines}{}]\n", if lines.is_empty() { "" } else { "\n" })
    };
    let mut text = format!(
        "# The share of new failures to catch.\nrecall = 0.95\n\n# Where CI keeps the history and the model. `git` needs a remote named origin.\nstore = {}\n\n\
         # A change to one of these runs every test. Add whatever else can break anything, such as schemas.\n",
        quoted(store)
    );
    match suites {
        None => {
            text += &list(&[shared, projects.first().map_or(&[], |found| &found.run_all)].concat());
            text.extend(projects.iter().map(|found| format!("\n{}\n", found.ecosystem.settings)));
        }
        Some(names) => {
            text += &list(shared);
            for (name, found) in names.iter().zip(projects) {
                let root = if found.root.is_empty() { "." } else { &found.root };
                text += &format!(
                    "\n[suite.{name}]\nroot = {}\n{}\n{}",
                    quoted(root),
                    found.ecosystem.settings,
                    list(&found.run_all)
                );
            }
        }
    }
    text
}

fn ignore_data_folder(path: &Path) -> Result<()> {
    let add = || {
        let mut file = std::fs::OpenOptions::new().append(true).create(true).open(path)?;
        let rules = String::from_utf8_lossy(&std::fs::read(path)?).into_owned();
        let ending = if rules.contains("\r\n") { "\r\n" } else { "\n" };
        let start = if rules.is_empty() || rules.ends_with('\n') { "" } else { ending };
        let has_rule = rules.lines().any(|rule| rule.trim().trim_matches('/') == ".shortlist");
        if has_rule { Ok(()) } else { write!(file, "{start}.shortlist/{ending}") }
    };
    add().with_context(|| path.display().to_string())
}

fn rollout(projects: &[DetectedProject], suites: &Option<Vec<String>>) -> String {
    let commands = |option: &str| -> String {
        let line = |(place, found): (usize, &DetectedProject)| {
            let suite = suites.as_ref().map(|names| format!(" --suite {}", names[place])).unwrap_or_default();
            let command = if found.ecosystem.command.is_empty() {
                String::new()
            } else {
                format!(" -- {}", found.ecosystem.command)
            };
            format!("     shortlist run{option}{suite}{command}\n")
        };
        if projects.is_empty() {
            format!("     shortlist run{option} -- YOUR TEST COMMAND\n")
        } else {
            projects.iter().enumerate().map(line).collect()
        }
    };
    let unknown = if projects.is_empty() {
        "No runner that Shortlist knows was found; any other takes [commands] in the configuration.\n\n"
    } else {
        ""
    };
    format!(
        "{unknown}1. Record. In CI, run everything as before, and keep the results:\n{}   \
         Old reports give a head start:\n     shortlist backfill FOLDER && shortlist push\n   \
         Train each night:\n     shortlist pull --all && shortlist-trainer train && shortlist push --model\n\n\
         2. Observe. Still run everything, and see what selection would have skipped and missed:\n{}\n\
         3. Select, once `train` says that the recall is calibrated and you like what you observed.\n   \
         `shortlist-trainer report` shows what each recall would save and miss.\n{}",
        commands(" --all"),
        commands(" --observe"),
        commands(""),
    )
}
