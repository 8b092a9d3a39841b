// Which view is on show, and keeping it up to date.
//
// A view is a function of its address's parts. It returns {node, refresh, keys}; `refresh` gets
// a promise of what every view shares, and is called whenever that or anything in the ledger may have changed.

import { Unreachable, get } from "./api.js";
import { auditView, auditsView } from "./audits.js";
import { comparisonsView } from "./comparisons.js";
import { empty, listenForKeys, swap, themeButton } from "./dom.js";
import { inboxView } from "./inbox.js";
import { checkFiles, checkView, recordView, resultsView } from "./results.js";
import { runView, runsView } from "./runs.js";

const PULSE_MS = 500;
const HIDDEN_PULSE_MS = 3000;
const STALE_MS = 4000; // audits, and runs whose process died, change with no event to say so

const main = document.querySelector("main");
const trouble = document.getElementById("trouble");
const shared = { runs: null, critiques: [], problems: [] };
let [view, section, seenPulse, readAt, isStale, wake] = [null, "", "", 0, true, () => {}];

function viewAt([name, ...parts]) {
  const [all, one] = {
    runs: [runsView, runView],
    inbox: [inboxView, inboxView],
    results: [resultsView, recordView],
    comparisons: [comparisonsView, recordView],
    audits: [auditsView, auditView],
    check: [checkView, checkView],
  }[name];
  return (parts.length ? one : all)(...parts.map(decodeURIComponent));
}

function route() {
  const parts = (location.hash.slice(2) || "runs").split("/");
  try {
    view = viewAt(parts);
  } catch {
    view = { node: empty("No such page", "Choose a section above.") };
  }
  section = "";
  for (const tab of document.querySelectorAll("nav a")) {
    const isHere = tab.hash === `#/${parts[0]}`;
    tab.ariaCurrent = isHere ? "page" : null;
    if (isHere) section = tab.firstChild.data.trim();
  }
  swap(main, view.node).ariaBusy = "true";
  scrollTo(0, 0);
  hurry();
}

function hurry() {
  isStale = true;
  wake();
}

function showCount() {
  const waiting = shared.runs.reduce((sum, run) => sum + run.waiting.length, shared.critiques.length);
  swap(document.getElementById("waiting"), waiting).hidden = !waiting;
  document.title = [waiting ? `(${waiting})` : "", section && `${section} ·`, "heldapart"].join(" ").trim();
}

async function update() {
  const pulse = JSON.stringify(await get("pulse"));
  const isDue = isStale || Date.now() - readAt > STALE_MS;
  if (pulse === seenPulse && !isDue) return;
  [seenPulse, isStale] = [pulse, false];
  if (isDue) readAt = Date.now();
  const current = view;
  const everything = Promise.all([get("runs"), isDue ? get("inbox") : shared]).then(([runs, { critiques, problems }]) => {
    Object.assign(shared, { runs, critiques, problems });
    showCount();
    return shared;
  });
  await Promise.all([everything, refresh(current, everything)]);
}

async function refresh(current, everything) {
  try {
    await current.refresh?.(everything);
    if (current === view && !current.node.isConnected) swap(main, current.node);
  } catch (error) {
    if (error instanceof Unreachable) throw error;
    if (current === view) swap(main, empty("This cannot be shown", error.message));
  }
  if (current === view) main.ariaBusy = null;
}

async function keepUp() {
  for (;;) {
    const began = performance.now();
    try {
      await update();
      trouble.hidden = true;
    } catch (error) {
      swap(trouble, error.message).hidden = false;
      [seenPulse, isStale] = ["", false];
    }
    if (isStale) continue;
    // A slow answer is asked for less often, which leaves the processor to the runs.
    const rest = document.hidden || !trouble.hidden ? HIDDEN_PULSE_MS : PULSE_MS;
    await new Promise((resolve) => setTimeout((wake = resolve), rest + 2 * (performance.now() - began)));
  }
}

addEventListener("hashchange", () => {
  route();
  main.focus({ preventScroll: true });
});
addEventListener("stale", hurry);
addEventListener("focus", hurry);
listenForKeys(() => view.keys);
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type === "drop") checkFiles([...event.dataTransfer.files]);
  });
}

document.querySelector(".bar").append(themeButton());
route();
keepUp();
