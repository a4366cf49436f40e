// All that lies below the first screen, but for production.

/** @type {Record<string, string>} */
const STRATEGIES = {
  model: "Shortlist's trees",
  "first-day": "The prior alone, with no history",
  paper: "Trees on the features of Facebook's paper",
  tree: "One decision tree",
  recent: "Failed lately",
  "recent-per-second": "Failed lately, for each second",
  window: "Google's time windows",
  path: "Nearest folder",
  distance: "Nearest dependency",
  random: "Chance",
  all: "Run everything",
  affected: "All that the change can reach",
  "affected-recent": "That, and what failed in the last week",
};

/** @param {ReportData} report @param {Dial} dial @returns {Node[]} */
function details(report, dial) {
  const asked = exactPercent(report.asked);
  const ownRow = (/** @type {{strategy: string}} */ row) => (row.strategy === report.strategy ? ".chosen" : "");
  return [
    el("h2", "The model beside every baseline"),
    el("p.soft", `With ${asked} asked, every outcome seen and no periodic full runs. Less time for the same recall is better.`),
    table(
      [...report.strategies].sort((a, b) => (a.cost ?? 1) - (b.cost ?? 1)),
      [
        ["Strategy", (row) => el("span", row.strategy, el("div.soft", STRATEGIES[row.strategy]))],
        ["#Time spent", (row) => percent(row.cost)],
        ["", (row) => bar(row.cost ?? 0)],
        ["#New failures caught", (row) => estimate(row.recall)],
        ["#Time for 90%, with hindsight", (row) => percent(row["cost@90"])],
        ["#Time for 95%, with hindsight", (row) => percent(row["cost@95"])],
      ],
      ownRow,
    ),
    el("h2", "Recall and cost over time"),
    dial.live("p.soft", (setting) => [el("b.main", "● New failures caught"), " and ", el("b.other", "● test time spent"), `, with ${exactPercent(setting.asked)} asked, as the slider stands. The dashed line is that promise.`]),
    overTime(dial),
    el("h2", "Calibration"),
    el("p.soft", "Points on the dashed line are exact. The cutoff comes from the scores of past failures, so the recall does not rest on the chances being right."),
    el("div.pair", recallTargetChart(report), riskChart(report)),
    ...importance(report),
    el("h2", "The flakiest and the slowest tests"),
    el("div.pair", flakiest(report), slowest(report)),
    el("h2", `Each failure that the replay missed at ${asked}`),
    el("p.soft", describeMisses(report)),
    entries(report.misses, missEntry),
    el("h2", "How soon each strategy finds a failure"),
    el("p.soft", "Had the whole suite run in each strategy's order, averaged over the broken runs. APFD is the share of the tests, and APFDc of their time, that is still to run when an average new failure shows. Higher is better."),
    table(
      report.strategies,
      [
        ["Strategy", (row) => row.strategy],
        ["#APFD", (row) => row.order?.apfd.toFixed(3) ?? "–"],
        ["#APFDc", (row) => row.order?.apfdc.toFixed(3) ?? "–"],
        ["#To the first failure", (row) => (row.order ? testTime(report, row.order.to_first_failure) : "–")],
      ],
      ownRow,
    ),
    ...efficiency(report),
    el("h2", "Every setting of the slider"),
    table(
      report.settings,
      [
        ["Asked", (row) => exactPercent(row.asked)],
        ["#Time saved", (row) => percent(row.time_saved)],
        ["#New failures caught", (row) => estimate(row.closed_loop.recall)],
        ["#Escapes a month", (row) => number(row.slipped_per_month)],
        ["#Broken runs needed", (row) => number(row.broken_runs_needed)],
      ],
      (row) => (row.supported ? "" : ".beyond"),
    ),
  ];
}

/** @param {number} value @param {number} max */
function bar(value, max = 1) {
  return Object.assign(el("progress.bar"), { value, max });
}

