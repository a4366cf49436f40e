// @ts-check
// Lists, filters, orders and reports Vitest's test files.
// An old Vitest on an old Node.js must be able to load this, so that it can say which version is needed.
import { createRequire } from "module";
import os from "os";

const require = createRequire(import.meta.url);
const { exchange, emit, leaveFile, list, arrange, reportCases, reportFileFailure, reportShard, finish } = require("./exchange.cjs");
const tracer = exchange.order.keeps_coverage ? require("./vitest-tracer.cjs") : undefined;

/** @typedef {{moduleId: string, pool: string}} Specification */

/** The first Vitest that has all that this reporter uses. */
const OLDEST_VERSION = "3.2";

/** Vitest checks the types of all sources when it runs a type test, and only then. @param {Specification} test */
const checksTypes = (test) => test.pool === "typescript";

/** Why no tests can be selected for this command with this Vitest, if that is so. @param {any} vitest */
function obstacle({ version, mode, config }) {
  if (!version || version.localeCompare(OLDEST_VERSION, "en", { numeric: true }) < 0) {
    return `Shortlist needs Vitest ${OLDEST_VERSION} or later, and this is ${version ?? "older"}`;
  }
  if (mode === "benchmark") return "benchmarks cannot be selected";
  return config.mergeReports ? "with --merge-reports, none would run" : undefined;
}

/** @param {any} testCase */
function outcomeOf(testCase) {
  const { state } = testCase.result();
  if (state === "passed") return testCase.diagnostic()?.flaky ? "flaky" : "passed";
  return state === "failed" ? "failed" : "skipped";
}

/** @param {any} vitest */
async function builtInReporters(vitest) {
  return (await vitest.import("vitest/node")).ReportersMap ?? (await vitest.import("vitest/reporters")).ReportersMap;
}

export default class {
  /** @type {any} */
  vitest;
  /** Whether the user has a reporter that is not built in, and so may set the exit status. */
  hasSessionCheck = false;

  /** @param {any} vitest */
  async onInit(vitest) {
    this.vitest = vitest;
    if (exchange.is_listing) {
      const reason = obstacle(vitest);
      if (reason === undefined) return;
      leaveFile("obstacle", reason);
      process.exit(0);
    }
    const { coverage } = vitest.config;
    if (coverage.enabled && coverage.thresholds) emit("threshold", { name: "Vitest's coverage.thresholds" });
    if (exchange.is_partial) {
      for (const options of [coverage, vitest.coverageProvider?.options ?? {}]) options.thresholds = undefined;
    }
    this.wrapSequencer();
    if (vitest.reporters.length === 1) {
      await this.restoreReporters();
    } else {
      const builtIn = await builtInReporters(vitest);
      const others = vitest.config.reporters.filter((/** @type {any} */ entry) => !builtIn[entry[0]]);
      // This reporter is one of them.
      this.hasSessionCheck = others.length > 1;
    }
    tracer?.prepare(vitest);
  }

  wrapSequencer() {
    const { vitest } = this;
    const { config } = vitest;
    const { passWithNoTests, sequence } = config;
    const hasOwnSequencer = sequence.sequencer.name !== "BaseSequencer";
    const fileOf = (/** @type {Specification} */ test) => test.moduleId;
    let hasTests = false;
    sequence.sequencer = class extends sequence.sequencer {
      /** @param {Specification[]} tests */
      async sort(tests) {
        tracer?.beforeTests(vitest);
        const kept = arrange(await super.sort(tests), { fileOf, hasOwnSequencer, alwaysRuns: checksTypes });
        if (kept.length > 0) hasTests = true;
        // The setting also lets a file with no cases pass, so it is on only if no file is left.
        if (exchange.is_partial) config.passWithNoTests = passWithNoTests || !hasTests;
        return kept;
      }
    };
  }

  /** A reporter on the command line, as this one is, replaces those of the configuration. */
  async restoreReporters() {
    const { vitest } = this;
    const configured = exchange.order.is_retry ? [] : [vitest.vite.config.test?.reporters ?? []].flat();
    const usual = process.env.GITHUB_ACTIONS === "true" ? ["default", "github-actions"] : ["default"];
    const builtIn = await builtInReporters(vitest);
    for (const entry of configured.length ? configured : usual) {
      const [name, options = {}] = [entry].flat();
      if (!builtIn[name] && name !== "html") this.hasSessionCheck = true;
      const load = async () => builtIn[name] ?? (await vitest.import(name === "html" ? "@vitest/ui/reporter" : name)).default;
      const reporter = typeof name === "string" ? new (await load())(options) : name;
      vitest.reporters.push(reporter);
      await reporter.onInit?.(vitest);
    }
  }

  /** @param {Specification[]} tests */
  async onTestRunStart(tests) {
    if (!exchange.is_listing) return;
    const { shard, sequence, maxWorkers, fileParallelism } = this.vitest.config;
    const sequencer = new sequence.sequencer(this.vitest);
    /** @type {Specification[]} */
    const sorted = await sequencer.sort(shard ? await sequencer.shard([...tests]) : [...tests]);
    const workers = fileParallelism === false ? 1 : Number(maxWorkers) || Math.max((os.availableParallelism?.() ?? os.cpus().length) - 1, 1);
    if (shard) reportShard(shard.index, shard.count);
    if (sorted.some(checksTypes)) leaveFile("checks-types", "");
    list(sorted.map((test) => test.moduleId), workers);
    require("./module-settings.cjs").reportVitestModules(sorted);
    // Before the global set-up, and before any test.
    process.exit(0);
  }

  /** @param {any} module */
  onTestModuleEnd(module) {
    const cases = [...module.children.allTests()].map((each) => ({ name: each.fullName, outcome: outcomeOf(each) }));
    reportCases(module.moduleId, `${module.project.name} ${module.meta().typecheck ? "types" : "code"}`, cases);
    if (module.state() === "failed" && cases.every((each) => each.outcome !== "failed")) reportFileFailure(module.moduleId);
    const { duration, collectDuration, setupDuration, environmentSetupDuration } = module.diagnostic();
    const seconds = (duration + collectDuration + setupDuration + environmentSetupDuration) / 1000;
    tracer?.afterTest();
    // Under --bail, the cases that were still to come are reported as skipped.
    if (!this.vitest.isCancelling) finish(module.moduleId, seconds);
  }

  /** @param {unknown} _ @param {unknown[]} errors */
  onTestRunEnd(_, errors) {
    tracer?.afterTests(this.vitest);
    if (errors.length && !this.vitest.config.dangerouslyIgnoreUnhandledErrors) {
      emit("fault", { message: "Vitest caught an error outside any test" });
    }
    if (this.hasSessionCheck) emit("session_check");
  }
}
