// @ts-check
// Measures a process of Node.js that a test has started, as a part of that test.
//
// It reports when it exits. A test of which a child has left no report, as after a kill, counts as incomplete.
const Module = require("module");
const { isMainThread } = require("worker_threads");
const tracer = require("./node-tracer.cjs");
const { observe, watch } = require("./node-watch.cjs");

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
  // A hook for `require` passes its output through this.
  observe(Module.prototype, "_compile", tracer.noteCompiled);
  tracer.startCounting();
  const { emit } = process;
  const emitAndReport = new Proxy(emit, {
    apply(target, self, args) {
      try {
        return Reflect.apply(target, self, args);
      } finally {
        if (args[0] === "exit") tracer.report({ runner: owner.runner, child_of: owner.test });
      }
    },
  });
  Object.defineProperty(process, "emit", { value: emitAndReport, writable: true, configurable: true });
};
