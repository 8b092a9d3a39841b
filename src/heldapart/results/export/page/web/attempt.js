// One attempt: its verdict, what it gained or seemed to, its reasoning and its diff.

import { diffView } from "./diff.js";
import { badge, h, notice } from "./dom.js";
import { figures, short } from "./format.js";
import { hasDifferences, proofView, reachOf, warningsView } from "./proof.js";
import { reasonView } from "./reason.js";

export const VERDICTS = {
  validated: "Held up on the witnesses",
  mirage: "Looked good on the examples, and not on the witnesses",
  provisional: "Better on the examples; the sealed bank has the last word",
  unproven: "Nothing failed, but the evidence is too thin",
  "no-gain": "Correct, and no better",
  failed: "Broke an example or a constraint",
  accepted: "Accepted, and not yet proved",
  declined: "Declined, so it never ran",
  blocked: "The gate could not run",
};

/** The server's `change` is from the witnesses if they were measured, and else from the examples. */
function mirageView(attempt, found) {
  const part = (title, ...body) => h(".part", h("h3", title), body);
  const isRemeasured = Object.entries(attempt.metrics).some(([name, n]) => n !== attempt.shown[name]);
  const seemed = isRemeasured ? figures(attempt.shown) : attempt.change;
  return h(
    ".contrast",
    seemed && !isNaN(attempt.value)
      ? part("What it seemed to gain", h("p.seemed", seemed), h("p.muted", "On the examples"))
      : part("What it seemed to be", h("p.seemed", "Right on the examples")),
    part("What the gate found", found || h("p", "It did not hold on the witnesses."), isRemeasured && h("p.muted", `On the witnesses: ${attempt.change}`)),
  );
}

function findings(attempt, reason, details) {
  const isCaught = ["mirage", "failed"].includes(attempt.verdict);
  const why = isCaught && hasDifferences(details) ? h("p", "The behaviour differs, as shown below.") : reason && (isCaught ? reasonView(reason) : h("p.prose", reason));
  if (attempt.verdict === "mirage") return mirageView(attempt, why);
  const moved = attempt.verdict !== "failed" && attempt.change;
  return (moved || why) && notice(attempt.verdict, moved && h("p.strong", moved), why);
}

export const withCode = (line) => line.split(/(?<!`)`([^`]+)`(?!`)/).map((part, i) => (i % 2 ? h("code", part) : part));

/** Of Markdown, only list items and `code` are set apart. All of it stays text. */
export function reasoningView(text, title = "Reasoning") {
  const paragraph = (line) => (/^[-*] /.test(line) ? h("p.bullet", withCode(line.slice(2))) : h("p", withCode(line)));
  return [h("h3", title), text.trim() ? h(".prose.reasoning", text.trim().split(/\r?\n/).map(paragraph)) : h("p.muted", "None was given.")];
}

export function attemptView(attempt, proposal, linkTo) {
  const isLast = proposal?.verdict === attempt.verdict; // a sealed look comes after its attempt
  const { reason, details, warnings } = isLast ? proposal : attempt;
  const result = attempt.result && linkTo?.(attempt.result);
  const isOwn = proposal?.mage === "prove"; // a person's own change, which no finder proposed
  return [
    h(
      "header.spread",
      h("h2", `Proposal ${attempt.id.replace("/sealed", " on the sealed bank")} `, badge(attempt.verdict)),
      result && h("a", { href: result }, "Signed result ", h("code", short(attempt.result))),
    ),
    h("p.muted", VERDICTS[attempt.verdict], ". ", proposal && !isOwn && `By ${proposal.finder} (${proposal.mage}).`),
    findings(attempt, reason, details),
    warningsView(warnings),
    proofView(details),
    proposal
      ? [proposal.reasoning !== null && (!isOwn || proposal.reasoning !== "") && reasoningView(proposal.reasoning), proposal.diff !== null && [h("h3", "Change"), diffView(proposal.diff, reachOf(details, false))]]
      : h("p.muted", "This page does not carry its reasoning and its diff."),
  ];
}
