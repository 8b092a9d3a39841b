// A signed record: what it claims, who signed it, its chain, and what a check of it found.

import { diffView } from "./diff.js";
import { badge, card, facts, h, notice, paged, tile } from "./dom.js";
import { counted, figure, figures, objectiveOf, short, when } from "./format.js";
import { profileView } from "./profile.js";
import { proofView, reachOf, warningsView } from "./proof.js";

const CAUTIONS = { unknown: "Its signer is unknown here.", none: "It is intact, but nobody signed it." };

export function isResult(record) {
  return record.type === "heldapart.result/1";
}

/** "heldapart.comparison/1" is a comparison. */
export function kindOf(record) {
  return String(record.type ?? "record").replace(/^heldapart\.|\/\d+$/g, "");
}

/** `change` and `percentage` are as the server, or the export, worded them. */
export function gainTile(label, objective, metrics, { change, percentage }, rival) {
  if (!objective.factors.length) return tile(label, "Same behaviour", "No gain was asked for or claimed");
  const value = [objective.written(objective.value(metrics)), h("span.unit", objective.name), percentage && badge("validated", percentage)];
  return tile(label, value, h("span.change", change), rival);
}

export function claimView(claim) {
  return h("blockquote.claim", claim);
}

/** The result that this one beats, the one that that one beats, and so on, as far as known. */
function lineage(chain) {
  const line = [chain[0]];
  for (const record of chain) if (record.kappa === line.at(-1).trace.beats && isResult(record)) line.push(record);
  return line;
}

/** Of the first record of `chain`. `changes` has each result's figures in words, by κ. */
export function resultView(chain, changes) {
  const [{ kappa, trace, witness }] = chain;
  const line = lineage(chain);
  const first = line.at(-1).trace;
  const start = trace.beats && !first.beats ? `. The baseline, ${line.length} signed steps back, had ${figures(first.against)}` : "";
  const interval = witness.races?.find?.((race) => race?.test === "objective")?.interval;
  return [
    h(
      ".tiles",
      gainTile("Measured", objectiveOf(trace.objective), trace.metrics, changes[kappa], `against ${trace.beats ? "the result that it beats" : "the baseline"}${start}`),
      interval && tile("95% interval", interval.map((end) => Number(end.toPrecision(3))).join(" to "), "of the ratio to that version"),
      (witness.drawn > 0 || !witness.proof) && tile("Witnesses", figure(witness.drawn), witness.source === "census" ? "the whole domain" : `from a ${witness.source}`),
      tile("Attempt", figure(witness.attempt), "on this gate"),
    ),
    claimView(witness.claim),
    warningsView(witness.warnings),
  ];
}

/** What the gate's own proof signed, the profiles, and the diff with its checked lines marked. */
export function evidenceView(record, diff, profiles, reasoning) {
  const { proof } = record.witness;
  const checked = proofView(proof);
  return [
    profileView(profiles),
    checked.length > 0 && card("What was checked", checked),
    typeof diff === "string" && card("Change from the baseline", reasoning, diffView(diff, reachOf(proof, true))),
  ];
}

function approvalOf({ kind, via }) {
  return { standing: "A standing approval", prove: "The signer's own candidate" }[kind] ?? `This proposal, by ${via}`;
}

export function provenanceView(record, runLink) {
  const { trace, witness } = record;
  const code = (text) => text && h("code", text);
  const ofResult = () => [
    ["Mage", `${trace.mage.seat}. ${witness.proposer}`],
    ["Approval", approvalOf(trace.approval)],
    ["Sandbox", witness.isolation],
    ["Python", witness.python],
    ["Tools", witness.toolchain?.map((tool) => `${tool.name} ${tool.version}`).join(", ")],
    ["Run", runLink ? h("a", { href: runLink }, code(trace.run)) : code(trace.run)],
    ["Harness", code(trace.harness)],
  ];
  return card(
    "Provenance",
    facts([
      ["Signer", code(record.identity?.did)],
      ["Signed", when(record.created)],
      ["κ", code(record.kappa)],
      ...(isResult(record) ? ofResult() : []),
    ]),
  );
}

export function recordHeadings() {
  return h(".row.record.head", ["κ", "Name", "Measured"].map((text) => h(".label", text)), h(".label.number", "Change"), h(".label.time", "Signed"));
}

/** `row` is a record, or its heading, with its `change` and `percentage` if it is a result. */
export function recordRow(row, href, isCurrent) {
  const what = isResult(row) ? row.change || "same behaviour" : kindOf(row);
  return h(
    "li",
    h(
      href ? "a.row.record" : ".row.record",
      { href, "aria-current": isCurrent && "true" },
      h("code", short(row.kappa)),
      h("span.name.clipped", String(row.name ?? "")),
      h("span.what", what),
      h("span.number.muted", isResult(row) && row.percentage),
      h("span.time.muted", when(row.created)),
    ),
  );
}

/** Newest first: each record names the next one as its `prior`. */
export function chainView(records, changes, linkTo) {
  const row = ({ kappa, type, name, created }, i) => recordRow({ ...changes?.[kappa], kappa, type, name, created }, linkTo?.(kappa), i === 0);
  const list = paged("ol.rows.chain", row, 12);
  list.show(records);
  const length = counted(records.length, "record");
  const extent = records.at(-1).prior ? `the latest ${length}` : length;
  return h("section.card.flush", h("h2", "Chain ", h("span.muted", extent)), recordHeadings(), list);
}

export function rawView(record) {
  return h("details.card", { open: !isResult(record) && kindOf(record) !== "comparison" }, h("summary", "The record as JSON"), h("pre.quoted", JSON.stringify(record, null, 2)));
}

/** The answer of `verify`: {ok, signer, trust, steps: [{name, status, detail}]}. */
export function reportView(report, title = report.ok ? "It verifies" : "It does not verify") {
  const signs = { passed: "✓", failed: "✕", unchecked: "–" };
  const step = ({ name, status, detail }) =>
    h(
      "li",
      { "data-tone": status },
      h("span.sign", { role: "img", "aria-label": status }, signs[status]),
      h("span.strong", name),
      h("span.prose", status === "unchecked" && h("span.muted", "Not checked. "), detail),
    );
  return h(
    "section.report",
    { "data-tone": report.tone ?? (report.ok ? "passed" : "failed") },
    h("h2", title),
    report.ok && CAUTIONS[report.trust] && notice("mirage", CAUTIONS[report.trust]),
    h("ol.steps", report.steps.map(step)),
  );
}
