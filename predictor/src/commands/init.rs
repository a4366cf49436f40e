//! `shortlist init`: a first configuration, and the way from there to selection.

use anyhow::{Result, anyhow, ensure};
use shortlist_console::note;
use shortlist_console::output::print;
use shortlist_datasets::files::write_atomically;
use shortlist_datasets::layout::DATA_FOLDER;
use shortlist_project::Project;
use shortlist_project::config::FILE_NAME;
use shortlist_store::Address;

use crate::init::{configuration, detect, gitignore, rollout, suites};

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

/// Writes a configuration for the projects in the repository, and prints the next steps.
pub fn run(args: &Args, project: &Project) -> Result<()> {
    let repo = project
        .repo
        .as_ref()
        .map_err(|cause| anyhow!("run this in your project's git repository: {cause}"))?;
    let repo_root = repo.root();
    let address = Address::parse(&args.store, repo_root)?;
    let has_credentials = args.store.contains("://") && args.store.contains('@');
    ensure!(
        !has_credentials,
        "{FILE_NAME} is committed, so give a URL with credentials as SHORTLIST_STORE instead"
    );

    let files = repo.tracked_files()?;
    let suites = suites::from_projects(detect::projects(repo_root, &files));
    let config = configuration::text(&args.store, &detect::shared_run_all(&files), &suites);
    if args.dry_run {
        return print(&config);
    }

    let path = repo_root.join(FILE_NAME);
    ensure!(
        path.symlink_metadata().is_err(),
        "{} is there already; --dry-run prints what a new one would hold",
        project.display(&path)
    );
    if let Address::Folder(folder) = address
        && let Err(cause) = std::fs::create_dir_all(&folder)
    {
        note!("make the store's folder, {}: {cause}", folder.display());
    }
    gitignore::ignore_data_folder(repo_root)?;
    write_atomically(&path, config.as_bytes())?;
    print(&format!(
        "Wrote {}, and put {DATA_FOLDER}/ in .gitignore. Read its run_all, and commit both.\n\n{}",
        project.display(&path),
        rollout::text(&suites)
    ))
}
