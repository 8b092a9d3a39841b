// Comparisons: those that are under way or parked, and then the signed ones.

import { get, link } from "./api.js";
import { comparisonView } from "./comparison.js";
import { controls, resumeError } from "./controls.js";
import { badge, empty, h, region } from "./dom.js";
import { counted, short, when } from "./format.js";
import { statusBadge } from "./runs.js";

function openView({ id, name, created, repeats, seats, resumed, is_running: isRunning }) {
  const runs = seats.flatMap((seat) => seat.runs);
  const waiting = runs.filter((run) => run.waiting.length);
  const undecided = waiting.reduce((sum, run) => sum + run.waiting.length, 0);
  const runLine = (run) => h("p", h("a", { href: link("runs", run.run) }, h("code", run.run)), " ", statusBadge(run), " ", h("span.note", run.change || (run.status === "blocked" && run.reason)));
  const seatRow = (seat) =>
    h("li.seat", h(".who", h("p.strong", seat.mage)), h("", seat.runs.map(runLine), seat.runs.length < repeats && h("p.note", `${counted(repeats - seat.runs.length, "run")} yet to begin`)));
  const state = isRunning ? badge("running") : resumed?.live && undecided ? badge("waiting", "waiting for you") : badge(resumed?.live ? "running" : "paused");
  const next = undecided
    ? h("a.button.primary", { href: link("inbox", waiting[0].run) }, `${counted(undecided, "proposal")} to decide`)
    : h("p", "It is signed once all its runs have ended.");
  return [
    h("header.spread.section", h("h2", name, " ", state, " ", h("span.muted", when(created))), h("span.note", "Comparison ", h("code", id))),
    h(
      "section.card.flush.unconcluded",
      h(".conclusion", h(".spread", next, controls({ comparison: id }, { resumed, isRunning, isReady: !undecided, verb: "Conclude" })), resumeError(resumed)),
      h("ol", seats.map(seatRow)),
    ),
  ];
}

function signedView(record) {
  return [
    h("header.spread.section", h("h2", record.name, " ", h("span.muted", when(record.created))), h("a", { href: link("comparisons", record.kappa) }, "Signed record ", h("code", short(record.kappa)))),
    comparisonView(record, (kappa) => link("results", kappa)),
  ];
}

export function comparisonsView() {
  const [open, signed] = [openView, signedView].map((view) => region(".stack", (all) => all.map(view)));
  const nothing = empty("No comparisons yet", "Give two seats the same harness and budget, and see them side by side.", "heldapart compare HARNESS --mage A --mage B");
  nothing.hidden = true;

  async function refresh(shared) {
    const [{ runs }, begun, records] = await Promise.all([shared, get("open-comparisons"), get("comparisons")]);
    const byId = new Map(runs.map((run) => [run.run, run]));
    const withRuns = (seat) => ({ ...seat, runs: seat.runs.map((id) => byId.get(id)).filter(Boolean) });
    open.show(begun.map((one) => ({ ...one, seats: one.seats.map(withRuns) })));
    signed.show(records);
    nothing.hidden = begun.length + records.length > 0;
  }

  return { node: h(".stack", h("h1", "Comparisons"), open, signed, nothing), refresh };
}
