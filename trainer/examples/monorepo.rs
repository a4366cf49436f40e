//! Simulates a large repository's runs for `scripts/measure_scale.py`. Only its size and its names are lifelike.
//!
//! A package has twenty tests, and a test has five source files. A fault breaks its file's test, and at times a
//! neighbour. Each run is a function of its number, so a history can be made in parts.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use jiff::{SignedDuration, Timestamp};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use shortlist_core::{Change, FileChange, Name, Outcome, Record, TestResult};
use shortlist_datasets::RecordFolder;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const TESTS_IN_PACKAGE: usize = 20;
const PACKAGES_IN_SERVICE: usize = 25;
const FILE_KINDS: [&str; 5] = ["", "Impl", "Config", "Factory", "Mapper"];
const WORDS: f64 = 4_000.0;

#[derive(Parser)]
struct Args {
    /// Gets records/, and the lists tests.txt, files.txt, changed-20.txt and changed-2000.txt
    folder: PathBuf,
    #[arg(long)]
    tests: usize,
    #[arg(long)]
    runs: usize,
    /// The first run's number
    #[arg(long, default_value_t = 0)]
    first: usize,
    /// The first run's time
    #[arg(long)]
    from: Timestamp,
    #[arg(long)]
    runs_a_day: f64,
    /// The first runs each change 5,000 files, until every file has changed
    #[arg(long)]
    change_all_files: bool,
}

struct Repository(Vec<Module>);

struct Module {
    test: Name,
    file: Name,
    /// Of its source files, up to their kinds.
    stem: String,
    seconds: f32,
}

/// A few words are very common and most are rare, as in any language.
fn word(random: &mut ChaCha8Rng) -> String {
    spelled(WORDS.powf(random.random()) as usize)
}

fn spelled(number: usize) -> String {
    let syllable = |part: usize| [b"bcdfghklmnprtvwz"[part % 16], b"aeio"[part / 16 % 4]].map(char::from);
    [number, number / 64, number / 4_096 + number % 7].into_iter().flat_map(syllable).collect()
}

fn capitalised(word: String) -> String {
    word[..1].to_uppercase() + &word[1..]
}

impl Repository {
    fn new(tests: usize) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let module = |number: usize| {
            let package = number / TESTS_IN_PACKAGE;
            let (service, package) =
                (spelled(10_000 + package / PACKAGES_IN_SERVICE), spelled(package % 997));
            let own = spelled(number % TESTS_IN_PACKAGE + 20 * random.random_range(0..200));
            let class: String = [word(&mut random), word(&mut random), own].map(capitalised).concat();
            let path = |kind: &str| {
                format!("services/{service}/src/{kind}/java/com/example/{service}/{package}/{class}")
            };
            Module {
                test: format!("com.example.{service}.{package}.{class}Test").into(),
                file: (path("test") + "Test.java").into(),
                stem: path("main"),
                seconds: 10_f32.powf(random.random_range(-1.5..1.5)),
            }
        };
        Self((0..tests).map(module).collect())
    }

    fn source(&self, file: usize) -> String {
        format!("{}{}.java", self.0[file / FILE_KINDS.len()].stem, FILE_KINDS[file % FILE_KINDS.len()])
    }

    fn files(&self) -> Range<usize> {
        0..self.0.len() * FILE_KINDS.len()
    }

    /// Five at a time from one package.
    fn draw_files(&self, count: usize, random: &mut ChaCha8Rng) -> Vec<usize> {
        let starts = Vec::from_iter((0..count / 5).map(|_| random.random_range(self.files())));
        starts
            .iter()
            .flat_map(|start| (0..5).map(move |step| (start + 7 * step) % self.files().end))
            .collect()
    }

    fn run(&self, number: usize, time: Timestamp, change_all_files: bool) -> Record {
        let mut random = ChaCha8Rng::seed_from_u64(number as u64 + 1);
        let swept = self.files().skip(number * Change::MAX_SCORED_FILES).take(Change::MAX_SCORED_FILES);
        let mut files = Vec::from_iter(swept.filter(|_| change_all_files));
        if files.is_empty() {
            files = self.draw_files(20, &mut random);
        }
        let faulty =
            random.random_bool(0.2).then(|| files[random.random_range(0..files.len())] / FILE_KINDS.len());
        let result = |(index, module): (usize, &Module)| {
            let is_near = faulty.is_some_and(|faulty| faulty / TESTS_IN_PACKAGE == index / TESTS_IN_PACKAGE);
            let outcome = match () {
                () if Some(index) == faulty || is_near && random.random_bool(0.05) => Outcome::Failed,
                () if index % 500 == 0 && random.random_bool(0.02) => Outcome::Flaky,
                () => Outcome::Passed,
            };
            let seconds = Some((module.seconds * random.random_range(900.0..1_100.0)).round() / 1e3);
            TestResult {
                file: Some(module.file.clone()),
                seconds,
                ..TestResult::new(module.test.clone(), outcome)
            }
        };
        let results = self.0.iter().enumerate().map(result).collect();
        let edit = |file: usize| FileChange {
            added: Some(random.random_range(1..80)),
            deleted: Some(random.random_range(0..30)),
            ..FileChange::modified(self.source(file))
        };
        let (change, branch) =
            (Change::new(files.into_iter().map(edit).collect()), Some(format!("pr/{}", number / 3)));
        Record { branch, change, results, ..Record::new(format!("run-{number}"), time) }.seal()
    }
}

fn main() -> Result<()> {
    let Args { folder, tests, runs, first, from, runs_a_day, change_all_files } = Args::parse();
    let (repository, store) = (Repository::new(tests), RecordFolder::new(&folder));
    (0..runs).into_par_iter().try_for_each(|step| {
        let time = from + SignedDuration::from_secs((step as f64 * 86_400.0 / runs_a_day) as i64);
        store.add(&repository.run(first + step, time, change_all_files)).map(drop)
    })?;
    let tests = repository.0.iter().map(|module| format!("{}\n", module.test));
    std::fs::write(folder.join("tests.txt"), String::from_iter(tests))?;
    let sources = repository.files().map(|file| repository.source(file));
    let files = sources.chain(repository.0.iter().map(|module| module.file.to_string()));
    std::fs::write(folder.join("files.txt"), String::from_iter(files.map(|path| path + "\n")))?;
    for count in [20, 2_000] {
        let files = repository.draw_files(count, &mut ChaCha8Rng::seed_from_u64(u64::MAX));
        let paths = files.into_iter().map(|file| repository.source(file) + "\n");
        std::fs::write(folder.join(format!("changed-{count}.txt")), String::from_iter(paths))?;
    }
    Ok(())
}
