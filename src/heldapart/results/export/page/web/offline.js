// The exported page: one record, its run and its chain. It shows them only once they check out.

import { checkPage, fromBase64, outlineOf } from "./check.js";
import { comparisonView, isComparison } from "./comparison.js";
import { card, h, listenForKeys, notice, swap, themeButton } from "./dom.js";
import { short } from "./format.js";
import { diffOfTrees } from "./linediff.js";
import { chainView, evidenceView, isResult, kindOf, provenanceView, rawView, reportView, resultView } from "./record.js";
import { story } from "./story.js";

const HEADLINES = {
  passed: "Verified in this browser",
  failed: "This page was altered. Do not rely on it",
  unchecked: "This browser could not verify the page",
};

function furtherChecks(record) {
  const file = `${short(record.kappa)}.json`;
  const href = URL.createObjectURL(new Blob([JSON.stringify(record, null, 2)], { type: "application/json" }));
  return card(
    "Check it without this page",
    h(
      "p",
      "A page cannot vouch for its own script, and a signature says only who ran the gate. ",
      h("a", { href, download: file }, "Save the record"),
      " to check it with your own copy of heldapart.",
    ),
    h("pre.command", `heldapart verify ${file}`),
    isResult(record) && [h("p", "To run the gate again yourself, ask for the bundle."), h("pre.command", "heldapart verify BUNDLE --replay --fresh")],
  );
}

function runView({ run, attempts, proposals, chain, changes }) {
  const signed = ({ kappa, trace, witness }) => ({ ...changes[kappa], against: trace.against, reason: witness.claim, details: witness.proof, warnings: witness.warnings });
  const wins = new Map(chain.map((record) => [record.kappa, signed(record)]));
  const told = story({ load: (id) => proposals[id.replace("/sealed", "")] });
  told.show(run, attempts.map((attempt) => ({ ...attempt, ...wins.get(attempt.result) })));
  listenForKeys(() => told.keys);
  return told;
}

function pageView(content, report) {
  const { chain, changes, trees, blobs, profiles } = content;
  const [record] = chain;
  const read = (name) => fromBase64(blobs[name]);
  return [
    h("header.title", h("h1", record.name ?? kindOf(record)), h("p.muted", `${kindOf(record)} `, h("code", short(record.kappa)))),
    isResult(record) && resultView(chain, changes),
    isComparison(record) && comparisonView(record),
    report,
    content.run && runView(content),
    isResult(record) && evidenceView(record, trees && diffOfTrees(trees.baseline, trees.candidate, read), profiles),
    h(".pair", provenanceView(record), furtherChecks(record)),
    chainView(chain, changes),
    rawView(record),
  ];
}

async function openPage() {
  const source = document.getElementById("content");
  const outline = outlineOf(document.documentElement);
  // Whatever was added to the file's own body, however it is hidden from the outline, goes with it.
  const main = h("main", notice("unchecked", "Checking…"));
  document.body = h("body", h("header.bar", h("span.brand", "heldapart"), themeButton()), main);
  let report;
  try {
    const content = JSON.parse(source.textContent);
    report = await checkPage(content, { source, outline }, isResult(content.chain[0]));
    const verdict = reportView(report, HEADLINES[report.tone]);
    swap(main, report.tone === "failed" ? verdict : pageView(content, verdict));
  } catch (error) {
    const detail = `Its content cannot be read: ${error.message}`;
    report = { ok: false, tone: "failed", steps: [{ name: "page", status: "failed", detail }] };
    swap(main, reportView(report, HEADLINES.failed));
  }
  document.body.dataset.check = report.tone;
}

openPage();
