// @ts-check
// What the hooks of Jest and Vitest share. `hook/mod.rs` describes the exchange.
// The oldest Node.js that Jest 29 runs on cannot require a name that starts with "node:".
const fs = require("fs");
const path = require("path");

/** @type {{is_listing: boolean, is_partial: boolean, order: {selected: string[], skipped: string[], is_retry: boolean, keeps_coverage: boolean, still_measured: string[]}, settings: any}} */
const exchange = JSON.parse(fs.readFileSync(path.join(__dirname, "order.json"), "utf8"));
const suiteRoot = fs.realpathSync(exchange.settings.suite_root);
const skipped = new Set(exchange.order.skipped);

/**
 * For each test, how many of the projects that have its file are yet to finish it, and how long the others took.
 * @type {Map<string, {projects: number, seconds: number | null}>}
 */
const unfinished = new Map();

/** @param {string} event @param {object} fields */
function emit(event, fields = {}) {
  fs.appendFileSync(path.join(__dirname, "events.jsonl"), JSON.stringify({ event, ...fields }) + "\n");
}

/** Tells the adapter what no event can. @param {string} name @param {string} text */
function leaveFile(name, text) {
  fs.writeFileSync(path.join(__dirname, name), text);
}

/** Says that the runner takes only one shard of its tests. @param {number} index @param {number} count */
function reportShard(index, count) {
  if (count > 1) leaveFile("shard", `${index}/${count}`);
}

/** Adds to what `v8_coverage.rs` learns of this process's tests. @param {object} fields */
function noteForCoverage(fields) {
  if (!exchange.order.keeps_coverage) return;
  fs.appendFileSync(path.join(__dirname, `coverage-${process.pid}.jsonl`), JSON.stringify({ runner: process.pid, ...fields }) + "\n");
}

/** The environment variables that a file reads by name. @param {string} file */
function variablesOf(file) {
  const text = fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "";
  return [...text.matchAll(/\benv(?:\??\.|\[["'`])(\w+)/g)].map(([, name]) => name);
}

/** The runner's own root moves with its options and its folder, so names start from the suite's. @param {string} file */
function nameOf(file) {
  return path.relative(suiteRoot, file).split(path.sep).join("/");
}

/** @param {string[]} files @param {number} workers */
function list(files, workers) {
  for (const file of files) emit("listed", { test: nameOf(file), file });
  emit("complete", { workers });
}

/**
 * The entries that are to run, in the order to run them in. An entry is one file in one project.
 * @template T
 * @param {T[]} entries
 * @param {{fileOf: (entry: T) => string, hasOwnSequencer: boolean, alwaysRuns?: (entry: T) => boolean}} options
 */
function arrange(entries, { fileOf, hasOwnSequencer, alwaysRuns = () => false }) {
  const named = entries.map((entry) => ({ entry, test: nameOf(fileOf(entry)) }));
  for (const { test } of named) {
    unfinished.set(test, { projects: (unfinished.get(test)?.projects ?? 0) + 1, seconds: null });
  }
  noteForCoverage({ entries: named.map(({ test }) => test) });
  const kept = named.filter(({ entry, test }) => !skipped.has(test) || alwaysRuns(entry));
  if (!exchange.settings.keep_order && !hasOwnSequencer) {
    const ranks = new Map(exchange.order.selected.map((test, rank) => [test, rank]));
    kept.sort((a, b) => (ranks.get(a.test) ?? -1) - (ranks.get(b.test) ?? -1));
  }
  return kept.map(({ entry }) => entry);
}

/**
 * Reports the cases of one file in one project. Cases of one name are told apart by their order.
 * @param {string} file @param {string} project @param {{name: string, outcome: string}[]} cases
 */
function reportCases(file, project, cases) {
  const test = nameOf(file);
  /** @type {Map<string, number>} */
  const seen = new Map();
  for (const { name, outcome } of cases) {
    const namesakes = seen.get(name) ?? 0;
    seen.set(name, namesakes + 1);
    emit("case", { test, outcome, id: JSON.stringify([project, name, namesakes]) });
  }
  if (cases.some(({ outcome }) => outcome === "failed")) noteForCoverage({ failed: test });
  if (cases.some(({ outcome }) => outcome === "skipped")) noteForCoverage({ with_skips: test, variables: variablesOf(file) });
}

/** One project has finished the file. The test ends with the last of them. @param {string} file @param {number | null} seconds */
function finish(file, seconds) {
  const test = nameOf(file);
  const progress = unfinished.get(test) ?? { projects: 1, seconds: null };
  progress.projects -= 1;
  noteForCoverage({ finished: test });
  if (seconds !== null) progress.seconds = (progress.seconds ?? 0) + seconds;
  if (progress.projects <= 0) emit("finished", { test, seconds: progress.seconds });
}

/** Reports a failure of the file that none of its cases shows, such as one in loading it. @param {string} file */
function reportFileFailure(file) {
  emit("case", { test: nameOf(file), outcome: "failed" });
  noteForCoverage({ failed: nameOf(file) });
}

module.exports = { exchange, emit, leaveFile, noteForCoverage, nameOf, list, arrange, reportCases, reportFileFailure, reportShard, finish };