/** @param {ReportData} report @param {number} cost */
function testTime({ pace }, cost) {
  return pace.full_run_minutes === null ? count(cost, "test") : duration(cost);
}

/** @param {Dial} dial */
function overTime(dial) {
  const chart = new Chart("New failures caught and test time spent, period by period", 280);
  dial.followers.push(({ periods, asked }) => {
    const tip = (/** @type {number} */ k, /** @type {string} */ figure) => `${day(periods[k].from)} to ${day(periods[k].to)}: ${figure}`;
    /** @type {Point[]} */
    const recalls = periods.flatMap(({ recall }, x) => (recall ? [{ x, y: recall.value, interval: recall.interval, tip: tip(x, `${estimate(recall)} of ${count(recall.broken_runs, "broken run")}`) }] : []));
    /** @type {Point[]} */
    const costs = periods.flatMap(({ cost }, x) => (cost === null ? [] : [{ x, y: cost, tip: tip(x, percent(cost)) }]));
    chart.show({
      x: { title: "Periods of equal numbers of runs, by their start", ticks: periods.map((_, k) => k), label: (k) => day(periods[k].from) },
      y: shareAxis("Share"),
      guide: [[0, asked], [periods.length - 1, asked]],
      series: [{ kind: "other", points: costs, joined: true }, { kind: "main", points: recalls, joined: true }],
    });
  });
  return chart.element;
}

/** @param {ReportData} report */
function recallTargetChart({ settings }) {
  const points = settings.flatMap(({ asked, supported, closed_loop: { recall } }) =>
    recall ? [{ x: asked, y: recall.value, interval: recall.interval, kind: supported ? "" : "beyond", tip: `${exactPercent(asked)} asked: ${estimate(recall)}` }] : [],
  );
  const chart = new Chart("Recall delivered against recall asked", 280);
  const x = shareAxis("Recall asked", settings[0].asked);
  const y = shareAxis("Recall delivered", Math.min(x.ticks[0], ...points.map((point) => point.interval[0])));
  chart.show({ x, y, guide: [[x.ticks[0], x.ticks[0]], [1, 1]], series: [{ kind: "main", points, joined: false }] });
  return chart.element;
}

/** @param {ReportData} report */
function riskChart({ calibration }) {
  const bands = calibration.filter((band) => band.failures > 0);
  if (!bands.length) return el("p", "No scored test newly failed, so there are no chances to check.");
  const log = Math.log10;
  const points = bands.map(({ predicted, observed, failures, rows }) => ({
    x: log(predicted),
    y: log(observed.value),
    interval: /** @type {[number, number]} */ (observed.interval.map(log)),
    tip: `Given ${number(100 * predicted)}%: ${number(failures)} of ${count(rows, "result")} newly failed`,
  }));
  const all = points.flatMap((point) => [point.x, point.y]);
  const [low, high] = [Math.floor(Math.min(...all)), Math.ceil(Math.max(...all))];
  const ticks = Array.from({ length: Math.max(2, high - low + 1) }, (_, k) => low + k);
  const label = (/** @type {number} */ power) => `${number(100 * 10 ** power)}%`;
  const chart = new Chart("Share that newly failed against the chance that was given", 280);
  chart.show({
    x: { title: "Chance of a new failure that the model gave", ticks, label },
    y: { title: "Share that newly failed", ticks, label },
    guide: [[low, low], [high, high]],
    series: [{ kind: "main", points, joined: false }],
  });
  return chart.element;
}

/** @param {ReportData} report @returns {Node[]} */
function importance({ importance: features }) {
  if (!features.length) return [];
  return [
    el("h2", "What the model leans on"),
    el("p.soft", "Each feature's share of all that moves the latest trees' scores, over recent new failures and a sample of passes."),
    table(features.slice(0, 15), [
      ["Feature", (row) => el("span", `${sentence(row.meaning)} `, el("span.soft", row.feature))],
      ["#Share", (row) => percent(row.share)],
      ["", (row) => bar(row.share, features[0].share)],
    ]),
  ];
}

