// The first screen: what each recall saves and misses.

/** The recall that is chosen, for all that follows it. */
class Dial {
  /** @param {ReportData} report */
  constructor({ settings, asked }) {
    this.settings = settings;
    this.place = settings.findIndex((setting) => setting.asked === asked);
    /** @type {((setting: Setting) => void)[]} */
    this.followers = [];
  }

  /** @param {number} place */
  turnTo(place) {
    this.place = place;
    this.followers.forEach((follow) => follow(this.settings[place]));
  }

  /** Refills an element at each turn. @param {string} tag @param {(setting: Setting) => Part[]} fill */
  live(tag, fill) {
    const element = el(tag);
    this.followers.push((setting) => element.replaceChildren(...el("div", ...fill(setting)).childNodes));
    return element;
  }
}

/** @param {ReportData} report @param {Dial} dial */
function tuning(report, dial) {
  const { pace } = report;
  const suite = report.suite === "default" ? "" : `, suite ${report.suite}`;
  const ranking = report.strategy === "model" ? "" : `, ranked by the baseline ${report.strategy}`;
  const leftOut = pace.selective_runs > 0 && ` The figures leave out the ${number(pace.selective_runs)} in which selection was on already, since their skipped tests have no outcome.`;
  const section = el(
    "section.tuning",
    el("h1", "What do I save, and what do I miss?"),
    el("p.soft.subtitle", el("b", report.title + suite), `: a replay of ${count(pace.runs, "run")} from ${day(pace.from)} to ${day(pace.to)}${ranking}. Each was decided before its results were seen.`, leftOut),
    el("p.soft", `In use: ${report.policy}.`),
    slider(report, dial),
    dial.live("div.tiles", (setting) => headlines(report, setting)),
    el("div.pair", curve(dial), el("div", dial.live("p.notice", (setting) => [caution(report, setting)]), configuration(report, dial), advice(report, dial))),
    dial.live("p.soft", (setting) => method(report, setting)),
  );
  dial.followers.push((setting) => section.classList.toggle("unsupported", !setting.supported));
  return section;
}

/** @param {ReportData} report @param {Dial} dial */
function slider({ settings }, dial) {
  const input = Object.assign(document.createElement("input"), { type: "range", id: "recall", min: "0", max: String(settings.length - 1) });
  input.oninput = () => dial.turnTo(Number(input.value));
  dial.followers.push((setting) => {
    input.value = String(dial.place);
    input.ariaValueText = exactPercent(setting.asked) + (setting.supported ? "" : ", not supported");
  });
  const stops = settings.map((setting, place) =>
    Object.assign(el(setting.supported ? "span" : "span.beyond", exactPercent(setting.asked).slice(0, -1)), {
      title: setting.supported ? "" : `Needs ${count(setting.broken_runs_needed, "broken run")}`,
      onclick: () => dial.turnTo(place),
    }),
  );
  const label = el("label", "Recall to ask for: ", dial.live("output", (setting) => [exactPercent(setting.asked)]));
  label.setAttribute("for", input.id);
  const whole = el("div.dial", label, input, el("div.stops", ...stops));
  whole.style.setProperty("--stops", String(settings.length));
  return whole;
}

/** @param {ReportData} report @param {Setting} setting */
function headlines({ pace, prices }, { closed_loop: { recall }, time_saved, slipped_per_month }) {
  const minutes = prices.full_run_minutes ?? pace.full_run_minutes;
  const amount = minutes === null ? "Counted in tests: the history has no durations" : `${duration(60 * minutes * pace.runs_per_month * time_saved)} of tests a month`;
  const interval = recall && `Likely ${percent(recall.interval[0])} to ${percent(recall.interval[1])}, from ${count(recall.broken_runs, "broken run")}`;
  return [
    tile("Test time saved", percent(time_saved), amount),
    tile("New failures caught", percent(recall?.value), interval ?? "No run broke between the periodic full runs"),
    tile("Broken changes that escape", recall ? `${number(slipped_per_month)} a month` : "–", `Of ${number(pace.broken_changes_per_month)} a month that selection has to catch`),
  ];
}

/** @param {ReportData} report @param {Setting} setting */
function caution({ broken_runs, pace, selects_without_model }, { asked, supported, broken_runs_needed, closed_loop: { recall }, open_loop }) {
  if (!supported) {
    const meanwhile = selects_without_model ? "The policy in use selects without them." : "Until then everything runs.";
    return `This history cannot support ${exactPercent(asked)}. That takes ${count(broken_runs_needed, "broken run")}, and it has ${number(broken_runs)}. ${meanwhile}`;
  }
  if (recall && recall.interval[1] < asked) {
    const cause = (open_loop.recall?.value ?? 0) > recall.value + 0.03 ? " Skipped tests went on failing unseen, which more full runs would show sooner." : "";
    return `The replay fell short of the ${exactPercent(asked)} asked.${cause}`;
  }
  if (2 * broken_runs_needed > broken_runs) {
    return `Everything ran until ${number(broken_runs_needed)} of the ${count(broken_runs, "broken run")} had come, so these figures are mostly of that wait. From now on, expect to save more and to miss more.`;
  }
  if (pace.protected_share > 0.6) {
    return `Runs on protected branches make up ${percent(pace.protected_share, 0)} of the runs, and those are always full. To select there too, set protected_branches = [].`;
  }
  if (pace.periodic_share > 0.4) {
    return `Periodic full runs make up ${percent(pace.periodic_share, 0)} of the runs, which limits any saving. A longer full_run_every would save more.`;
  }
  return null;
}

