// The story of a run: its plots, its attempts, and the one that is being looked at.

import { chart, glyph } from "./chart.js";
import { diffView } from "./diff.js";
import { badge, card, chips, h, notice, paged, swap } from "./dom.js";
import { change, figure, figures, objectiveOf, short } from "./format.js";
import { PLOT_HEIGHT, frontPlot, progressPlot } from "./plots.js";

const VERDICTS = {
  validated: "Held up on the witnesses",
  mirage: "Looked good on the examples, and not on the witnesses",
  provisional: "Better on the examples; the sealed bank has the last word",
  unproven: "Nothing failed, but the evidence is too thin",
  "no-gain": "Correct, and no better",
  failed: "Broke an example or a constraint",
  declined: "Declined, so it never ran",
  blocked: "The gate could not run",
};

/** Each attempt with the `value` to plot, the `rival` value that it had to beat, and if it `leads`. */
function ranked(attempts, objective, baseline) {
  let best = baseline;
  return attempts.map((attempt) => {
    const isSealed = attempt.id.endsWith("/sealed");
    const seemed = attempt.verdict === "mirage" && !isNaN(objective.value(attempt.shown));
    const measured = seemed ? attempt.shown : attempt.metrics;
    const plotted = ["failed", "declined", "blocked"].includes(attempt.verdict) ? {} : measured;
    const [value, rival] = [objective.value(plotted), isSealed ? baseline : best];
    const isWin = ["validated", "provisional"].includes(attempt.verdict) && !isSealed && !isNaN(value);
    const leads = isWin && (isNaN(best) || objective.isBetter(value, best));
    if (leads) best = value;
    return { ...attempt, plotted, value, rival, leads };
  });
}

function movement(attempt, objective) {
  const { value, rival } = attempt;
  if (isNaN(value + rival)) return figures(attempt.plotted);
  const share = change(rival, value);
  return `${objective.name} ${figure(rival)} → ${figure(value)}${share && ` (${share})`}`;
}

function findings(attempt, reason, objective) {
  const part = (title, ...body) => h(".part", h("h3", title), body);
  if (attempt.verdict === "mirage") {
    const held = Object.entries(attempt.metrics).filter(([name, n]) => n !== attempt.shown[name]);
    return h(
      ".contrast",
      part("What it seemed to gain", h("p.seemed", movement(attempt, objective)), h("p.muted", "On the examples")),
      part(
        "What the gate found",
        reason ? h("p.quoted", reason) : h("p", "It did not hold on the witnesses."),
        held.length > 0 && h("p.muted", `On the witnesses: ${figures(Object.fromEntries(held))}`),
      ),
    );
  }
  const moved = movement(attempt, objective);
  const why = reason && h(attempt.verdict === "failed" ? "p.quoted" : "p.prose", reason);
  return (moved || why) && notice(attempt.verdict, moved && h("p.strong", moved), why);
}