/** @param {ReportData} report */
function flakiest({ flakiest: tests }) {
  if (!tests.length) return el("p", "No test shows signs of being flaky.");
  return el(
    "div",
    el("p.soft", "A flake failed and passed on the same code. Failures that came and went did so on unrelated changes, with no fix."),
    table(tests, [
      ["Test", (row) => el("code", row.test)],
      ["#Flakes", (row) => number(row.flakes)],
      ["#Came and went", (row) => number(row.came_and_went)],
      ["#New failures", (row) => number(row.new_failures)],
      ["#Runs", (row) => number(row.runs)],
    ]),
  );
}

/** @param {ReportData} report */
function slowest({ slowest: tests }) {
  if (!tests.length) return el("p.soft", "The history has no durations, so the slowest tests are unknown.");
  return el(
    "div",
    el("p.soft", "By each test's latest duration."),
    table(tests, [
      ["Test", (row) => el("code", row.test)],
      ["#Time", (row) => duration(row.seconds ?? 0)],
      ["#New failures", (row) => number(row.new_failures)],
    ]),
  );
}

/** @param {ReportData} report */
function describeMisses({ missed, misses }) {
  if (!missed) return "It missed none.";
  const part = missed > misses.length ? ` The latest ${number(misses.length)} are here.` : "";
  return `It missed ${count(missed, "new failure")}, newest first.${part} The reasons are the features that lowered the test's log-odds most, beside the other tests of that change.`;
}

/** @param {Miss} miss */
function missEntry(miss) {
  const seconds = miss.expected_seconds === null ? "" : ` over ${duration(miss.expected_seconds)}`;
  const risk = miss.risk === null ? "" : `: a ${number(100 * miss.risk)}% chance${seconds}`;
  const caught = miss.change_was_caught ? "Another failure turned the build red." : "No new failure ran.";
  return el(
    "div.entry",
    el("p", el("b", el("code", miss.test)), ` ranked ${number(miss.rank)} of ${number(miss.tests)}, and ${number(miss.selected)} ran. ${caught}`),
    el("p.soft", `${place(miss)}, changing `, fileList(miss.files, miss.file_count)),
    el("p.soft", `It scored ${number(miss.score)}${risk}. The cutoff was ${number(miss.cutoff)}.`),
    el("ul", ...miss.reasons.map(({ meaning, shown, contribution }) => el("li", `${sentence(meaning)}: ${shown} `, el("span.soft", `(${contribution.toFixed(2)})`)))),
  );
}

/** @param {ReportData} report @returns {Node[]} */
function efficiency(report) {
  if (!report.efficiency.length) return [];
  const [coverage, defects, time, resources] = report.weights;
  const unit = report.pace.full_run_minutes === null ? "tests" : "seconds";
  /** @type {Record<string, string>} */
  const ways = {
    full: "Every test",
    incremental: `The selection at ${exactPercent(report.asked)}`,
    prioritised: "The riskiest 20% of the time",
    minimised: "One greedy cover, for every change",
  };
  return [
    el("h2", "Overall Efficiency Index"),
    el("p.soft", `Lukavenko and Delembovskyi's index: ${coverage} × coverage + ${defects} × defects detected + ${time} / time + ${resources} / resources. It depends on the units. Here time is ${unit} a run, and the others are shares of a full run's: covered elements, new failures and tests. Its last term grows without bound as fewer tests run, so read it beside the defects.`),
    table(report.efficiency, [
      ["Testing", (row) => el("span", row.name, el("div.soft", ways[row.name]))],
      ["#Coverage", (row) => row.coverage.toFixed(3)],
      ["#Defects", (row) => row.defects.toFixed(3)],
      [`#Time, ${unit}`, (row) => number(row.time)],
      ["#Resources", (row) => row.resources.toFixed(3)],
      ["#Index", (row) => row.index?.toFixed(4) ?? "–"],
    ]),
  ];
}
