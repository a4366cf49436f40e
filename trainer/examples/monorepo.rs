//! Simulates a large repository's runs for `scripts/measure_scale.py`. Only its size and its names are lifelike.
//!
//! A package has twenty tests, and a test has five source files. A fault breaks its file's test, and at times a
//! neighbour. Each run is a function of its number, so a history can be made in parts.

use std::ops::Range;
use std::path::{Path, PathBuf};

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
/// A module has one source file for each of these endings of its class's name.
const FILE_SUFFIXES: [&str; 5] = ["", "Impl", "Config", "Factory", "Mapper"];
/// Classes are named from this many words.
const WORDS: usize = 4_000;
/// Services are named by the words from this number on, which no class uses.
const FIRST_SERVICE_WORD: usize = 10_000;
/// The names of packages repeat after this many.
const PACKAGE_NAMES: usize = 997;
/// A test's usual seconds are 10 to a power in this range: from 30 milliseconds to half a minute.
const LOG_SECONDS: Range<f32> = -1.5..1.5;
/// In each run, a test takes a number of milliseconds in this range for each of its usual seconds.
const MILLIS_PER_USUAL_SECOND: Range<f32> = 900.0..1_100.0;

/// An ordinary change edits this many files.
const FILES_IN_CHANGE: usize = 20;
/// The files of a change come in clusters of this many.
const FILES_IN_CLUSTER: usize = 5;
/// The numbers of a cluster's files are this far apart, which puts them in neighbouring modules.
const CLUSTER_STRIDE: usize = 7;
/// How many lines a change adds to a file.
const LINES_ADDED: Range<u32> = 1..80;
/// How many lines a change deletes from a file.
const LINES_DELETED: Range<u32> = 0..30;
const RUNS_IN_PULL_REQUEST: usize = 3;
/// A list of changed files is written for each of these sizes.
const CHANGED_LIST_SIZES: [usize; 2] = [20, 2_000];

/// The chance that a change has a fault.
const FAULT_CHANCE: f64 = 0.2;
/// The chance that a fault breaks any one other test of its package.
const NEIGHBOUR_BREAK_CHANCE: f64 = 0.05;
/// One test in this many is flaky.
const FLAKY_ONE_IN: usize = 500;
/// The chance that a flaky test needs a retry in a run.
const FLAKE_CHANCE: f64 = 0.02;

const SECONDS_IN_DAY: f64 = 86_400.0;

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

/// A test and the source files that it tests.
struct Module {
    test: Name,
    test_file: Name,
    /// The path of its source files, without their suffixes.
    source_stem: String,
    /// How long its test usually takes.
    seconds: f32,
}

/// Draws a word. A few are very common and most are rare, as in any language.
fn draw_word(random: &mut ChaCha8Rng) -> String {
    word((WORDS as f64).powf(random.random()) as usize)
}

/// The made-up word of three syllables that has this number.
fn word(number: usize) -> String {
    const CONSONANTS: &[u8] = b"bcdfghklmnprtvwz";
    const VOWELS: &[u8] = b"aeio";
    const SYLLABLES: usize = CONSONANTS.len() * VOWELS.len();
    /// Without this many variations, nearly all words would end in the same syllable.
    const ENDINGS: usize = 7;
    let syllable = |index: usize| {
        [CONSONANTS[index % CONSONANTS.len()], VOWELS[index / CONSONANTS.len() % VOWELS.len()]]
            .map(char::from)
    };
    let syllables = [number, number / SYLLABLES, number / SYLLABLES.pow(2) + number % ENDINGS];
    syllables.into_iter().flat_map(syllable).collect()
}

fn capitalised(word: String) -> String {
    word[..1].to_uppercase() + &word[1..]
}

impl Module {
    fn draw(number: usize, random: &mut ChaCha8Rng) -> Self {
        let package_number = number / TESTS_IN_PACKAGE;
        let service = word(FIRST_SERVICE_WORD + package_number / PACKAGES_IN_SERVICE);
        let package = word(package_number % PACKAGE_NAMES);
        // Each module of a package draws from its own words, so that their classes differ.
        let last_word = word(
            number % TESTS_IN_PACKAGE + TESTS_IN_PACKAGE * random.random_range(0..WORDS / TESTS_IN_PACKAGE),
        );
        let class: String = [draw_word(random), draw_word(random), last_word].map(capitalised).concat();
        let path = |source_set: &str| {
            format!("services/{service}/src/{source_set}/java/com/example/{service}/{package}/{class}")
        };
        Self {
            test: format!("com.example.{service}.{package}.{class}Test").into(),
            test_file: (path("test") + "Test.java").into(),
            source_stem: path("main"),
            seconds: 10_f32.powf(random.random_range(LOG_SECONDS)),
        }
    }
}

