// @ts-check
// Lists, filters and orders Jest's test files, on top of the configured sequencer.
const { pathToFileURL } = require("url");
const { exchange, list, arrange, reportShard } = require("./exchange.cjs");

/** @typedef {{path: string, context: {config: object}}} Test */
const { sequencer, workers } = exchange.settings;
const hasOwnSequencer = !/@jest[\\/]test-sequencer/.test(sequencer);

module.exports = class {
  /** @param {object} options */
  constructor(options) {
    this.loading = import(pathToFileURL(sequencer).href).then((module) => {
      this.configured = new (module.default.default ?? module.default)(options);
      return this.configured;
    });
  }

  /** @param {Test[]} tests */
  async sort(tests) {
    /** @type {Test[]} */
    const sorted = await (await this.loading).sort(tests);
    if (exchange.is_listing) list(sorted.map((test) => test.path), workers);
    if (exchange.is_listing) require("./module-settings.cjs").reportJestModules(sorted);
    if (exchange.order.keeps_coverage) require("./jest-tracer.cjs").prepare([...new Set(sorted.map((test) => test.context.config))]);
    return arrange(sorted, { fileOf: (test) => test.path, hasOwnSequencer });
  }

  /** @param {Test[]} tests @param {{shardIndex: number, shardCount: number}} options */
  async shard(tests, options) {
    reportShard(options.shardIndex, options.shardCount);
    return (await this.loading).shard(tests, options);
  }

  /** @param {Test[]} tests */
  async allFailedTests(tests) {
    return (await this.loading).allFailedTests(tests);
  }

  /** @param {Test[]} tests @param {object} results */
  cacheResults(tests, results) {
    this.configured.cacheResults(tests, results);
  }
};
