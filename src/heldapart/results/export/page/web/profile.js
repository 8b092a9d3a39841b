// Where the time went before a change and after it, function by function.

import { card, h } from "./dom.js";
import { counted, figure } from "./format.js";

const MOST_FUNCTIONS = 8; // of each side

function milliseconds(seconds) {
  return `${figure(Number((seconds * 1000).toPrecision(3)))} ms`;
}

/** Each side is {seconds, targets}, or null if that version was not profiled. */
export function profileView(profiles) {
  const sides = [["Before", profiles?.before], ["After", profiles?.after]].filter(([, side]) => side);
  if (!sides.length) return null;
  const keyOf = (target) => `${target.path}\0${target.function}`;
  const hottest = new Map(sides.flatMap(([, side]) => side.targets.slice(0, MOST_FUNCTIONS)).map((target) => [keyOf(target), target]));
  const longest = Math.max(...sides.map(([, side]) => side.seconds)) || 1;
  const cell = (label, seconds, calls) => {
    const bar = h(".spent");
    bar.style.width = `${(100 * seconds) / longest}%`;
    return h("td", { "data-side": label }, milliseconds(seconds), calls > 0 && h("span.note", ` · ${counted(calls, "call")}`), bar);
  };
  const row = ([key, { function: name, path }]) =>
    h(
      "tr",
      h("th", { scope: "row" }, h("code", name), h(".note", path)),
      sides.map(([label, side]) => {
        const found = side.targets.find((target) => keyOf(target) === key);
        return found ? cell(label, found.share * side.seconds, found.calls) : h("td.muted", "–");
      }),
    );
  return card(
    "Where the time goes",
    h(
      "table.profile",
      h("thead", h("tr", ["Function", ...sides.map(([label]) => label)].map((label) => h("th.label", { scope: "col" }, label)))),
      h("tbody", [...hottest].map(row), h("tr", h("th", { scope: "row" }, "The whole workload"), sides.map(([label, side]) => cell(label, side.seconds)))),
    ),
    h("p.note", "Before the first win and after the last. From one profiled run of each version, so these figures are rough, and they are not signed. A function's time includes the libraries that it calls. A dash means that it is not among the hottest."),
  );
}
