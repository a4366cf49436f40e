//! `train` loses nothing, wherever it is stopped.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use rand::{RngExt, SeedableRng};
use shortlist_core::Record;
use shortlist_datasets::RecordFolder;
use shortlist_datasets::files::files_below;
use shortlist_models::Model;

use crate::archives::daily;
use crate::support::{Output, Sandbox, program};
use crate::{add_records, all_records};

const TRAIN: &str = "shortlist-trainer train --prior none";
const KEPT: usize = 71;

/// The next `train` replaces the model, deletes one archive, rewrites another and writes two more.
struct Night {
    project: Sandbox,
    records: Vec<Record>,
    files: Vec<(PathBuf, Vec<u8>)>,
}

impl Night {
    fn new() -> Self {
        let project = Sandbox::new();
        let mut records = daily(100);
        // The archives must need more room than the old model leaves.
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for record in &mut records[50..] {
            record.base = Some((0..4_000).map(|_| random.random_range('a'..='z')).collect());
        }
        add_records(&project, &records[..50]);
        project.run(TRAIN).ok();
        add_records(&project, &records[..95]);
        project.run(TRAIN).ok();
        add_records(&project, &records);
        project.write("shortlist.toml", "keep_history = '70d'");
        let files = files_below(&project.path(".shortlist")).unwrap();
        Self {
            files: files.into_iter().map(|path| (path.clone(), fs::read(path).unwrap())).collect(),
            project,
            records,
        }
    }

    fn reset(&self) {
        fs::remove_dir_all(self.project.path(".shortlist")).unwrap();
        for (path, bytes) in &self.files {
            self.project.write(path.to_str().unwrap(), bytes);
        }
    }

    /// Drafts too.
    fn names(&self) -> Vec<PathBuf> {
        let folders =
            ["", "records", "records/archive"].map(|folder| self.project.path(".shortlist").join(folder));
        folders
            .iter()
            .flat_map(|folder| folder.read_dir().unwrap())
            .map(|entry| entry.unwrap().path())
            .collect()
    }

    fn loose(&self) -> usize {
        RecordFolder::new(&self.project.path(".shortlist")).list().unwrap().len()
    }

    /// Says whether the new model is in place.
    #[track_caller]
    fn check_nothing_is_lost(&self) -> bool {
        assert!(all_records(&self.project).ends_with(&self.records[100 - KEPT..]));
        let open = |name: &str| Model::from_bytes(&fs::read(self.project.path(name)).unwrap()).unwrap();
        open(".shortlist/model.previous.bin");
        let plan = self.project.run("shortlist select --branch a --format json").ok().json();
        assert_eq!(plan["rule"], "empty_diff", "{}", plan["reason"]);
        open(".shortlist/model.bin").ingested.count() == KEPT
    }

    #[track_caller]
    fn check_the_next_night_finishes(&self) {
        self.project.run(TRAIN).ok();
        assert!(all_records(&self.project) == self.records[100 - KEPT..] && self.loose() == 5);
    }
}

#[test]
#[ignore = "takes a minute"]
fn killed_at_a_hundred_seeded_moments() {
    let night = Night::new();
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(6);
    // Gives how often the files changed. Most of the time goes on training, and most of the risk lies after it.
    let kill_after = |changes: usize, seconds: f64| {
        night.reset();
        let mut command = Command::new(program("shortlist-trainer"));
        command.args(TRAIN.split(' ').skip(1)).current_dir(night.project.path("")).stdout(Stdio::null());
        let mut names = night.names();
        let mut seen = 0;
        let mut train = command.spawn().unwrap();
        let started = Instant::now();
        while seen < changes
            && started.elapsed().as_secs_f64() < seconds
            && train.try_wait().unwrap().is_none()
        {
            let now = night.names();
            seen += usize::from(now != names);
            names = now;
        }
        train.kill().unwrap();
        train.wait().unwrap();
        (seen, started.elapsed().as_secs_f64())
    };
    let (changes, seconds) = kill_after(usize::MAX, f64::MAX);
    let mut before_the_model = 0;
    let mut in_compaction = 0;
    for moment in 0..100 {
        match moment % 4 {
            0 => kill_after(usize::MAX, seconds * random.random::<f64>()),
            _ => kill_after(random.random_range(1..=changes), f64::MAX),
        };
        let has_new_model = night.check_nothing_is_lost();
        before_the_model += usize::from(!has_new_model);
        in_compaction += usize::from(has_new_model && night.loose() > 5);
        if moment % 3 == 0 {
            night.check_the_next_night_finishes();
        }
    }
    println!("{before_the_model} kills came before the new model, and {in_compaction} in compaction");
    assert!(before_the_model > 0 && in_compaction > 0);
}

#[test]
#[ignore = "needs Linux, and the right to mount in a namespace of its own"]
fn on_a_disk_that_fills_up_at_each_step() {
    const SCRIPT: &str = r#"
        mount -t tmpfs -o size=2m disk disk
        cp -r .shortlist shortlist.toml disk
        cat /dev/zero 2>/dev/null >disk/filler || truncate -s "-$1K" disk/filler
        (cd disk && "$0" train --prior none) || status=$?
        rm -r .shortlist && cp -r disk/.shortlist . && exit "${status:-0}"
    "#;
    let night = Night::new();
    let mut stopped_in = Vec::new();
    fs::create_dir(night.project.path("disk")).unwrap();
    for free_kilobytes in (0..400).step_by(4) {
        night.reset();
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-ec", SCRIPT]).arg(program("shortlist-trainer"));
        let output =
            command.arg(free_kilobytes.to_string()).current_dir(night.project.path("")).output().unwrap();
        let output = Output::from(output);
        let has_new_model = night.check_nothing_is_lost();
        night.check_the_next_night_finishes();
        if output.code == 0 {
            break;
        }
        output.fails_with(&["No space left", ".shortlist"]);
        stopped_in.push(if has_new_model { "compaction" } else { "model" });
    }
    stopped_in.dedup();
    assert_eq!(stopped_in, ["model", "compaction"]);
}
