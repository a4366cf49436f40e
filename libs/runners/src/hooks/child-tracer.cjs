// @ts-check
// Measures a process of Node.js that a test has started, as a part of that test.
//
// It reports when it exits. A test of which a child has left no report, as after a kill, counts as incomplete.
const Module = require("module");
const { isMainThread } = require("worker_threads");
const tracer = require("./node-tracer.cjs");
const { observe, watch } = require("./node-watch.cjs");

/**
 * Calls `choose` for a method's value each time that it is looked up. Unlike a wrapper, that adds no frame to a stack.
 * @param {any} owner @param {string} name @param {(current: Function) => Function} choose
 */
function onLookup(owner, name, choose) {
  let current = owner[name];
  Object.defineProperty(owner, name, {
    configurable: true,
    get: () => choose(current),
    set(value) {
      if (this === owner) current = value;
      else Object.defineProperty(this, name, { value, writable: true, enumerable: true, configurable: true });
    },
  });
}

/** A hook for `require` passes its output through `_compile`. Without a hook, V8 runs the file's own text. */
function watchHooksOfRequire() {
  const loaders = () => Object.values(require.extensions);
  const builtIn = loaders();
  onLookup(Module.prototype, "_compile", (compile) => {
    const holder = { compile };
    if (loaders().some((loader) => !builtIn.includes(loader))) observe(holder, "compile", tracer.noteCompiled);
    return holder.compile;
  });
}

/**
 * Calls `report` as the process exits, unless its own listeners are still to run. One more would show in their stacks.
 * @param {() => void} report
 */
function atExit(report) {
  let hasEnded = false;
  onLookup(process, "emit", (emit) => {
    if (Reflect.get(process, "_exiting") && !hasEnded) {
      hasEnded = true;
      if (process.listenerCount("exit") === 0) report();
    }
    return emit;
  });
}

/** @param {string} preload The file that has called this. @param {{runner: number, test: string}} owner */
module.exports = function start(preload, owner) {
  const option = tracer.childOption(preload);
  const options = process.env.NODE_OPTIONS ?? "";
  // The options of a process also apply to its threads.
  if (!isMainThread || !options.startsWith(option)) return;
  if (options === option) delete process.env.NODE_OPTIONS;
  else process.env.NODE_OPTIONS = options.slice(option.length + " ".length);
  if (!tracer.install()) return;

  watch.runsTests = true;
  watch.childOption = option;
  watchHooksOfRequire();
  tracer.startCounting();
  atExit(() => tracer.report({ runner: owner.runner, child_of: owner.test }));
};
