// @ts-check
// Lists, filters and reports Playwright's test files.
const path = require("path");
const { exchange, emit, leaveFile, list, nameOf, reportShard } = require("./exchange.cjs");

/** @typedef {{name: string, dependencies: string[], teardown?: string, testIgnore: any}} Project */
/** @typedef {{version: string, projects: Project[], shard: {current: number, total: number} | null, workers: number, reporter: [string][]}} Config */
/** @typedef {{type?: string, parent?: Suite, location: {file: string}, suites: Suite[], tests: Case[], allTests(): Case[], project(): Project, _only?: boolean}} Suite */
/** @typedef {{id: string, parent: Suite, expectedStatus: string, results: unknown[], _only?: boolean}} Case */
/** @typedef {{files: string[][], support: string[], shard: {ids: string[], casesOfAllShards: number} | null}} Listed */

/** The first Playwright that has all that this reporter uses. */
const OLDEST_VERSION = "1.44";
/** Playwright reports this as an error, though it only follows from failed tests. */
const STOPPED_EARLY = "Testing stopped early after";

const skipped = new Set(exchange.order.skipped);
/** @param {string} file */
const isSkipped = (file) => skipped.has(nameOf(file));

/** The test file that Playwright loaded for a case, which a helper may have declared. @param {Case} test */
function fileOf(test) {
  let suite = test.parent;
  while (suite.type !== "file" && suite.parent) suite = suite.parent;
  return suite.location.file;
}

/** A list holds the cases that `.only` leaves out of a run. @param {Suite} suite @returns {boolean} */
function hasOnly(suite) {
  return Boolean(suite._only) || suite.tests.some((test) => test._only) || suite.suites.some(hasOnly);
}

/** The projects that run before or after this one. @param {Project} project @param {Project[]} projects */
function supportOf(project, projects) {
  const found = new Set([project]);
  for (const { dependencies, teardown } of found) {
    for (const other of projects) {
      if (dependencies.includes(other.name) || teardown === other.name) found.add(other);
    }
  }
  found.delete(project);
  return found;
}

/**
 * Makes each project ignore its skipped files. The set-up and teardown of a project that runs stay whole.
 * @param {Project[]} projects @param {string[][]} files The listed files of each project.
 */
function ignoreSkippedFiles(projects, files) {
  const entries = projects.map((project, index) => ({
    project,
    support: supportOf(project, projects),
    files: files[index] ?? [],
    ignored: (files[index] ?? []).filter(isSkipped),
  }));
  /** @typedef {(typeof entries)[number]} Entry */
  const runs = (/** @type {Entry} */ entry) => entry.ignored.length < entry.files.length;
  const usersOf = (/** @type {Entry} */ entry) => entries.filter((other) => other.files.length && other.support.has(entry.project));
  for (const entry of entries.filter(runs)) {
    // Under `--project`, a set-up runs only on behalf of a project that needs it, so one file of that runs too.
    const users = usersOf(entry).filter((user) => usersOf(user).length === 0);
    if (!users.some(runs)) users[0]?.ignored.shift();
  }
  const needed = entries.filter((entry) => usersOf(entry).some(runs));
  for (const { project, ignored } of entries.filter((entry) => !needed.includes(entry))) {
    const patterns = ignored.map((file) => new RegExp(`^${file.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`));
    project.testIgnore = [project.testIgnore, patterns].flat();
  }
}

/** How an attempt at a case ended, or null if it was cut short or never began. @param {Case} test @param {string} status */
function outcomeOf({ expectedStatus }, status) {
  if (status === "skipped") return expectedStatus === "skipped" ? "skipped" : null;
  if (status === "interrupted") return null;
  return status === expectedStatus ? "passed" : "failed";
}

