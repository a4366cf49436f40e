// @ts-check
// Yarn 2 and later cannot be given a shell, so this plugin is their relay for scripts. `relay/mod.rs` describes the exchange.
const net = require("net");
const path = require("path");
const readline = require("readline");

/** @typedef {{script: string, args: string[], cwd: string, env: Record<string, string>, stdin: unknown, stdout: unknown, stderr: unknown}} Script */
/** @typedef {(text: string, args: string[], options: object) => Promise<number>} Shell */

/**
 * Runs the text of an order in Yarn's own shell.
 * @param {Shell} execute @param {Script} script @param {{words: string[], variables: Record<string, string | null>}} invocation
 */
function run(execute, { args, cwd, env, stdin, stdout, stderr }, { words, variables }) {
  const kept = Object.entries({ ...env, ...variables }).filter(([, value]) => value !== null);
  return execute(words[words.length - 1], args, { cwd, env: Object.fromEntries(kept), stdin, stdout, stderr });
}

/** Carries out Shortlist's orders for a script, and gives its exit status. @param {Shell} execute @param {Script} script */
async function relay(execute, script) {
  const socket = net.connect(path.join(__dirname, "socket"));
  const send = (/** @type {unknown} */ message) => socket.write(JSON.stringify(message) + "\n");
  try {
    send({ subject: { script: script.script }, folder: script.cwd, variables: script.env });
    for await (const line of readline.createInterface({ input: socket })) {
      const order = JSON.parse(line);
      if ("exit" in order) return order.exit;
      if ("become" in order) return await run(execute, script, order.become);
      send(await run(execute, script, order.run));
    }
    throw new Error("a script has lost touch with `shortlist run`");
  } finally {
    socket.destroy();
  }
}

module.exports = {
  name: "shortlist",
  /** @param {(name: string) => {execute: Shell}} requireFromYarn */
  factory: (requireFromYarn) => ({
    hooks: {
      /** @param {unknown} _executor @param {unknown} _project @param {unknown} _package @param {string} _name @param {Script} script */
      wrapScriptExecution: async (_executor, _project, _package, _name, script) => () => relay(requireFromYarn("@yarnpkg/shell").execute, script),
    },
  }),
};
