// Builds elements and spells numbers. A string only ever becomes a text node, so no name is read as markup.

/** @param {string} tag such as `p.soft` @param {...Part} parts @returns {HTMLElement} */
function el(tag, ...parts) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  element.append(...parts.filter((part) => part !== null && part !== false));
  return element;
}

/** @param {string} label @param {string} figure @param {string} note */
function tile(label, figure, note) {
  return el("div.tile", el("span", label), el("b", figure), el("span.soft", note));
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {[string, (row: Row) => Part][]} columns a heading that starts with `#` is that of numbers
 * @param {(row: Row) => string} kind
 */
function table(rows, columns, kind = () => "") {
  /** @param {string} tag @param {string} heading @param {Part} content */
  const cell = (tag, heading, content) => el(heading.startsWith("#") ? `${tag}.number` : tag, content);
  const head = el("tr", ...columns.map(([heading]) => cell("th", heading, heading.replace(/^#/, ""))));
  const body = rows.map((row) => el(`tr${kind(row)}`, ...columns.map(([heading, of]) => cell("td", heading, of(row)))));
  return el("div.scroll", el("table", el("thead", head), el("tbody", ...body)));
}

/** The first few entries, and a button for the rest. @template Row @param {Row[]} rows @param {(row: Row) => Node} entry */
function entries(rows, entry, shown = 8) {
  const list = el("div", ...rows.slice(0, shown).map(entry));
  const button = el("button.more", `Show all ${number(rows.length)}`);
  button.onclick = () => {
    rows.slice(shown).forEach((row) => list.append(entry(row)));
    button.remove();
  };
  return el("div", list, rows.length > shown && button);
}

/** @param {number} value */
function number(value) {
  return value.toLocaleString("en-US", value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: value >= 10 ? 3 : 2 });
}

/** @param {number | null | undefined} share */
function percent(share, decimals = 1) {
  return share === null || share === undefined ? "–" : `${(100 * share).toFixed(decimals)}%`;
}

/** With no more digits than it has. @param {number} share */
function exactPercent(share) {
  return `${+(100 * share).toFixed(4)}%`;
}

/** @param {Estimate | null} recall */
function estimate(recall) {
  return recall ? `${percent(recall.value)} (${(100 * recall.interval[0]).toFixed(0)}–${percent(recall.interval[1], 0)})` : "–";
}

/** @param {number} amount @param {string} noun */
function count(amount, noun) {
  return `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

/** @param {number} seconds */
function duration(seconds) {
  return seconds >= 7200 ? `${number(seconds / 3600)} h` : seconds >= 120 ? `${number(seconds / 60)} min` : `${number(seconds)} s`;
}

/** @param {string} words */
function sentence(words) {
  return words[0].toUpperCase() + words.slice(1);
}

/** @param {string} time */
function day(time) {
  return time.slice(0, 10);
}

/** @param {Sighting} run */
function place({ run, branch, commit, time }) {
  return [day(time), branch, commit?.slice(0, 10), `run ${run}`].filter(Boolean).join(", ");
}

/** @param {string[]} files the first of `all` */
function fileList(files, all = files.length) {
  const more = all > 3 ? ` and ${number(all - 3)} more` : "";
  return all ? el("span", el("code", files.slice(0, 3).join(", ")), more) : "no known files";
}
