// @ts-check
// Reports each of Jest's test files as it ends.
const { exchange, emit, reportCases, reportFileFailure, finish } = require("./exchange.cjs");

/** @typedef {{fullName: string, status: string, invocations?: number}} Case */

/** @param {Case} result */
function outcomeOf({ status, invocations = 1 }) {
  if (status === "passed") return invocations > 1 ? "flaky" : "passed";
  return status === "failed" ? "failed" : "skipped";
}

module.exports = class {
  onRunStart() {
    if (exchange.order.keeps_coverage) require("./jest-tracer.cjs").beforeTests();
  }

  /**
   * @param {{path: string, context: {config: {id: string}}}} file
   * @param {{testResults: Case[], testExecError?: object, perfStats: {start: number, end: number, loadTestEnvironmentStart?: number}}} result
   */
  onTestFileResult(file, { testResults, testExecError, perfStats }) {
    const cases = testResults.map((result) => ({ name: result.fullName, outcome: outcomeOf(result) }));
    reportCases(file.path, file.context.config.id, cases);
    if (testExecError) reportFileFailure(file.path);
    const start = perfStats.loadTestEnvironmentStart || perfStats.start;
    finish(file.path, start ? (perfStats.end - start) / 1000 : null);
  }

  onRunComplete() {
    if (exchange.settings.has_session_check) emit("session_check");
  }
};
