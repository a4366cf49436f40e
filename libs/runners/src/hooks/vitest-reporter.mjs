// @ts-check
// Lists, filters, orders and reports Vitest's test files.
import { createRequire } from "node:module";
import { availableParallelism } from "node:os";

const { exchange, emit, nameOf, list, arrange } = createRequire(import.meta.url)("./exchange.cjs");

/** @typedef {{moduleId: string}} Specification */

export default class {
  /** @type {any} */
  vitest;

  /** @param {any} vitest */
  async onInit(vitest) {
    this.vitest = vitest;
    if (exchange.is_listing) return;
    const { coverage, sequence } = vitest.config;
    if (coverage.enabled && coverage.thresholds) emit("threshold", { name: "Vitest's coverage.thresholds" });
    if (exchange.is_partial) {
      vitest.config.passWithNoTests = true;
      for (const options of [coverage, vitest.coverageProvider?.options ?? {}]) options.thresholds = undefined;
    }
    const name = (/** @type {Specification} */ test) => nameOf(vitest.config.root, test.moduleId);
    const isVitestsOwn = sequence.sequencer.name === "BaseSequencer";
    sequence.sequencer = class extends sequence.sequencer {
      /** @param {Specification[]} tests */
      async sort(tests) {
        return arrange(await super.sort(tests), name, isVitestsOwn);
      }
    };
    if (vitest.reporters.length === 1) await this.restoreReporters();
  }

  /** A reporter on the command line, as this one is, replaces those of the configuration. */
  async restoreReporters() {
    const { vitest } = this;
    const configured = exchange.order.is_retry ? [] : [vitest.vite.config.test?.reporters ?? []].flat();
    const usual = process.env.GITHUB_ACTIONS === "true" ? ["default", "github-actions"] : ["default"];
    const builtIn = (await vitest.import("vitest/node")).ReportersMap ?? (await vitest.import("vitest/reporters")).ReportersMap;
    for (const entry of configured.length ? configured : usual) {
      const [name, options = {}] = [entry].flat();
      const load = async () => builtIn[name] ?? (await vitest.import(name === "html" ? "@vitest/ui/reporter" : name)).default;
      const reporter = typeof name === "string" ? new (await load())(options) : name;
      vitest.reporters.push(reporter);
      await reporter.onInit?.(vitest);
    }
  }

  /** @param {Specification[]} tests */
  async onTestRunStart(tests) {
    if (!exchange.is_listing) return;
    const { root, shard, sequence, maxWorkers, fileParallelism } = this.vitest.config;
    const sequencer = new sequence.sequencer(this.vitest);
    /** @type {Specification[]} */
    const sorted = await sequencer.sort(shard ? await sequencer.shard([...tests]) : [...tests]);
    const workers = fileParallelism === false ? 1 : Number(maxWorkers) || Math.max(availableParallelism() - 1, 1);
    list(root, sorted.map((test) => test.moduleId), workers);
    // Before the global set-up, and before any test.
    process.exit(0);
  }

  /** @param {any} module */
  onTestModuleEnd(module) {
    const test = nameOf(this.vitest.config.root, module.moduleId);
    for (const each of module.children.allTests()) {
      const { state } = each.result();
      const outcome = state === "passed" && each.diagnostic()?.flaky ? "flaky" : state;
      emit("case", { test, outcome: state === "pending" ? "skipped" : outcome });
    }
    if (module.state() === "failed" && module.children.allTests("failed").next().done) emit("case", { test, outcome: "failed" });
    const { duration, collectDuration, setupDuration, environmentSetupDuration } = module.diagnostic();
    const seconds = (duration + collectDuration + setupDuration + environmentSetupDuration) / 1000;
    // Under --bail, the cases that were still to come are reported as skipped.
    if (!this.vitest.isCancelling) emit("finished", { test, seconds });
  }

  /** @param {unknown} _ @param {unknown[]} errors */
  onTestRunEnd(_, errors) {
    if (errors.length && !this.vitest.config.dangerouslyIgnoreUnhandledErrors) {
      emit("fault", { message: "Vitest caught an error outside any test" });
    }
  }
}
