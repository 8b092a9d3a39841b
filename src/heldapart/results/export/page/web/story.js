// The story of a run: its plots, its attempts, and the one that is being looked at.

import { VERDICTS, attemptView } from "./attempt.js";
import { chart, glyph } from "./chart.js";
import { chips, h, notice, paged, swap } from "./dom.js";
import { objectiveOf } from "./format.js";
import { PLOT_HEIGHT, frontPlot, progressPlot } from "./plots.js";

/**
 * Where the line of the best starts. A score on witnesses differs from one on the examples, so the
 * baseline is taken from whichever the line is made of: the examples only before a sealed look.
 */
function originOf(attempts, baseline) {
  const first = attempts.find((a) => a.against || a.verdict === "provisional");
  return { ...baseline, ...first?.against };
}

/** Each attempt with the `value` to plot, the `best` before it, and whether it `leads`. */
function ranked(attempts, objective, origin) {
  let best = objective.value(origin);
  return attempts.map((attempt) => {
    const seemed = attempt.verdict === "mirage" && !isNaN(objective.value(attempt.shown));
    const measured = seemed ? attempt.shown : attempt.metrics;
    const plotted = ["failed", "declined", "blocked"].includes(attempt.verdict) ? {} : measured;
    const value = objective.value(plotted);
    const isWin = ["validated", "provisional"].includes(attempt.verdict) && !attempt.id.endsWith("/sealed") && !isNaN(value);
    const leads = isWin && (isNaN(best) || objective.isBetter(value, best));
    const result = { ...attempt, plotted, value, best, leads };
    if (leads) best = value;
    return result;
  });
}

/**
 * `load(id)` gives a proposal, `linkTo(κ)` the address of a result, and `chose(id)` hears of the
 * reader's choice. Until there is one, the newest attempt is shown, or a finished run's best.
 */
export function story({ load, linkTo, chose, chosen = null }) {
  let [run, objective, origin, attempts, listed, filter, opened] = [null, null, {}, [], [], "all", null];
  const pick = (point) => choose(point.attempt.id);
  const progress = chart("The objective over the attempts, which are listed below", PLOT_HEIGHT, pick);
  const front = chart("The Pareto front", PLOT_HEIGHT, pick);
  const [title, legend, filters] = [h("h2"), h(".legend"), h("")];
  const pairs = h("select", { "aria-label": "The two factors to plot", hidden: true, onchange: () => draw() });
  const frontCard = h("section.card", h("header.spread", h("h2", "Pareto front ", h("span.muted", "ringed in green")), pairs), front);
  const detail = h("section.card.detail");
  const list = paged("ol.rows", row);
  const browser = h(".split", h("section.card.flush.side", { onkeydown: arrow }, filters, list), detail);
  const plots = h(".plots", h("section.card", h("header.spread", title, legend), progress), frontCard);
  const node = h(".stack", plots, browser);
  let openedAs; // a decided proposal is opened again when its verdict comes

  function current() {
    const best = run.status === "done" && run.best && attempts.findLast((a) => a.result === run.best.kappa);
    return attempts.find((a) => a.id === chosen) ?? (best || attempts.at(-1));
  }

  function row(attempt) {
    const state = { type: "button", "data-key": attempt.id, "aria-current": attempt.id === opened && "true" };
    return h(
      "li",
      h(
        "button.row.attempt",
        { ...state, onclick: () => choose(attempt.id, true) },
        glyph(attempt.verdict),
        h("span.id", attempt.id.split("/").at(-1)),
        h("span.verdict.clipped", { "data-tone": attempt.verdict }, attempt.verdict),
        h("span.number", isNaN(attempt.value) ? "" : objective.written(attempt.value)),
        h("span.number.muted", attempt.value === objective.value(attempt.metrics) && attempt.percentage),
      ),
    );
  }

  function step(by) {
    const next = listed[listed.findIndex((a) => a.id === opened) + by];
    if (!next) return;
    const hadFocus = list.contains(document.activeElement);
    choose(next.id);
    if (hadFocus) list.querySelector("[aria-current]").focus({ preventScroll: true });
  }

  function arrow(event) {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!by || !list.contains(event.target)) return;
    event.preventDefault();
    step(by);
  }

  async function choose(id, reveal = false) {
    chosen = id;
    chose?.(id);
    if (filter !== current().verdict) filter = "all";
    await draw();
    if (reveal && detail.getBoundingClientRect().top > list.getBoundingClientRect().bottom) detail.scrollIntoView();
  }

  function narrow(verdict) {
    filter = verdict;
    const newest = attempts.findLast((a) => a.verdict === verdict);
    return newest && current().verdict !== verdict ? choose(newest.id) : draw(true);
  }

  function drawPlots(present) {
    plots.hidden = !objective.factors.length;
    if (plots.hidden) return;
    const better = objective.direction === "minimize" ? "lower" : "higher";
    swap(title, `${objective.name} by attempt `, h("span.muted", `${better} is better`));
    swap(legend, present.map((verdict) => h("span", { title: VERDICTS[verdict] }, glyph(verdict), verdict)));
    const where = present.includes("provisional") ? " on the examples" : "";
    const start = objective.value(origin);
    frontCard.hidden = objective.factors.length < 2;
    progress.show(progressPlot(attempts, start, `baseline ${objective.written(start)}${where}`, opened));
    if (frontCard.hidden) return;
    const couples = objective.factors.flatMap((one, i, all) => all.slice(i + 1).map((other) => [one, other]));
    if (!pairs.length) swap(pairs, couples.map((couple) => h("option", couple.join(" and ")))).hidden = couples.length < 2;
    front.show(frontPlot(attempts, origin, run.frontier, couples[pairs.selectedIndex], couples.length === 1, opened));
  }

  async function draw(isNarrowed = false) {
    const attempt = current();
    const isNew = attempt && (attempt.id !== opened || attempt.verdict !== openedAs);
    [opened, openedAs] = [attempt?.id, attempt?.verdict];
    const count = (verdict) => attempts.filter((a) => a.verdict === verdict).length;
    const present = Object.keys(VERDICTS).filter(count);
    const loading = isNew && load(attempt.id);
    drawPlots(present);
    browser.hidden = !attempt;
    const choices = [["all", "all", attempts.length], ...present.map((v) => [v, v, count(v)])];
    swap(filters, chips("Verdict", choices, filter, narrow));
    listed = attempts.filter((a) => filter === "all" || a.verdict === filter).reverse();
    if (isNew || isNarrowed) list.reveal(Math.max(0, listed.indexOf(attempt)));
    list.show(listed);
    if (isNew || isNarrowed) list.scrollToCurrent();
    if (!isNew) return;
    try {
      const proposal = await loading;
      if (opened === attempt.id && openedAs === attempt.verdict) swap(detail, attemptView(attempt, proposal, linkTo));
    } catch (error) {
      swap(detail, notice("failed", error.message));
    }
  }

  node.keys = { j: () => step(1), k: () => step(-1) };
  node.show = (summary, all) => {
    [run, objective, origin] = [summary, objectiveOf(summary.objective), originOf(all, summary.baseline)];
    attempts = ranked(all, objective, origin);
    return draw();
  };
  return node;
}
