//! The selection rules, for any scores.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use shortlist_core::Timing;
use shortlist_models::RunnerStats;
use shortlist_models::cut::{Cut, Reason, Scored, select};

fn any_tests() -> impl Strategy<Value = Vec<Scored>> {
    let rule = prop::option::weighted(
        0.2,
        prop::sample::select(vec![Reason::New, Reason::Failing, Reason::Edited, Reason::MustRun]),
    );
    prop::collection::vec(
        (rule, 0.0..1.0, 0.1..10.0).prop_map(|(rule, score, cost)| Scored {
            required: rule,
            is_own_test: false,
            score,
            cost,
        }),
        0..30,
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn rules_hold_under_every_cut(tests in any_tests(), level in 0.0..2.0) {
        for cut in [Cut::Everything, Cut::Score(level), Cut::Budget { cost: level, workers: 2 }, Cut::RequiredOnly] {
            for (test, reason) in tests.iter().zip(select(&tests, cut, 0)) {
                prop_assert!(test.required.is_none_or(|rule| rule == reason && reason.runs()));
                prop_assert!(reason.runs() || cut != Cut::Everything);
            }
        }
    }

    #[test]
    fn a_cutoff_keeps_what_reaches_it_and_the_top_few(tests in any_tests(), cutoff in 0.0..1.2, top in 0_usize..5) {
        for (test, reason) in tests.iter().zip(select(&tests, Cut::Score(cutoff), top)) {
            let above = tests.iter().filter(|other| other.required.is_none() && other.score > test.score).count();
            prop_assert_eq!(reason.runs(), test.required.is_some() || test.score >= cutoff || above < top);
        }
    }

    #[test]
    fn workers_finish_within_the_budget_in_any_order(tests in any_tests(), budget in 0.0..30.0, workers in 1_usize..5) {
        let reasons = select(&tests, Cut::Budget { cost: budget, workers }, 0);
        let mut busy_until = vec![0.0_f64; workers];
        for (test, _) in tests.iter().zip(&reasons).filter(|(_, reason)| reason.runs()) {
            busy_until.sort_by(f64::total_cmp);
            busy_until[0] += test.cost;
        }
        prop_assert!(busy_until.iter().all(|end| *end <= budget + 1e-9) || !reasons.contains(&Reason::WithinBudget));
    }

    #[test]
    fn a_pace_recovers_the_start_up_and_the_slowdown(start_up in 0.1..9.0_f64, slowdown in 1.0..3.0_f64, loads in prop::collection::vec(1.0..99.0, 1..30)) {
        let mut pace = RunnerStats::default();
        for load_seconds in loads {
            pace.add_timing(Timing { wall_seconds: start_up + slowdown * load_seconds, load_seconds });
        }
        prop_assert!((start_up + slowdown * pace.load_within(60.0, start_up) - 60.0).abs() < 1e-6);
    }

    #[test]
    fn a_budget_is_filled_and_only_rules_exceed_it(tests in any_tests(), budget in 0.0..100.0) {
        let reasons = select(&tests, Cut::Budget { cost: budget, workers: 1 }, 0);
        let spent: f64 = tests.iter().zip(&reasons).filter(|(_, reason)| reason.runs()).map(|(test, _)| test.cost).sum();
        prop_assert!(spent <= budget + 1e-9 || !reasons.contains(&Reason::WithinBudget));
        prop_assert!(tests.iter().zip(&reasons).all(|(test, reason)| reason.runs() || spent + test.cost > budget));
    }
}

#[test]
fn no_cutoff_or_budget_skips_an_own_test() {
    let test = |is_own_test, score| Scored { required: None, is_own_test, score, cost: 1.0 };
    let tests = [test(false, 0.9), test(true, 0.1)];
    let budget = |cost| Cut::Budget { cost, workers: 1 };
    assert_eq!(select(&tests, Cut::Score(0.5), 0), [Reason::AboveCutoff, Reason::OwnTest]);
    assert_eq!(select(&tests, budget(1.0), 0), [Reason::OverBudget, Reason::WithinBudget]);
    assert_eq!(select(&tests, budget(0.5), 0), [Reason::OverBudget, Reason::OwnTest]);
    assert_eq!(select(&tests, Cut::RequiredOnly, 0), [Reason::IgnoredChange; 2]);
}
