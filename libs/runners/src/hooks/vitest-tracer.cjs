// @ts-check
// Measures each of Vitest's test files. It is loaded in Vitest's main process, and into each of its workers.
//
// A worker that runs several files may keep their modules. So each file gets all that the worker has used by its end.
const fs = require("fs");
const path = require("path");
const { isMainThread } = require("worker_threads");
const tracer = require("./node-tracer.cjs");

/** The pools of Vitest 3, each of which has its own options for Node.js. */
const POOLS = ["forks", "threads", "vmForks", "vmThreads"];

const isWorker = tracer.hidePreload(__filename);
const mainProcess = isWorker && isMainThread ? process.ppid : process.pid;
/** It exists if the user measures coverage with V8. */
const ownCoverageFile = path.join(__dirname, `own-coverage-${mainProcess}`);
/** The states of the worker that already report their files. */
const followed = new WeakSet();
/** How far the main process has come. @type {"not measuring" | "setting up" | "testing"} */
let phase = "not measuring";

/** Has the worker report each file when it tells Vitest that the file has ended. @param {any} context */
function follow(context) {
  const state = context.__vitest_worker__;
  if (!state?.rpc || followed.has(state)) return;
  followed.add(state);
  const files = state.ctx.files.map((/** @type {any} */ file) => file.filepath ?? file);
  const isNeedless = state.config.isolate && !files.some(tracer.needsMeasuring);
  // Counting would keep the context of every file in memory.
  if (isNeedless || context !== globalThis) tracer.stopCounting();
  state.rpc = new Proxy(state.rpc, {
    get(rpc, name) {
      try {
        if (name === "onAfterSuiteRun" && tracer.needsMeasuring(state.filepath)) tracer.reportTest(state.filepath, mainProcess);
      } catch {
        // A test with no record counts as not measured.
      }
      return rpc[name];
    },
  });
}

/** Call it in the main process, before the global set-up. @param {any} vitest */
function prepare(vitest) {
  if (!tracer.isWanted || !tracer.install()) return;
  const { coverage } = vitest.config;
  if (coverage.enabled && coverage.provider !== "istanbul") fs.writeFileSync(ownCoverageFile, "");
  const preload = (/** @type {any} */ options) => ({ ...options, execArgv: [...(options?.execArgv ?? []), tracer.preloadOption(__filename)] });
  if (vitest.version.startsWith("3.")) {
    const { config } = vitest;
    config.poolOptions = { ...config.poolOptions, ...Object.fromEntries(POOLS.map((pool) => [pool, preload(config.poolOptions?.[pool])])) };
  } else {
    for (const { config } of vitest.projects) config.execArgv = preload(config).execArgv;
  }
  phase = "setting up";
}

/** The servers of Vite that transform the modules. @param {any} vitest @returns {any[]} */
const serversOf = (vitest) => [vitest, ...vitest.projects].map((project) => project.vite);

/** Call it in the main process, after the global set-up and before any test. @param {any} vitest */
function beforeTests(vitest) {
  if (phase !== "setting up") return;
  tracer.reportShared(serversOf(vitest).flatMap(({ config }) => config.configFileDependencies ?? []));
  phase = "testing";
}

/** Reports what plugins have read, such as a part of a style sheet. It is no module, so no worker sees it. @param {any} vitest */
function afterTest(vitest) {
  if (phase !== "testing") return;
  const graphs = serversOf(vitest).flatMap((server) => Object.values(server.environments ?? { server }).map((each) => each.moduleGraph));
  const isModule = (/** @type {string} */ file) =>
    graphs.some((graph) => [...(graph.getModulesByFile(tracer.absolutePath(file)) ?? [])].some((module) => module.id));
  tracer.reportShared([], (file) => !isModule(file));
}

if (isWorker && tracer.install(follow)) {
  tracer.watch.runsTests = true;
  if (!fs.existsSync(ownCoverageFile)) tracer.startCounting();
}

module.exports = { prepare, beforeTests, afterTest };
