//! `minimize` and `prioritize`, against every subset of small suites.

use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use shortlist_trainer::minimize::pareto::ParetoFront;
use shortlist_trainer::minimize::{SetCoverProblem, exact, greedy};

use crate::support::{Sandbox, shared};

fn random_problem(seed: u64, tests: usize, elements: u32) -> SetCoverProblem {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
    SetCoverProblem {
        covers: (0..tests).map(|_| (0..elements).filter(|_| random.random_bool(0.25)).collect()).collect(),
        costs: (0..tests).map(|_| random.random_range(1..6).into()).collect(),
        weights: (0..elements).map(|_| random.random_range(1..3).into()).collect(),
    }
}

#[test]
fn the_exact_answers_are_the_best_of_all_subsets() {
    let (deadline, mut greedy_lost) = (Instant::now() + Duration::from_hours(1), 0);
    for seed in 0..40 {
        let problem = &random_problem(seed, 10, 16);
        let figures = |tests: &[usize]| (problem.cost_of(tests), problem.value_of(tests));
        let subsets: Vec<(f64, f64)> = (0..1 << 10)
            .map(|bits| figures(&Vec::from_iter((0..10).filter(|test| bits >> test & 1 == 1))))
            .collect();
        let is_beaten = |own: &(f64, f64)| {
            subsets.iter().any(|other| other != own && other.0 <= own.0 && other.1 >= own.1)
        };
        let mut front: Vec<(f64, f64)> =
            subsets.iter().copied().filter(|own| own.1 > 0.0 && !is_beaten(own)).collect();
        front.sort_by(|a, b| a.0.total_cmp(&b.0));
        front.dedup();

        assert_eq!(Some(&figures(&exact::cover(problem, deadline).tests)), front.last());
        greedy_lost += usize::from(Some(&figures(&greedy::cover(problem))) != front.last());
        let best = front.iter().rfind(|(cost, _)| *cost <= 6.0).unwrap().1;
        assert_eq!(problem.value_of(&exact::within(problem, 6.0, deadline).tests), best);
        let found = ParetoFront::find(problem, deadline);
        assert!(
            found.is_exact && Vec::from_iter(found.points.iter().map(|point| figures(&point.tests))) == front,
            "{seed}"
        );
    }
    assert!(greedy_lost > 0);
}

#[test]
fn out_of_time_the_answers_are_still_whole() {
    let problem = &random_problem(1, 60, 200);
    let everything = problem.value_of(&Vec::from_iter(0..60));
    let answer = exact::cover(problem, Instant::now());
    assert!(!answer.is_optimal && problem.value_of(&answer.tests) == everything);
    let front = ParetoFront::find(problem, Instant::now());
    assert!(!front.is_exact && problem.value_of(&front.points.last().unwrap().tests) == everything);
}

/// `wide` tempts the greedy choice, and `left` with `right` is cheaper.
fn project() -> Sandbox {
    let project = Sandbox::new();
    let covers =
        [("a.Left", "1 2 3"), ("a.Right", "4 5 6"), ("a.Wide", "1 2 4 5"), ("a.Three", "3"), ("a.Idle", "")];
    let row = |test: &str, line: &str| {
        format!("{test},{}\n", if line.is_empty() { String::new() } else { format!("src/f{line}.c:1") })
    };
    let rows: String =
        covers.iter().flat_map(|(test, lines)| lines.split(' ').map(move |line| row(test, line))).collect();
    project.write("coverage.csv", format!("test,element\n{rows}"));
    project.write(
        "times.csv",
        "test,seconds\na.Left,9\na.Right.one,1\na.Right.two,1\na.Wide,2\na.Three,1\na.Idle,1\n",
    );
    project
}

fn run(project: &Sandbox, words: &str) -> Value {
    project.run(&format!("shortlist-trainer {words} --coverage coverage.csv --format json")).ok().json()
}

#[test]
fn minimize_by_cost_mutants_budget_and_score() {
    let project = project();
    let tests = |flags: &str| run(&project, &format!("minimize {flags}"))["tests"].take();
    assert_eq!(tests(""), json!(["a.Left", "a.Right"]));
    assert_eq!(tests("--durations times.csv"), json!(["a.Right", "a.Wide", "a.Three"]));
    assert_eq!(tests("--durations times.csv --budget 2s"), json!(["a.Wide"]));
    assert_eq!(tests("--threshold 0.5 --weights 1,0,0"), json!(["a.Wide", "a.Left", "a.Right"]));
    assert_eq!(
        run(&project, "minimize --pareto --durations times.csv")["front"].as_array().unwrap().len(),
        4
    );
    project
        .run("shortlist-trainer minimize --coverage coverage.csv --budget 1m")
        .fails_with(&["--durations"]);

    let killed = "<mutation detected='true'><killingTest>a.Idle.waits(a.Idle)</killingTest></mutation>";
    project.write("mutations.xml", format!("<mutations>{killed}</mutations>"));
    assert_eq!(tests("--mutants mutations.xml"), json!(["a.Left", "a.Right", "a.Idle"]));
    assert_eq!(
        project.run("shortlist-trainer minimize --mutants mutations.xml").ok().stdout,
        "a.Idle.waits\n"
    );
    project.write("other.csv", "test,mutant\nb.Other,1\n");
    project
        .run("shortlist-trainer minimize --coverage coverage.csv --mutants other.csv")
        .fails_with(&["other.csv", "none of the tests"]);
}

#[test]
fn prioritize_by_each_method_and_with_critical_code() {
    let project = project();
    let order = |flags: &str| {
        let tests = run(&project, &format!("prioritize {flags}"))["tests"].take();
        String::from_iter(tests.as_array().unwrap().iter().map(|test| &test.as_str().unwrap()[2..3]))
    };
    assert_eq!(
        [order("--method total"), order(""), order("--method diversity")],
        ["WLRTI", "WLRTI", "WTLRI"]
    );
    assert_eq!([order("--critical f6.c=9"), order("--durations times.csv")], ["RLWTI", "WTRLI"]);
    project.write("faults.csv", "test,fault\na.Right,x\na.Three,x\na.Wide,y\n");
    let measured = run(&project, "prioritize --faults faults.csv --durations times.csv");
    assert_eq!([&measured["apfd"], &measured["apfdc"]], [1.0 - 2.0 / 2.0 / 5.0, 1.0 - 3.5 / 2.0 / 15.0]);
    project
        .run("shortlist-trainer prioritize --coverage coverage.csv --critical lib/=2")
        .fails_with(&["matches no element"]);
}

#[test]
#[ignore = "needs ../shared"]
fn shared_programs_reach_the_known_smallest_covers_and_find_faults_early() {
    let (project, mut apfd) = (Sandbox::new(), 0.0);
    for (program, smallest) in [("gzip", 21), ("grep", 79), ("sed", 28)] {
        let folder = shared("coverage").join(program).display().to_string();
        let run = |words: &str| {
            project
                .run(&format!("shortlist-trainer {words} --coverage {folder}/coverage.parquet --format json"))
                .ok()
                .json()
        };
        let answer = run("minimize --time-limit 10m");
        assert_eq!((answer["tests"].as_array().unwrap().len(), &answer["coverage"]), (smallest, &json!(1.0)));
        apfd += run(&format!("prioritize --faults {folder}/faults.csv"))["apfd"].as_f64().unwrap() / 3.0;
    }
    assert!(apfd >= 0.94, "{apfd}");
}
