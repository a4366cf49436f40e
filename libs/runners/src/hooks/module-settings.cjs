// @ts-check
// Reports the set-up files and the aliases of each project, as the runner has resolved them.
const path = require("path");
const { emit, nameOf } = require("./exchange.cjs");

/** @typedef {{pattern: string, replacements: string[]}} Alias */
/** @typedef {{name: string, root: string, set_up_files: string[], aliases: Alias[], search_folders: string[]}} Settings */

/** The absolute paths among some settings. The others name what is built in. @param {unknown[]} values */
function filesAmong(values) {
  return values.flat().flatMap((value) => (typeof value === "string" && path.isAbsolute(value) ? [value] : []));
}

/** Writes `$1` as `${1}`, and `$&` as `${0}`, and protects any other dollar sign. @param {string} text */
function withBracedGroups(text) {
  return text.replace(/\$(\d+|&)?/g, (_, group) => (group ? `\${${group === "&" ? 0 : group}}` : "$$"));
}

/** @param {any} config @returns {Settings} */
function ofJest(config) {
  const { setupFiles, setupFilesAfterEnv, globalSetup, globalTeardown, testEnvironment, snapshotSerializers } = config;
  const transformers = (config.transform ?? []).map((/** @type {string[]} */ entry) => entry[1]);
  const loaders = [config.snapshotResolver, config.resolver, config.runner, config.testRunner, transformers];
  /** @type {[string, string | string[]][]} */
  const mappings = config.moduleNameMapper ?? [];
  return {
    name: config.displayName?.name ?? config.id,
    root: config.rootDir,
    set_up_files: filesAmong([setupFiles, setupFilesAfterEnv, globalSetup, globalTeardown, testEnvironment, snapshotSerializers, ...loaders]),
    // Jest replaces the whole name, wherever the pattern matches in it.
    aliases: mappings.map(([pattern, to]) => ({ pattern: `^.*?(?:${pattern}).*$`, replacements: [to].flat().map(withBracedGroups) })),
    search_folders: [...(config.modulePaths ?? []), ...config.moduleDirectories].filter((folder) => folder !== "node_modules"),
  };
}

/** @param {{find: string | RegExp, replacement: unknown}} alias @returns {Alias} */
function ofViteAlias({ find, replacement }) {
  const text = String(replacement);
  if (typeof find !== "string") {
    return { pattern: (find.ignoreCase ? "(?i)" : "") + find.source, replacements: [withBracedGroups(text)] };
  }
  const escaped = find.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return { pattern: `^${escaped}(/.*)?$`, replacements: [text.split("$").join("$$") + "${1}"] };
}

/** @param {any} project @returns {Settings} */
function ofVitest({ name, config, vite, vitest }) {
  const { root, setupFiles, globalSetup, snapshotSerializers, snapshotEnvironment, runner, diff, environment } = config;
  const ownEnvironment = /^[./]/.test(environment) ? path.resolve(root, environment) : undefined;
  const configurations = [vite.config.configFile, vitest.vite.config.configFile];
  const shared = [vitest.config.globalSetup, ...configurations];
  return {
    name,
    root,
    set_up_files: filesAmong([setupFiles, globalSetup, snapshotSerializers, snapshotEnvironment, runner, diff, ownEnvironment, ...shared]),
    aliases: (vite.config.resolve.alias ?? []).map(ofViteAlias),
    search_folders: [],
  };
}

/**
 * @param {[project: any, file: string][]} entries
 * @param {(project: any) => Settings} settingsOf
 */
function report(entries, settingsOf) {
  /** @type {Map<any, string[]>} */
  const testsByProject = new Map();
  for (const [project, file] of entries) {
    const tests = testsByProject.get(project) ?? [];
    tests.push(nameOf(file));
    testsByProject.set(project, tests);
  }
  for (const [project, tests] of testsByProject) emit("modules", { tests, settings: settingsOf(project) });
}

module.exports = {
  /** @param {any[]} tests */
  reportJestModules: (tests) => report(tests.map((test) => [test.context.config, test.path]), ofJest),
  /** @param {any[]} tests */
  reportVitestModules: (tests) => report(tests.map((test) => [test.project, test.moduleId]), ofVitest),
};