/// The simulated repository. Its source files are known by numbers, which run through each module in turn.
struct Repository {
    modules: Vec<Module>,
}

impl Repository {
    fn new(tests: usize) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(0);
        Self { modules: (0..tests).map(|number| Module::draw(number, &mut random)).collect() }
    }

    fn source_path(&self, file: usize) -> String {
        let module = &self.modules[file / FILE_SUFFIXES.len()];
        format!("{}{}.java", module.source_stem, FILE_SUFFIXES[file % FILE_SUFFIXES.len()])
    }

    fn files(&self) -> Range<usize> {
        0..self.modules.len() * FILE_SUFFIXES.len()
    }

    fn draw_files(&self, count: usize, random: &mut ChaCha8Rng) -> Vec<usize> {
        let mut files = Vec::new();
        for _ in 0..count / FILES_IN_CLUSTER {
            let start = random.random_range(self.files());
            files
                .extend((0..FILES_IN_CLUSTER).map(|step| (start + CLUSTER_STRIDE * step) % self.files().end));
        }
        files
    }

    /// Simulates the run that comes `step` runs after the first that `args` asks for.
    fn run(&self, step: usize, args: &Args) -> Record {
        let number = args.first + step;
        let time =
            args.from + SignedDuration::from_secs((step as f64 * SECONDS_IN_DAY / args.runs_a_day) as i64);
        let mut random = ChaCha8Rng::seed_from_u64(number as u64 + 1);

        let first_unchanged = number * Change::MAX_SCORED_FILES;
        let files = if args.change_all_files && self.files().contains(&first_unchanged) {
            self.files().skip(first_unchanged).take(Change::MAX_SCORED_FILES).collect()
        } else {
            self.draw_files(FILES_IN_CHANGE, &mut random)
        };
        let faulty_module = if random.random_bool(FAULT_CHANCE) {
            Some(files[random.random_range(0..files.len())] / FILE_SUFFIXES.len())
        } else {
            None
        };
        let results =
            (0..self.modules.len()).map(|module| self.run_test(module, faulty_module, &mut random)).collect();
        let edit = |file: usize| FileChange {
            added: Some(random.random_range(LINES_ADDED)),
            deleted: Some(random.random_range(LINES_DELETED)),
            ..FileChange::modified(self.source_path(file))
        };
        let change = Change::new(files.into_iter().map(edit).collect());
        let branch = Some(format!("pr/{}", number / RUNS_IN_PULL_REQUEST));
        Record { branch, change, results, ..Record::new(format!("run-{number}"), time) }.seal()
    }

    fn run_test(&self, index: usize, faulty_module: Option<usize>, random: &mut ChaCha8Rng) -> TestResult {
        let module = &self.modules[index];
        let is_neighbour =
            faulty_module.is_some_and(|faulty| faulty / TESTS_IN_PACKAGE == index / TESTS_IN_PACKAGE);
        let outcome =
            if faulty_module == Some(index) || (is_neighbour && random.random_bool(NEIGHBOUR_BREAK_CHANCE)) {
                Outcome::Failed
            } else if index.is_multiple_of(FLAKY_ONE_IN) && random.random_bool(FLAKE_CHANCE) {
                Outcome::Flaky
            } else {
                Outcome::Passed
            };
        let millis = (module.seconds * random.random_range(MILLIS_PER_USUAL_SECOND)).round();
        TestResult {
            file: Some(module.test_file.clone()),
            seconds: Some(millis / 1e3),
            ..TestResult::new(module.test.clone(), outcome)
        }
    }
}

fn write_lines(path: &Path, lines: impl Iterator<Item = String>) -> Result<()> {
    Ok(std::fs::write(path, lines.map(|line| line + "\n").collect::<String>())?)
}

fn main() -> Result<()> {
    let args = Args::parse();
    let repository = Repository::new(args.tests);
    let records = RecordFolder::new(&args.folder);
    (0..args.runs)
        .into_par_iter()
        .try_for_each(|step| records.add(&repository.run(step, &args)).map(drop))?;

    let tests = repository.modules.iter().map(|module| module.test.to_string());
    write_lines(&args.folder.join("tests.txt"), tests)?;
    let sources = repository.files().map(|file| repository.source_path(file));
    let test_files = repository.modules.iter().map(|module| module.test_file.to_string());
    write_lines(&args.folder.join("files.txt"), sources.chain(test_files))?;
    for size in CHANGED_LIST_SIZES {
        let files = repository.draw_files(size, &mut ChaCha8Rng::seed_from_u64(u64::MAX));
        let paths = files.into_iter().map(|file| repository.source_path(file));
        write_lines(&args.folder.join(format!("changed-{size}.txt")), paths)?;
    }
    Ok(())
}
