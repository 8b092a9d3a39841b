// One attempt: its verdict, what it gained or seemed to, its reasoning and its diff.

import { diffView, differing } from "./diff.js";
import { badge, facts, h, notice } from "./dom.js";
import { change, figures, short } from "./format.js";

export const VERDICTS = {
  validated: "Held up on the witnesses",
  mirage: "Looked good on the examples, and not on the witnesses",
  provisional: "Better on the examples; the sealed bank has the last word",
  unproven: "Nothing failed, but the evidence is too thin",
  "no-gain": "Correct, and no better",
  failed: "Broke an example or a constraint",
  declined: "Declined, so it never ran",
  blocked: "The gate could not run",
};

function movement({ value, rival, plotted }, { name, written }) {
  if (isNaN(value + rival)) return figures(plotted);
  const share = change(rival, value);
  return `${name} ${written(rival)} → ${written(value)}${share && ` (${share})`}`;
}

/** "it gave A on B; the right answer is C" in three rows, if it can be read in only one way. */
function missView(reason) {
  const [asked, right, ...others] = reason.split("; the right answer is ");
  const [did, input, ...further] = asked.split(" on ");
  const [, verb, answer] = /^it (gave|raised) (.*)$/s.exec(did) ?? [];
  if (!(verb && input && right) || others.length || further.length || reason.includes("\n")) return h("p.quoted", reason);
  const spans = differing([answer, right]);
  const marked = (text, [from, to], tone) => h("span.quoted", text.slice(0, from), from < to && h(`mark.${tone}`, text.slice(from, to)), text.slice(to));
  return facts([
    ["Input", h("span.quoted", input)],
    [`It ${verb}`, marked(answer, spans[0], "wrong")],
    ["Expected", marked(right, spans[1], "right")],
  ]);
}

function mirageView(attempt, reason, objective) {
  const part = (title, ...body) => h(".part", h("h3", title), body);
  const held = Object.entries(attempt.metrics).filter(([name, n]) => n !== attempt.shown[name]);
  const moved = movement(attempt, objective);
  return h(
    ".contrast",
    objective.isBetter(attempt.value, attempt.rival)
      ? part("What it seemed to gain", h("p.seemed", moved), h("p.muted", "On the examples"))
      : part("What it seemed to be", h("p.seemed", "Right on the examples"), moved && h("p.muted", `On them: ${moved}`)),
    part(
      "What the gate found",
      reason ? missView(reason) : h("p", "It did not hold on the witnesses."),
      held.length > 0 && h("p.muted", `On the witnesses: ${figures(Object.fromEntries(held))}`),
    ),
  );
}

function findings(attempt, reason, objective) {
  if (attempt.verdict === "mirage") return mirageView(attempt, reason, objective);
  const moved = movement(attempt, objective);
  const why = reason && (attempt.verdict === "failed" ? missView(reason) : h("p.prose", reason));
  return (moved || why) && notice(attempt.verdict, moved && h("p.strong", moved), why);
}

/** Of Markdown, only list items and `code` are set apart. All of it stays text. */
export function reasoningView(text, title = "Reasoning") {
  const inline = (line) => line.split(/(?<!`)`([^`]+)`(?!`)/).map((part, i) => (i % 2 ? h("code", part) : part));
  const paragraph = (line) => (/^[-*] /.test(line) ? h("p.bullet", inline(line.slice(2))) : h("p", inline(line)));
  return [h("h3", title), text.trim() ? h(".prose.reasoning", text.trim().split(/\r?\n/).map(paragraph)) : h("p.muted", "None was given.")];
}

export function attemptView(attempt, proposal, objective, linkTo) {
  const isLast = proposal?.verdict === attempt.verdict; // a sealed look comes after its attempt
  const result = attempt.result && linkTo?.(attempt.result);
  return [
    h(
      "header.spread",
      h("h2", `Proposal ${attempt.id.replace("/sealed", " on the sealed bank")} `, badge(attempt.verdict)),
      result && h("a", { href: result }, "Signed result ", h("code", short(attempt.result))),
    ),
    h("p.muted", VERDICTS[attempt.verdict], ". ", proposal && `By ${proposal.finder} (${proposal.mage}).`),
    findings(attempt, isLast ? proposal.reason : attempt.reason, objective),
    proposal
      ? [proposal.reasoning !== null && reasoningView(proposal.reasoning), proposal.diff !== null && [h("h3", "Change"), diffView(proposal.diff)]]
      : h("p.muted", "This page does not carry its reasoning and its diff."),
  ];
}
