// Writes a JUnit report of `node --test` for Shortlist, with one case for each test file.
import { relative, resolve } from "node:path";

const escaped = (text) => text.replace(/[<>&"]/g, (letter) => `&#${letter.charCodeAt(0)};`);

export default async function* (events) {
  yield "<testsuite>\n";
  for await (const { type, data } of events) {
    // Node reports each file as a test of its own, under its path.
    if (type !== "test:complete" || data.nesting !== 0 || resolve(data.name) !== data.file) continue;
    const file = escaped(relative(".", data.file));
    const failure = data.details.error ? "<failure/>" : "";
    yield `<testcase name="${file}" file="${file}" time="${data.details.duration_ms / 1000}">${failure}</testcase>\n`;
  }
  yield "</testsuite>\n";
}