module.exports = class {
  /** @type {Config | undefined} */
  config;
  /** The number of cases before the user's `--shard`. Older versions do not tell it. @type {number | undefined} */
  casesOfAllShards;
  /** For each file, the cases that have yet to end, and how long the others took. @type {Map<string, {open: Set<Case>, seconds: number}>} */
  progress = new Map();

  constructor() {
    // A test or a server may start another Playwright.
    delete process.env.PW_TEST_REPORTER;
  }

  /** Only reporters of this version see the configuration before the files are looked for. */
  version() {
    return "v2";
  }

  printsToStdio() {
    return false;
  }

  /** @param {Config} config */
  onConfigure(config) {
    this.config = config;
    if (exchange.is_listing) return;
    // Fewer files would be split into other shards.
    if (!config.shard && skipped.size) ignoreSkippedFiles(config.projects, exchange.settings.listed.files);
    if (config.reporter.some(([name]) => path.isAbsolute(name))) emit("session_check");
  }

  /**
   * Under the user's `--shard`, keeps the cases that the shard has listed, but for those of skipped files.
   * @param {{config: Config, suite: Suite, testRun: {skipSharding(): void, exclude(test: Case): void}}} run
   */
  async preprocess({ config, suite, testRun }) {
    const tests = suite.allTests();
    this.casesOfAllShards = tests.length;
    if (exchange.is_listing || !skipped.size) return;
    const { shard } = /** @type {Listed} */ (exchange.settings.listed);
    if (shard?.casesOfAllShards !== tests.length) return;
    const ids = new Set(shard.ids);
    const all = new Set(tests.map((test) => test.id));
    if (!shard.ids.every((id) => all.has(id))) return;
    const support = new Set(suite.suites.flatMap((each) => [...supportOf(each.project(), config.projects)]));
    const own = tests.filter((test) => ids.has(test.id));
    const isSupport = (/** @type {Case} */ test) => support.has(test.parent.project());
    const kept = new Set(own.filter((test) => !isSkipped(fileOf(test))));
    // A set-up runs only on behalf of a project that needs it.
    if ([...kept].some(isSupport)) {
      for (const project of suite.suites) {
        const cases = project.allTests().filter((test) => ids.has(test.id));
        if (cases.length && !cases.some((test) => kept.has(test))) kept.add(cases[0]);
      }
    }
    testRun.skipSharding();
    for (const test of tests.filter((each) => !kept.has(each))) {
      try {
        testRun.exclude(test);
      } catch (refusal) {
        // Playwright itself leaves out a set-up that nothing needs.
        if (!isSupport(test)) throw refusal;
      }
    }
  }

  /** @param {Suite} suite */
  onBegin(suite) {
    if (exchange.is_listing) return this.list(suite, /** @type {Config} */ (this.config));
    for (const test of suite.allTests()) {
      const file = fileOf(test);
      const progress = this.progress.get(file) ?? { open: new Set(), seconds: 0 };
      progress.open.add(test);
      this.progress.set(file, progress);
    }
  }

  /** @param {Suite} suite @param {Config} config */
  list(suite, { version, projects, shard, workers }) {
    if (version.localeCompare(OLDEST_VERSION, "en", { numeric: true }) < 0) {
      return leaveFile("obstacle", `Shortlist needs Playwright ${OLDEST_VERSION} or later, and this is ${version}`);
    }
    if (hasOnly(suite)) return leaveFile("obstacle", "a test file has `.only`, which chooses them");
    const filesOf = (/** @type {Project} */ project) =>
      suite.suites.filter((each) => each.project() === project).flatMap((each) => each.suites.map((file) => file.location.file));
    const { casesOfAllShards } = this;
    /** @type {Listed} */
    const listed = {
      files: projects.map(filesOf),
      support: projects.flatMap((project) => [...supportOf(project, projects)]).flatMap(filesOf).map(nameOf),
      shard: shard && casesOfAllShards ? { ids: suite.allTests().map((test) => test.id), casesOfAllShards } : null,
    };
    if (shard) reportShard(shard.current, shard.total);
    leaveFile("listed.json", JSON.stringify(listed));
    list(listed.files.flat(), workers);
  }

  /** @param {Case} test @param {{status: string, duration: number}} result */
  onTestEnd(test, { status, duration }) {
    const outcome = outcomeOf(test, status);
    const file = fileOf(test);
    const progress = this.progress.get(file);
    if (outcome === null || progress === undefined) return;
    const is_rerun = !progress.open.delete(test);
    emit("case", { test: nameOf(file), id: test.id, outcome, is_rerun });
    if (!is_rerun) progress.seconds += Math.max(duration, 0) / 1000;
    if (progress.open.size === 0) emit("finished", { test: nameOf(file), seconds: progress.seconds });
  }

  /** @param {{message?: string}} error */
  onError({ message = "" }) {
    if (!message.includes(STOPPED_EARLY)) emit("fault", { message: "Playwright met an error outside any test" });
  }

  // Older versions call each of these, whether or not a reporter has it.
  onTestBegin() {}
  onStepBegin() {}
  onStepEnd() {}
  onStdOut() {}
  onStdErr() {}
  onEnd() {}
  onExit() {}
};
