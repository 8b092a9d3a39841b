// A signed record: what it claims, who signed it, its chain, and what a check of it found.

import { badge, card, facts, h, notice, paged, tile } from "./dom.js";
import { change, counted, figure, figures, objectiveOf, short, when } from "./format.js";

const CAUTIONS = { unknown: "Its signer is unknown here.", none: "It is intact, but nobody signed it." };

export function isResult(record) {
  return record.type === "heldapart.result/1";
}

/** "heldapart.comparison/1" is a comparison. */
export function kindOf(record) {
  return String(record.type ?? "record").replace(/^heldapart\.|\/\d+$/g, "");
}

export function gainTile(label, objective, before, after, rival) {
  const [old, now] = [objective.value(before), objective.value(after)];
  const share = change(old, now);
  return tile(
    label,
    [objective.written(now), h("span.unit", objective.name), share && badge(objective.isBetter(now, old) ? "validated" : "no-gain", share)],
    !isNaN(old) && `from ${objective.written(old)}, ${rival}`,
    Object.keys(after).length > 1 && figures(after),
  );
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

/** Of the first record of `chain`. */
export function resultView(chain) {
  const [{ trace, witness }] = chain;
  const line = lineage(chain);
  const first = line.at(-1).trace;
  const rival = `${first.beats ? "an earlier result" : "the baseline"}${line.length > 1 ? `, in ${line.length} signed steps` : ""}`;
  return [
    h(
      ".tiles",
      gainTile("Measured", objectiveOf(trace.objective), first.against, trace.metrics, rival),
      tile("Witnesses", figure(witness.drawn), witness.source === "census" ? "the whole domain" : `from a ${witness.source}`),
      tile("Attempt", figure(witness.attempt), "on this gate"),
    ),
    claimView(witness.claim),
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

export function recordRow(record, href, isCurrent) {
  const { trace } = record;
  const objective = isResult(record) && objectiveOf(trace.objective);
  return h(
    "li",
    h(
      href ? "a.row.record" : ".row.record",
      { href, "aria-current": isCurrent && "true" },
      h("code", short(record.kappa)),
      h("span.name.clipped", record.name),
      h("span.what", objective ? figures(trace.metrics) : kindOf(record)),
      h("span.number.muted", objective && change(objective.value(trace.against), objective.value(trace.metrics))),
      h("span.time.muted", when(record.created)),
    ),
  );
}

/** Newest first: each record names the next one as its `prior`. */
export function chainView(records, linkTo) {
  const list = paged("ol.rows.chain", (record, i) => recordRow(record, linkTo?.(record.kappa), i === 0), 12);
  list.show(records);
  const length = counted(records.length, "record");
  const extent = records.at(-1).prior ? `the latest ${length}` : length;
  return h("section.card.flush", h("h2", "Chain ", h("span.muted", extent)), list);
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
