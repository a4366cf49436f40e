// @ts-check
// Measures each of Vitest's test files. It is loaded in Vitest's main process, and into each of its workers.
//
// A worker that runs several files may keep their modules. So each file gets all that the worker has used by its end.
const fs = require("fs");
const path = require("path");
const { isMainThread } = require("worker_threads");
const { nameOf } = require("./exchange.cjs");
const tracer = require("./node-tracer.cjs");

/** The pools of Vitest 3, each of which has its own options for Node.js. */
const POOLS = ["forks", "threads", "vmForks", "vmThreads"];

const isWorker = tracer.hidePreload(__filename);
const mainProcess = isWorker && isMainThread ? process.ppid : process.pid;
/** It exists if the user measures coverage with V8. */
const ownCoverageFile = path.join(__dirname, `own-coverage-${mainProcess}`);
/** The states of the worker that already report their files. */
const followed = new WeakSet();
/** What the main process has used while tests ran. @type {(typeof tracer.watch.uses)[]} */
const usesDuringTests = [];
/** How far the main process has come. @type {"not measuring" | "setting up" | "testing"} */
let phase = "not measuring";

/**
 * Has the worker report each file when it has no current task any more. That is after the file's hooks and fixtures,
 * and after Vitest has read its own coverage.
 * @param {any} context
 */
function follow(context) {
  const state = context.__vitest_worker__;
  if (!state?.ctx || followed.has(state)) return;
  followed.add(state);
  /** @type {string[]} */
  const files = state.ctx.files.map((/** @type {any} */ file) => file.filepath ?? file);
  // The names are made now, since a test may mock the functions of `path`.
  const owners = new Map(files.filter(tracer.needsMeasuring).map((file) => [file, { runner: mainProcess, test: nameOf(file) }]));
  const isNeedless = state.config.isolate && owners.size === 0;
  // Counting would keep the context of every file in memory.
  if (isNeedless || context !== globalThis) tracer.stopCounting();
  // In a worker with several files, one may leave a child process for the next.
  if (state.config.isolate && files.length === 1) for (const owner of owners.values()) tracer.traceChildrenFor(owner);
  let { current } = state;
  Object.defineProperty(state, "current", {
    enumerable: true,
    configurable: true,
    get: () => current,
    set(task) {
      current = task;
      const owner = task === undefined ? owners.get(state.filepath) : undefined;
      if (owner === undefined) return;
      // Vitest 3 compiles a module without the query that its id has.
      for (const id of state.moduleCache?.keys() ?? []) tracer.noteQuery(id);
      tracer.report(owner);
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
  tracer.reportSetUp(serversOf(vitest).flatMap(({ config }) => config.configFileDependencies ?? []));
  phase = "testing";
}

/** Call it in the main process after each test file. What is read after the last is for reports. */
function afterTest() {
  if (phase === "testing") usesDuringTests.push(tracer.takeUses());
}

/** Reports what plugins have read, such as a part of a style sheet. It is no module, so no worker sees it. @param {any} vitest */
function afterTests(vitest) {
  if (phase !== "testing") return;
  const graphs = serversOf(vitest).flatMap((server) => Object.values(server.environments ?? { server }).map((each) => each.moduleGraph));
  const tests = new Set(vitest.state.getPaths());
  const isModule = (/** @type {string} */ file) =>
    tests.has(file) || graphs.some((graph) => [...(graph.getModulesByFile(file) ?? [])].some((module) => module.id));
  for (const uses of usesDuringTests) {
    for (const files of [uses.opened, uses.loaded]) {
      for (const file of files) if (isModule(tracer.absolutePath(file))) files.delete(file);
    }
    tracer.reportShared(uses);
  }
}

if (isWorker && tracer.install(follow)) {
  tracer.watch.runsTests = true;
  if (!fs.existsSync(ownCoverageFile)) tracer.startCounting();
}

module.exports = { prepare, beforeTests, afterTest, afterTests };
