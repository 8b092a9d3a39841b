// Showing a unified diff: line numbers, the words that changed, and a little colour for code.

import { badge, h } from "./dom.js";
import { counted } from "./format.js";

const FIRST_LINES = 600;
const LONGEST_COLOURED = 400;
const REACH_TITLES = { ran: "A check ran this line", unreached: "No check ran this line" };
const KEYWORDS =
  "and|as|break|case|class|const|continue|def|del|elif|else|except|finally|fn|for|from|func|" +
  "function|if|import|in|is|lambda|let|match|not|or|raise|return|static|struct|try|while|with|yield";

function grammar(comment) {
  const string = String.raw`""".*?(?:"""|$)|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`;
  return new RegExp(String.raw`(${comment}.*)|(${string})|\b(${KEYWORDS})\b|\b(\d[\w.]*)`, "g");
}

function grammarOf(name) {
  if (/\.(py|sh|rb|ya?ml|toml)$/.test(name)) return grammar("#");
  return /\.(c|h|cc|cpp|rs|go|java|m?js|ts)$/.test(name) ? grammar("//") : null;
}

function modeNotes(kind, mode) {
  if (kind === "deleted file") return ["deleted"];
  if (kind === "new file") return mode === "755" ? ["added", "executable"] : ["added"];
  return [mode === "755" ? "made executable" : "made not executable"];
}

/** A hunk's header says how many lines follow, so a line of content is never taken for a header. */
function parseDiff(text) {
  const files = [];
  let [old, now, left] = [0, 0, 0];
  for (const line of text.replace(/\n$/, "").split("\n")) {
    const hunk = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(line);
    const file = files.at(-1);
    const rows = file?.rows;
    const mode = file?.isAnnounced && /^(new|new file|deleted file) mode 100(\d+)$/.exec(line);
    if (left > 0) {
      const kind = { "+": "add", "-": "del" }[line[0]] ?? "same";
      rows.push({ kind, old: kind !== "add" && old++, now: kind !== "del" && now++, text: line.slice(1) });
      left -= kind === "same" ? 2 : 1;
    } else if (line.startsWith("diff --git ")) {
      const names = line.slice("diff --git ".length); // "a/NAME b/NAME"
      files.push({ name: names.slice(2, (names.length - 1) / 2), rows: [], notes: [], isAnnounced: true });
    } else if (mode) {
      file.notes.push(...modeNotes(mode[1], mode[2]));
    } else if (file?.isAnnounced && [`--- a/${file.name}`, "--- /dev/null"].includes(line)) {
      file.isAnnounced = false;
    } else if (line.startsWith("--- ") || !rows) {
      files.push({ name: line.replace(/^--- a\//, ""), rows: [], notes: [] });
    } else if (hunk) {
      [old, now, left] = [+hunk[1], +hunk[3], +(hunk[2] ?? 1) + +(hunk[4] ?? 1)];
      if (rows.length) rows.push({ kind: "gap", text: "⋯" });
    } else if (!line.startsWith("+++ ")) {
      rows.push({ kind: "gap", text: line });
    }
  }
  return files;
}

/** For each of two texts, the span between the words that they start and end with in common. */
export function differing(texts) {
  const [a, b] = texts.map((text) => text.match(/\w+|\s+|./gsu) ?? []);
  let [head, tail] = [0, 0];
  const most = Math.min(a.length, b.length);
  while (head < most && a[head] === b[head]) head++;
  while (head + tail < most && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  const [before, after] = [a.slice(0, head).join(""), a.slice(a.length - tail).join("")];
  return texts.map((text) => ((before + after).trim() ? [before.length, text.length - after.length] : [0, 0]));
}

/** Where as many lines come as go, mark the part of each that differs from its partner. */
function markChanges(rows) {
  for (let start = 0; start < rows.length; start++) {
    let middle = start;
    while (rows[middle]?.kind === "del") middle++;
    let end = middle;
    while (rows[end]?.kind === "add") end++;
    for (let i = 0; middle - start === end - middle && start + i < middle; i++) {
      const [old, now] = [rows[start + i], rows[middle + i]];
      [old.changed, now.changed] = differing([old.text, now.text]);
    }
    start = Math.max(start, end - 1);
  }
}

function colouredLine({ text, changed: [from, to] = [0, 0] }, language) {
  const tokens = language && text.length <= LONGEST_COLOURED ? [...text.matchAll(language)] : [];
  const edges = tokens.flatMap((token) => [token.index, token.index + token[0].length]);
  const cuts = [...new Set([0, from, to, text.length, ...edges])].sort((a, b) => a - b);
  return cuts.slice(0, -1).map((start, i) => {
    const token = tokens.find((t) => t.index <= start && start < t.index + t[0].length);
    const kind = token && ["comment", "string", "keyword", "number"][token.slice(1).findIndex(Boolean)];
    const piece = text.slice(start, cuts[i + 1]);
    const node = kind ? h(`span.${kind}`, piece) : piece;
    return from <= start && start < to ? h("mark", node) : node;
  });
}

function fileView({ name, rows, notes }, reach) {
  markChanges(rows);
  const language = grammarOf(name);
  const line = (row) => {
    const how = { add: () => reach?.(name, row.now, false), del: () => reach?.(name, row.old, true) }[row.kind]?.();
    const marks = { "data-reach": how, title: REACH_TITLES[how] };
    return h(`.line.${row.kind}`, marks, h("span.no", row.old), h("span.no", row.now), h("code", colouredLine(row, language)));
  };
  const total = (kind) => rows.filter((row) => row.kind === kind).length;
  const rest = h("button.more", { type: "button" }, `Show ${counted(rows.length - FIRST_LINES, "more line")}`);
  rest.addEventListener("click", () => rest.replaceWith(h("", rows.slice(FIRST_LINES).map(line))));
  return h(
    ".diff",
    h("header", h("span.name", name), notes.map((note) => badge("file", note)), h("span.added", `+${total("add")}`), h("span.removed", `−${total("del")}`)),
    rows.slice(0, FIRST_LINES).map(line),
    rows.length > FIRST_LINES && rest,
  );
}

/** `reach(path, line, isDeleted)` gives "ran", "unreached" or nothing, for a mark beside a changed line. */
export function diffView(text, reach) {
  return text ? parseDiff(text).map((file) => fileView(file, reach)) : h("p.muted", "No file differs.");
}
