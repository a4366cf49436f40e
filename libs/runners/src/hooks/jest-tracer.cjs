// @ts-check
// Measures each of Jest's test files. It is loaded in Jest's main process, and into each of its workers.
//
// Jest's configuration stays as it is, since it is a part of the key of every cached transform.
const childProcess = require("child_process");
const fs = require("fs");
const inspector = require("inspector");
const { createRequire } = require("module");
const path = require("path");
const { getHeapStatistics } = require("v8");
const workerThreads = require("worker_threads");
const { nameOf, noteForCoverage } = require("./exchange.cjs");
const { jestConfigsIn } = require("./named-inputs.cjs");
const tracer = require("./node-tracer.cjs");
const { observe } = require("./node-watch.cjs");

/** Garbage is collected once the heap has grown by this many bytes. */
const GARBAGE_BYTES = 128 << 20;
/** These transformers see the types of the whole program, unless they are told to take each file alone. */
const TYPE_CHECKERS = /[\\/](ts-jest|jest-preset-angular)[\\/]/;
/** An earlier ts-jest checks types whatever the tsconfig says. */
const FIRST_TS_JEST_TO_ISOLATE = "29.3";

const isWorker = tracer.hidePreload(__filename);
const mainProcess = isWorker && workerThreads.isMainThread ? process.ppid : process.pid;
/** It lists the modules that the projects have as `testRunner`. */
const frameworksFile = path.join(__dirname, `frameworks-${mainProcess}.json`);
/** The scripts that were loaded outside the sandbox, such as environments. They outlast a test. @type {Set<string>} */
const outside = new Set();
/** The folders in which Jest may have found its configurations. */
const configFolders = new Set([process.cwd()]);
let heapAfterCollection = 0;
let isMeasuring = false;
let hasRunTest = false;

/** When V8 starts to count, it keeps alive the earlier tests that have not been collected yet. */
async function collectGarbage() {
  const heap = () => getHeapStatistics().used_heap_size;
  heapAfterCollection ||= heap();
  if (heap() < heapAfterCollection + GARBAGE_BYTES) return;
  const session = new inspector.Session();
  session.connect();
  await new Promise((resolve) => session.post("HeapProfiler.collectGarbage", resolve));
  // The answer comes while V8 still uses the session.
  await new Promise((resolve) => setImmediate(resolve));
  session.disconnect();
  heapAfterCollection = heap();
}

/** @typedef {(...args: any[]) => Promise<unknown>} Framework */

/** @param {Framework} framework @returns {Framework} */
function measured(framework) {
  return async (...args) => {
    const [globalConfig, , , runtime, file] = args;
    hasRunTest = true;
    const isWanted = tracer.needsMeasuring(file);
    const owner = { runner: mainProcess, test: nameOf(file) };
    if (isWanted) tracer.traceChildrenFor(owner);
    const finish = () => {
      for (const script of [...tracer.watch.uses.loaded, ...tracer.requiredFiles()]) outside.add(script);
      if (isWanted) tracer.report(owner, [...outside]);
      tracer.reportLasting(mainProcess);
      tracer.stopCounting();
      tracer.forget();
    };
    // Jest's own coverage is read after the framework has returned, and before the runtime is torn down.
    runtime.teardown = function () {
      delete this.teardown;
      finish();
      return this.teardown();
    };
    if (isWanted && !(globalConfig.collectCoverage && globalConfig.coverageProvider === "v8")) {
      await collectGarbage();
      tracer.startCounting();
    }
    return framework(...args);
  };
}

function wrapFrameworks() {
  for (const file of JSON.parse(fs.readFileSync(frameworksFile, "utf8"))) {
    // One of the project's own may need Jest's transformers to load. Its tests are not measured.
    if (tracer.projectPath(file) !== undefined) continue;
    const exported = require(file);
    const module = require.cache[require.resolve(file)];
    if (module) module.exports = measured(exported.default ?? exported);
  }
}

/** Whether a project's tsconfig has ts-jest compile each file alone. @param {string} rootDir @param {any} tsconfig */
function hasIsolatedModules(rootDir, tsconfig) {
  try {
    const load = createRequire(path.join(rootDir, "package.json"));
    if (load("ts-jest/package.json").version.localeCompare(FIRST_TS_JEST_TO_ISOLATE, "en", { numeric: true }) < 0) return false;
    if (tsconfig?.isolatedModules !== undefined) return tsconfig.isolatedModules;
    const ts = load("typescript");
    const named = typeof tsconfig === "string" ? path.resolve(rootDir, tsconfig.replace("<rootDir>", rootDir)) : undefined;
    const host = { ...ts.sys, readDirectory: () => [], onUnRecoverableConfigFileDiagnostic() {} };
    return ts.getParsedCommandLineOfConfigFile(named ?? ts.findConfigFile(rootDir, ts.sys.fileExists), {}, host).options.isolatedModules;
  } catch {
    return false;
  }
}

/** @param {{transform: [string, string, any][], globals: any, rootDir: string}} config */
function checksTypes({ transform, globals, rootDir }) {
  return transform.some(([, module, own]) => {
    const options = { ...globals?.["ts-jest"], ...own };
    return TYPE_CHECKERS.test(module) && !(options.isolatedModules ?? hasIsolatedModules(rootDir, options.tsconfig));
  });
}

/** Call it in the main process, before the global set-up. @param {any[]} configs The projects' configurations. */
function prepare(configs) {
  if (!tracer.isWanted || isMeasuring) return;
  noteForCoverage({ checks_types: configs.some(checksTypes) });
  if (!tracer.install()) return;
  fs.writeFileSync(frameworksFile, JSON.stringify([...new Set(configs.map((config) => config.testRunner))]));
  for (const { rootDir } of configs) configFolders.add(rootDir);
  wrapFrameworks();
  isMeasuring = true;
}

/** A worker that starts after this process has run a test is that test's own. @param {unknown} file @param {any} options */
function preloadIntoWorker(file, options) {
  if (!hasRunTest && /[\\/]jest-worker[\\/]/.test(String(file))) options.execArgv = [...(options.execArgv ?? []), tracer.preloadOption(__filename)];
}

/** Call it in the main process, after the global set-up and before any test. */
function beforeTests() {
  if (!isMeasuring) return;
  tracer.reportSetUp([...configFolders].flatMap(jestConfigsIn));
  tracer.watch.runsTests = true;
  observe(childProcess, "fork", (file, _, options) => preloadIntoWorker(file, options));
  observe(workerThreads, "Worker", preloadIntoWorker);
  // The global teardown is loaded last of all.
  process.once("exit", () => {
    tracer.forget();
    tracer.reportShared();
  });
}

if (isWorker && fs.existsSync(frameworksFile) && tracer.install()) {
  tracer.watch.runsTests = true;
  wrapFrameworks();
}

module.exports = { prepare, beforeTests };
