// What a gate's own proof found: the differences, the changed lines that ran, and its counts.
// A gate may put any JSON in its details, so each part is shown only if it has the usual shape.

import { facts, h, notice, paged } from "./dom.js";
import { counted, figure } from "./format.js";
import { contrasted } from "./reason.js";

const COUNTS = { tests: "Tests that pass", watched: "Calls watched", variants: "Variants compared", inputs: "Inputs searched" };

const listOf = (value, fits) => (Array.isArray(value) ? value.filter(fits) : []);
const isText = (value) => typeof value === "string";
const isLine = (value) => isText(value?.path) && Number.isInteger(value.line);
const shortCommit = (text) => (/^[0-9a-f]{40,}$/.test(text) ? text.slice(0, 10) : text);
const isDifference = (value) => [value?.call, value?.before, value?.after].every(isText);

/** [path, lines, isDeleted] for the changed lines that ran. */
function linesThatRan(details) {
  const ofSide = (side) => Object.entries(details.ran?.[side] ?? {}).map(([path, lines]) => [path, listOf(lines, Number.isInteger), side === "deleted"]);
  return [...ofSide("added"), ...ofSide("deleted")].filter(([, lines]) => lines.length);
}

/** Such as "3–5, 9". */
function ranges(lines) {
  const ends = lines.filter((line, i) => lines[i + 1] !== line + 1);
  return lines.filter((line, i) => lines[i - 1] !== line - 1).map((start, i) => (start === ends[i] ? start : `${start}–${ends[i]}`)).join(", ");
}

/** For `diffView`. Deleted lines are numbered as in the baseline, so they fit only a diff from it. */
export function reachOf(details, isFromBaseline) {
  const marks = new Map();
  const key = (path, line, isDeleted) => `${Boolean(isDeleted)} ${line} ${path}`;
  for (const [path, lines, isDeleted] of linesThatRan(details ?? {})) for (const line of lines) marks.set(key(path, line, isDeleted), "ran");
  for (const name of ["unreached", "accepted", "dropped"]) {
    for (const { path, line, deleted } of listOf(details?.[name], isLine)) marks.set(key(path, line, deleted), "unreached");
  }
  return (path, line, isDeleted) => (isFromBaseline || !isDeleted ? marks.get(key(path, line, isDeleted)) : undefined);
}

function pagedOf(items, row, size) {
  const list = paged("ol.findings", (item) => h("li", row(item)), size);
  list.show(items);
  return list;
}

function differenceView({ id, call, before, after, origin, test }) {
  const [now, old] = contrasted(after, before);
  return h(
    ".difference",
    h("p.note", h("code", String(id ?? "")), isText(origin) && origin && ` · from ${origin}`),
    facts([["Call", h("span.quoted", call)], ["Before", old], ["After", now]]),
    isText(test) && h("details", h("summary", "A test to paste"), h("pre.quoted", test)),
  );
}

function lineView({ id, path, line, text, deleted }) {
  return h("p", h("code.strong", `${path}:${line}`), deleted === true && " (deleted)", " ", h("code", String(text ?? "")), " ", h("code.muted", String(id ?? "")));
}

export function hasDifferences(details) {
  return listOf(details?.differences, isDifference).length > 0;
}

/** Headings, each with its content. There are none if the details say nothing that can be shown. */
export function proofView(details) {
  if (!details) return [];
  const part = (title, items, row, size = 12) => items.length > 0 && [h("h3", title), pagedOf(items, row, size)];
  const ran = ([path, lines, isDeleted]) => h("p", h("code.strong", path), ` ${counted(lines.length, isDeleted ? "deleted line" : "new line")}: ${ranges(lines)}`);
  const numbers = { inputs: details.inputs || undefined, ...details.counts };
  const counts = Object.keys(COUNTS).filter((name) => Number.isFinite(numbers[name]));
  const named = (text) => h("code", text);
  const differences = listOf(details.differences, isDifference).flatMap((one) => [one, ...listOf(one.others, isDifference)]);
  const compared = [details.base, details.head].every(isText) && [["Compared", [details.base, details.head].map(shortCommit).join(" to ")]];
  return [
    part("Counterexamples", differences, differenceView, 3),
    part("Changed lines that no check ran", [...listOf(details.unreached, isLine), ...listOf(details.dropped, isLine)], lineView),
    part("Differences accepted as intended", listOf(details.accepted, isDifference), differenceView, 3),
    part("Lines accepted though no check ran them", listOf(details.accepted, isLine), lineView),
    part("Changed lines that ran", linesThatRan(details), ran),
    part("Changed files that cannot be watched line by line", listOf(details.unwatched, isText), named),
    counts.length > 0 && [h("h3", "Checks"), facts([...(compared || []), ...counts.map((name) => [COUNTS[name], figure(numbers[name])])])],
    part("Notes", listOf(details.notes, isText), (note) => h("p.prose", note)),
  ].filter(Boolean);
}

export function warningsView(warnings) {
  const all = listOf(warnings, isText);
  return all.length > 0 && notice("warning", all.map((warning) => h("p.prose", h("span.strong", "Warning. "), warning)));
}
