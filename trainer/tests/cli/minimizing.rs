//! `minimize` and `prioritize`, against every subset of small suites.

use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use shortlist_trainer::minimize::pareto::ParetoFront;
use shortlist_trainer::minimize::problem::SetCoverProblem;
use shortlist_trainer::minimize::{exact, greedy};

use crate::support::{Sandbox, shared};

fn random_problem(seed: u64, tests: usize, elements: u32) -> SetCoverProblem {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
    SetCoverProblem {
        covers: (0..tests).map(|_| (0..elements).filter(|_| random.random_bool(0.25)).collect()).collect(),
        costs: (0..tests).map(|_| random.random_range(1..6).into()).collect(),
        weights: (0..elements).map(|_| random.random_range(1..3).into()).collect(),
    }
}

/// The cost and the value of a set of tests.
fn cost_and_value(problem: &SetCoverProblem, tests: &[usize]) -> (f64, f64) {
    (problem.cost_of(tests), problem.value_of(tests))
}

/// The cost and the value of each point on the Pareto front, cheapest first, found by trying every subset.
fn front_by_brute_force(problem: &SetCoverProblem) -> Vec<(f64, f64)> {
    let subset = |bits: usize| Vec::from_iter(problem.tests().filter(|test| bits >> test & 1 == 1));
    let all: Vec<(f64, f64)> =
        (0..1 << problem.costs.len()).map(|bits| cost_and_value(problem, &subset(bits))).collect();
    let is_beaten = |(cost, value): (f64, f64)| {
        all.iter().any(|&(other_cost, other_value)| {
            (other_cost, other_value) != (cost, value) && other_cost <= cost && other_value >= value
        })
    };
    let mut front: Vec<(f64, f64)> =
        all.iter().copied().filter(|&(cost, value)| value > 0.0 && !is_beaten((cost, value))).collect();
    front.sort_by(|(a, _), (b, _)| a.total_cmp(b));
    front.dedup();
    front
}

#[test]
fn the_exact_solutions_are_the_best_of_all_subsets() {
    const BUDGET: f64 = 6.0;
    let deadline = Instant::now() + Duration::from_hours(1);
    let mut greedy_ever_lost = false;
    for seed in 0..40 {
        let problem = &random_problem(seed, 10, 16);
        let front = front_by_brute_force(problem);

        let cheapest_cover = *front.last().unwrap();
        assert_eq!(cost_and_value(problem, &exact::cover(problem, deadline).tests), cheapest_cover, "{seed}");
        greedy_ever_lost |= cost_and_value(problem, &greedy::cover(problem)) != cheapest_cover;

        let (_, best_value) = *front.iter().rfind(|(cost, _)| *cost <= BUDGET).unwrap();
        assert_eq!(problem.value_of(&exact::within(problem, BUDGET, deadline).tests), best_value, "{seed}");

        let found = ParetoFront::find(problem, deadline);
        assert!(found.is_exact, "{seed}");
        let points: Vec<(f64, f64)> =
            found.points.iter().map(|point| cost_and_value(problem, &point.tests)).collect();
        assert_eq!(points, front, "{seed}");
    }
    assert!(greedy_ever_lost, "these problems are too easy to tell the exact method from the greedy one");
}

#[test]
fn out_of_time_the_solutions_still_cover_everything() {
    let problem = &random_problem(1, 60, 200);
    let everything = problem.value_of(&Vec::from_iter(problem.tests()));

    let solution = exact::cover(problem, Instant::now());
    assert!(!solution.is_optimal);
    assert_eq!(problem.value_of(&solution.tests), everything);

    let front = ParetoFront::find(problem, Instant::now());
    assert!(!front.is_exact);
    assert_eq!(problem.value_of(&front.points.last().unwrap().tests), everything);
}

/// A suite in which the greedy method starts with `a.Wide`, though `a.Left` and `a.Right` alone cover everything.
fn project() -> Sandbox {
    let project = Sandbox::new();
    let covered_files: [(&str, &[u32]); 4] =
        [("a.Left", &[1, 2, 3]), ("a.Right", &[4, 5, 6]), ("a.Wide", &[1, 2, 4, 5]), ("a.Three", &[3])];
    let mut table = "test,element\n".to_owned();
    for (test, files) in covered_files {
        for file in files {
            table += &format!("{test},src/f{file}.c:1\n");
        }
    }
    table += "a.Idle,\n";
    project.write("coverage.csv", table);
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
    // Each test is written as the initial of its class.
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
    let project = Sandbox::new();
    let mut mean_apfd = 0.0;
    for (program, smallest) in [("gzip", 21), ("grep", 79), ("sed", 28)] {
        let folder = shared("coverage").join(program).display().to_string();
        let run = |words: &str| {
            project
                .run(&format!("shortlist-trainer {words} --coverage {folder}/coverage.parquet --format json"))
                .ok()
                .json()
        };
        let solution = run("minimize --time-limit 10m");
        assert_eq!(solution["tests"].as_array().unwrap().len(), smallest, "{program}");
        assert_eq!(solution["coverage"], 1.0, "{program}");
        mean_apfd += run(&format!("prioritize --faults {folder}/faults.csv"))["apfd"].as_f64().unwrap() / 3.0;
    }
    assert!(mean_apfd >= 0.94, "{mean_apfd}");
}

#[test]
fn a_row_of_totals_is_no_test() {
    let project = Sandbox::new();
    let order = |last_row: &str| {
        project.write("coverage.csv", format!("test,element,seconds\na,x,2\na,y,2\nb,z,3\n{last_row}\n"));
        project.run("shortlist-trainer prioritize --coverage coverage.csv").ok().stdout
    };
    for row in ["Total,,5", "Total:,3,7", "Yhteensä,,5", "Average,,2.5", "test,element,seconds"] {
        assert_eq!(order(row), "a\nb\n", "{row}");
    }
    for row in ["Total,w,4", "idle,,4"] {
        assert_eq!(order(row).lines().count(), 3, "{row}");
    }
}

#[test]
fn a_name_that_cannot_be_one_line_of_text_needs_json() {
    let project = Sandbox::new();
    for name in ["a\nb", "::error::a", "a ##vso[b]"] {
        project.write("coverage.csv", format!("test,element\n\"{name}\",x\n"));
        for command in ["minimize", "prioritize"] {
            let line = format!("shortlist-trainer {command} --coverage coverage.csv");
            project.run(&line).fails_with(&["--format json"]);
            let output = project.run(&format!("{line} --format json")).ok();
            assert!(
                output.json().to_string().contains(&json!(name).to_string()) && !output.stdout.contains("##")
            );
        }
    }
}
