// @ts-check
// Reports each of Jest's test files as it ends.
const { exchange, emit, nameOf } = require("./exchange.cjs");

/** @typedef {{status: string, invocations?: number}} Case */

/** @param {Case} result */
function outcomeOf({ status, invocations = 1 }) {
  if (status === "passed") return invocations > 1 ? "flaky" : "passed";
  return status === "failed" ? "failed" : "skipped";
}

module.exports = class {
  /**
   * @param {{path: string}} file
   * @param {{testResults: Case[], testExecError?: object, perfStats: {start: number, end: number, loadTestEnvironmentStart?: number}}} result
   */
  onTestFileResult(file, { testResults, testExecError, perfStats }) {
    const test = nameOf(exchange.settings.root, file.path);
    for (const result of testResults) emit("case", { test, outcome: outcomeOf(result) });
    if (testExecError) emit("case", { test, outcome: "failed" });
    const start = perfStats.loadTestEnvironmentStart || perfStats.start;
    emit("finished", { test, seconds: start ? (perfStats.end - start) / 1000 : null });
  }
};
