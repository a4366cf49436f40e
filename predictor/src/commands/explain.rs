//! `shortlist explain`: why one test runs or is skipped.

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use shortlist_console::output;
use shortlist_core::SelectionFormat;
use shortlist_core::wording::{count, printable, significant, some_of};
use shortlist_models::cut::Reason;
use shortlist_models::{Explanation, RULE_SCORE, Strategy};
use shortlist_project::ci::Environment;
use shortlist_project::model::LoadedModel;
use shortlist_project::{Matcher, Mode, Project};
use shortlist_selection::select::{SelectionContext, Selector, test_list};
use shortlist_selection::{Plan, PlannedTest};

/// The text names this many features, and JSON all.
const FEATURES_SHOWN: usize = 8;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "explain")]
pub struct Args {
    /// As the runner or a report names it
    #[arg(value_name = "TEST")]
    test: String,
    #[command(flatten)]
    select: shortlist_selection::select::Args,
}

#[derive(Serialize)]
struct Answer<'a> {
    test: &'a str,
    runs: bool,
    reason: Reason,
    /// The plan's, and its reason.
    rule: &'a str,
    plan_reason: &'a str,
    strategy: &'a str,
    score: f64,
    cutoff: Option<f64>,
    /// From 1, by score.
    rank: usize,
    tests: usize,
    would_skip: bool,
    /// What the graph and the coverage say, and the way from the change to the test.
    reach: Option<String>,
    chain: Vec<String>,
    #[serde(flatten)]
    explanation: Option<Explanation>,
}

pub fn run(Args { test, select: args }: &Args, project: Project, environment: &Environment) -> Result<()> {
    ensure!(
        matches!(args.format, SelectionFormat::Text | SelectionFormat::Json),
        "explain writes --format text or json"
    );
    ensure!(args.plan.is_none(), "explain writes no plan; to explain one, pass --from-plan");
    let test_list = test_list(args)?;
    let (project, context, given) = args.open(project, environment, Mode::Selecting)?;
    let now = args.history.at.or(given.as_ref().map(|plan| plan.time)).unwrap_or_else(|| args.history.now());
    let (project, context) = (&project, &context);
    let model = &LoadedModel::load(&args.history, project, context, now);
    let setting = SelectionContext { args, project, environment, context, model, now, runs_tests: false };
    let mut selector = Selector::new(setting, test_list.or_else(|| given.as_ref()?.test_list()))?;
    let (mut plan, split) = match given {
        Some(plan) => setting.follow(plan)?,
        None => {
            let decision = selector.decision(None)?;
            // Otherwise the plan would name only the tests to skip.
            selector.candidates.has_test_list = true;
            (selector.plan(decision), args.shard.map(shortlist_selection::select::Split::by_name))
        }
    };
    split.inspect(|split| split.narrow(&mut plan));

    let matcher = Matcher::new(project, model.tests_since(0), false);
    let planned = find(test, &plan, &matcher)?;
    let says = selector
        .candidates
        .tests_of(&planned.test)
        .iter()
        .filter_map(|test| selector.candidates.analysis.explain(*test));
    let (reach, chain) = says.max_by_key(|(_, chain)| !chain.is_empty()).unzip();
    let answer = Answer {
        test: &planned.test,
        runs: planned.reason.runs(),
        reason: planned.reason,
        rule: plan.rule.code(),
        plan_reason: &plan.reason,
        strategy: &plan.strategy,
        score: planned.score,
        cutoff: plan.cutoff,
        rank: 1 + plan.tests().filter(|other| other.score > planned.score).count(),
        tests: plan.tests().count(),
        would_skip: planned.would_skip,
        reach,
        chain: chain.unwrap_or_default(),
        explanation: selector.explain(planned),
    };
    match args.format {
        SelectionFormat::Json => output::print_json(&answer),
        _ => output::print(&printable(&answer.describe())),
    }
}

fn find<'a>(name: &str, plan: &'a Plan, matcher: &Matcher<'_>) -> Result<&'a PlannedTest> {
    let wanted = matcher.tests_of(name);
    let stands_for_it =
        |entry: &&PlannedTest| matcher.tests_of(&entry.test).iter().any(|test| wanted.contains(test));
    if let Some(found) =
        plan.tests().find(|entry| entry.test == name).or_else(|| plan.tests().find(stands_for_it))
    {
        return Ok(found);
    }
    let part = name.to_lowercase();
    let alike: Vec<&PlannedTest> =
        plan.tests().filter(|entry| entry.test.to_lowercase().contains(&part)).collect();
    if alike.len() > 1 {
        let names: Vec<&str> = alike.iter().map(|entry| entry.test.as_str()).collect();
        bail!("`{name}` is in the names of several tests: {}", some_of(&names));
    }
    alike.first().copied().with_context(|| {
        let known = count(plan.tests().count(), "test");
        format!("`{name}` is not among the {known} here; --tests lists them, and one that the history lacks always runs")
    })
}

impl Answer<'_> {
    fn describe(&self) -> String {
        let (action, plan) = (if self.runs { "runs" } else { "is skipped" }, self.plan_reason);
        let mut lines = vec![format!("{} {action}: {}", self.test, self.reason.describe())];
        lines.push(format!("  plan   {}", plan.replace("; ", ";\n         ")));
        if self.would_skip {
            lines.push("         Selection alone would have skipped it".to_owned());
        }
        lines.extend(self.reach.iter().map(|reach| format!("  reach  {reach}")));
        let steps = self.chain.iter().enumerate();
        lines.extend(steps.map(|(step, name)| {
            format!("         {}{name}", if step == 0 { "changed: " } else { "used by: " })
        }));
        if self.strategy.parse().is_ok_and(Strategy::follows_graph) {
            return lines.join("\n") + "\n";
        }
        if self.score >= RULE_SCORE {
            lines.push("  rule   Such a test always runs, so it is not scored".to_owned());
            return lines.join("\n") + "\n";
        }
        let cutoff = self.cutoff.map(|cutoff| format!(", against a cutoff of {}", significant(cutoff)));
        let (score, cutoff) = (significant(self.score), cutoff.unwrap_or_default());
        lines.push(format!("  score  {score}{cutoff}; it ranks {} of {}", self.rank, self.tests));
        match &self.explanation {
            Some(explanation) => lines.extend(describe_score(explanation)),
            None => lines.push(format!(
                "  why    Ranked by `{}`. No feature's part can be given: it has no trees, or the plan is of another history",
                self.strategy
            )),
        }
        lines.join("\n") + "\n"
    }
}

fn describe_score(
    Explanation { baseline, contributions, log_odds, risk, cost }: &Explanation,
) -> Vec<String> {
    let (shown, rest) = contributions.split_at(contributions.len().min(FEATURES_SHOWN));
    let chance = format!("a {}% chance of a new failure", significant(100.0 * risk));
    let divided =
        if *cost == 1.0 { String::new() } else { format!(", divided by its {} seconds", significant(*cost)) };
    let mut lines = vec![
        format!("         That is {chance}{divided}"),
        "  why    In log-odds, where + makes a failure likelier and 0.7 doubles a small chance:".to_owned(),
        format!("         {baseline:+6.2}  an average test, for this change"),
    ];
    for factor in shown {
        lines.push(format!("         {:+6.2}  {}: {}", factor.contribution, factor.meaning, factor.shown));
    }
    if !rest.is_empty() {
        let sum: f64 = rest.iter().map(|factor| factor.contribution).sum();
        lines.push(format!("         {sum:+6.2}  {}", count(rest.len(), "other feature")));
    }
    lines.push(format!("       = {log_odds:+6.2}  {chance}"));
    lines
}