export function reasoningView(text, title = "Reasoning") {
  const parts = text.split(/(`[^`\n]+`)/).map((part, i) => (i % 2 ? h("code", part) : part));
  return [h("h3", title), text ? h("p.prose", parts) : h("p.muted", "None was given.")];
}

function attemptView(attempt, proposal, objective, linkTo) {
  const isLast = proposal?.verdict === attempt.verdict; // a sealed look comes after its attempt
  const result = attempt.result && linkTo?.(attempt.result);
  return [
    h(
      "header.spread",
      h("h2", `Proposal ${attempt.id} `, badge(attempt.verdict)),
      result && h("a", { href: result }, "Signed result ", h("code", short(attempt.result))),
    ),
    h("p.muted", VERDICTS[attempt.verdict], ". ", proposal && `By ${proposal.finder} (${proposal.mage}).`),
    findings(attempt, isLast ? proposal.reason : attempt.reason, objective),
    proposal
      ? [proposal.reasoning !== null && reasoningView(proposal.reasoning), proposal.diff !== null && [h("h3", "Change"), diffView(proposal.diff)]]
      : h("p.muted", "This page does not carry its reasoning and its diff."),
  ];
}

/**
 * `load(id)` gives a proposal, `linkTo(κ)` the address of a result, and `chose(id)` hears of the
 * reader's choice. Until there is one, the newest attempt is shown.
 */
export function story({ load, linkTo, chose, chosen = null }) {
  let [run, objective, attempts, filter, opened] = [null, null, [], "all", null];
  const current = () => attempts.find((a) => a.id === chosen) ?? attempts.at(-1);
  const pick = (point) => choose(point.attempt.id);
  const progress = chart("The objective over the attempts, which are listed below", PLOT_HEIGHT, pick);
  const front = chart("The Pareto front", PLOT_HEIGHT, pick);
  const [title, legend, filters] = [h("h2"), h(".legend"), h("")];
  const frontCard = card("Pareto front", front);
  const detail = h("section.card.detail");
  const list = paged("ol.rows", row);
  const browser = h(".split", h("section.card.flush", { onkeydown: step }, filters, list), detail);
  const node = h(".stack", h(".plots", h("section.card", h("header.spread", title, legend), progress), frontCard), browser);

  function row(attempt) {
    const state = { type: "button", "data-key": attempt.id, "aria-current": attempt.id === opened && "true" };
    return h(
      "li",
      h(
        "button.row.attempt",
        { ...state, onclick: () => choose(attempt.id, true) },
        glyph(attempt.verdict),
        h("span.id", attempt.id),
        h("span.verdict.clipped", { "data-tone": attempt.verdict }, attempt.verdict),
        h("span.number", isNaN(attempt.value) ? "" : figure(attempt.value)),
        h("span.number.muted", change(attempt.rival, attempt.value)),
      ),
    );
  }

  function step(event) {
    const item = event.target.closest("li");
    const next = { ArrowDown: item?.nextElementSibling, ArrowUp: item?.previousElementSibling }[event.key];
    if (!next) return;
    event.preventDefault();
    next.firstChild.focus();
    choose(next.firstChild.dataset.key);
  }

  async function choose(id, reveal = false) {
    chosen = id;
    chose?.(id);
    await draw();
    const isBelow = detail.offsetTop > list.offsetTop + list.offsetHeight;
    if (reveal && isBelow) detail.scrollIntoView();
  }

  function narrow(verdict) {
    filter = verdict;
    const newest = attempts.findLast((a) => a.verdict === verdict);
    return newest && current().verdict !== verdict ? choose(newest.id) : draw();
  }

  async function draw() {
    const attempt = current();
    const isNew = attempt && attempt.id !== opened;
    opened = attempt?.id;
    const count = (verdict) => attempts.filter((a) => a.verdict === verdict).length;
    const present = Object.keys(VERDICTS).filter(count);
    const better = objective.direction === "minimize" ? "lower" : "higher";
    swap(title, `${objective.name} by attempt `, h("span.muted", `${better} is better`));
    swap(legend, present.map((verdict) => h("span", { title: VERDICTS[verdict] }, glyph(verdict), verdict)));
    frontCard.hidden = objective.factors.length < 2;
    progress.show(progressPlot(attempts, objective.value(run.baseline), opened));
    if (!frontCard.hidden) front.show(frontPlot(attempts, run, objective.factors, opened));
    browser.hidden = !attempt;
    const choices = [["all", "all", attempts.length], ...present.map((v) => [v, v, count(v)])];
    swap(filters, chips("Verdict", choices, filter, narrow));
    list.show(attempts.filter((a) => filter === "all" || a.verdict === filter).reverse());
    if (!isNew) return;
    try {
      const proposal = await load(attempt.id);
      if (opened === attempt.id) swap(detail, attemptView(attempt, proposal, objective, linkTo));
    } catch (error) {
      swap(detail, notice("failed", error.message));
    }
  }

  node.show = (summary, all) => {
    [run, objective] = [summary, objectiveOf(summary.objective)];
    attempts = ranked(all, objective, objective.value(run.baseline));
    return draw();
  };
  return node;
}
