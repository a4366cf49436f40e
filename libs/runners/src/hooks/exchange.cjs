// @ts-check
// What the hooks of Jest and Vitest share. `hook/mod.rs` describes the exchange.
const fs = require("node:fs");
const path = require("node:path");

/** @type {{is_listing: boolean, is_partial: boolean, order: {selected: string[], skipped: string[], is_retry: boolean}, settings: any}} */
const exchange = JSON.parse(fs.readFileSync(path.join(__dirname, "order.json"), "utf8"));

/** @param {string} event @param {object} fields */
function emit(event, fields) {
  fs.appendFileSync(path.join(__dirname, "events.jsonl"), JSON.stringify({ event, ...fields }) + "\n");
}

/** @param {string} root @param {string} file */
function nameOf(root, file) {
  return path.relative(root, file).split(path.sep).join("/");
}

/** @param {string} root @param {string[]} files @param {number} workers */
function list(root, files, workers) {
  for (const file of files) emit("listed", { test: nameOf(root, file), file });
  emit("complete", { workers });
}

/**
 * The tests that are not skipped. Unless `reorders` is false, they come in the order's order.
 * @template T
 * @param {T[]} tests @param {(test: T) => string} name @param {boolean} reorders
 */
function arrange(tests, name, reorders) {
  const skipped = new Set(exchange.order.skipped);
  const ranks = new Map(exchange.order.selected.map((test, rank) => [test, rank]));
  const rank = (/** @type {T} */ test) => (reorders ? (ranks.get(name(test)) ?? -1) : 0);
  return tests.filter((test) => !skipped.has(name(test))).sort((a, b) => rank(a) - rank(b));
}

module.exports = { exchange, emit, nameOf, list, arrange };