/** @param {Dial} dial */
function curve(dial) {
  const chart = new Chart("New failures caught against test time spent", 350);
  dial.followers.push((chosen) => {
    const points = dial.settings.flatMap((setting, place) => {
      const { recall, cost } = setting.closed_loop;
      const tip = `${exactPercent(setting.asked)} asked: ${estimate(recall)} caught, for ${percent(cost)} of the time`;
      const kind = `${setting.supported ? "" : "beyond"} ${setting === chosen ? "chosen" : ""}`;
      const label = setting === chosen ? `${exactPercent(setting.asked)} asked` : undefined;
      return recall && cost !== null ? [{ x: cost, y: recall.value, interval: recall.interval, tip, kind, label, pick: () => dial.turnTo(place) }] : [];
    });
    const lowest = Math.min(...points.map((point) => point.interval[0]), 0.9);
    const y = shareAxis("New failures caught, with the 95% interval", lowest);
    chart.show({ x: shareAxis("Test time spent, periodic full runs included"), y, series: [{ kind: "main", points, joined: true }] });
  });
  return chart.element;
}

/** @param {ReportData} report @param {Dial} dial */
function configuration({ config_table, has_budget }, dial) {
  const where = config_table ? ["Under ", el("code", config_table), " in "] : ["At the top of "];
  return el(
    "div",
    el("h3", ...where, el("code", "shortlist.toml"), has_budget && ", in place of the budget"),
    dial.live("pre", (setting) => [`recall = ${setting.asked}`]),
  );
}

/** The trainer's own rule, for prices that are typed here. @param {ReportData} report @param {Dial} dial */
function advice({ prices, pace, settings }, dial) {
  /** @type {[string, number | null][]} */
  const fields = [
    ["Cost of a CI minute", prices.minute_cost],
    ["Cost of an escape", prices.escape_cost],
    ["Minutes in a full run", prices.full_run_minutes ?? pace.full_run_minutes],
  ];
  const inputs = fields.map(([, value]) =>
    Object.assign(document.createElement("input"), { type: "number", min: "0", step: "any", value: value === null ? "" : String(+value.toPrecision(4)) }),
  );
  const verdict = el("p.verdict");
  const recommend = () => {
    const [minute, escape, minutes] = inputs.map((input) => input.valueAsNumber);
    if (![minute, escape, minutes].every((value) => value >= 0)) {
      return verdict.replaceChildren(el("span.soft", "Fill these in, in any one currency. An escape is a broken change that selection lets pass."));
    }
    const everything = minute * minutes * pace.runs_per_month;
    /** @param {Setting} setting */
    const cost = (setting) => everything * (1 - setting.time_saved) + escape * setting.expected_slips_per_month;
    const tried = settings.filter((setting) => setting.supported && setting.closed_loop.broken_runs > 0).reverse();
    const [best] = tried.filter((setting) => cost(setting) < everything).sort((a, b) => cost(a) - cost(b));
    if (!best) return verdict.replaceChildren(el("b", "Run everything"), `, for ${number(everything)} a month. No supported recall costs less.`);
    const button = Object.assign(el("button", "Show it"), { onclick: () => dial.turnTo(settings.indexOf(best)) });
    const comparison = ` costs the least: ${number(cost(best))} a month in minutes and escapes, against ${number(everything)} to run everything. `;
    verdict.replaceChildren(el("b", `recall = ${best.asked}`), comparison, button);
  };
  inputs.forEach((input) => (input.oninput = recommend));
  recommend();
  return el("div", el("h3", "Which recall pays best?"), el("div.prices", ...fields.map(([name], k) => el("label", name, inputs[k]))), verdict);
}

/** @param {ReportData} report @param {Setting} setting @returns {Part[]} */
function method({ pace, flags }, { asked, open_loop }) {
  const command = `shortlist-trainer evaluate${flags} --recall ${asked} --closed-loop --as-configured`;
  return [
    `The selector saw only the tests that it ran. Your configuration makes ${percent(pace.periodic_share, 0)} of the runs periodic full ones, which cost their whole time and earn no recall. `,
    pace.protected_share > 0 ? `${percent(pace.protected_share, 0)} of the runs were on protected branches, which are full too. ` : "",
    "Each setting is a replay of its own, so a higher one can happen to cost less. To check this one:",
    el("code.command", ...command.split(" ").flatMap((word) => [el("span", word), " "])),
    `Without the last two flags it sees every outcome and has no full runs, and catches ${percent(open_loop.recall?.value)} for ${percent(open_loop.cost)} of the time.`,
  ];
}
