// Signed records: the list, one record, and the check of dropped files.

import { action, get, link, request } from "./api.js";
import { reasoningView } from "./attempt.js";
import { comparisonView, isComparison } from "./comparison.js";
import { card, chips, empty, h, notice, paged, swap } from "./dom.js";
import { short } from "./format.js";
import { chainView, evidenceView, isResult, kindOf, provenanceView, rawView, recordHeadings, recordRow, reportView, resultView } from "./record.js";

const DOWNLOADS = { bundle: "Bundle", html: "Web page", result: "JSON", "city-key": "City Key", "in-toto": "in-toto", graph: "Graph", chronicle: "Chronicle", pr: "Pull request" };
const MOST_OPEN = 3;
const checked = h(".stack", { "aria-live": "polite" });

function dropZone() {
  const onchange = ({ target }) => {
    checkFiles([...target.files]);
    target.value = "";
  };
  return h(
    "label.drop",
    h("span.strong", "Check a file"),
    h("span.muted", "Drop bundles, results or City Keys anywhere on the page, or choose them. Nothing in them is run."),
    h("input", { type: "file", multiple: true, onchange }),
  );
}

/** What a file that verifies claims. Anyone can sign a record of any shape, so that may be only JSON. */
function claimsView({ record, chain, changes, diff }) {
  try {
    return [
      h(".title", h("h2", String(record.name ?? kindOf(record))), h("p.muted", `${kindOf(record)} `, h("code", short(record.kappa)))),
      isResult(record) && resultView(chain, changes),
      isComparison(record) && comparisonView(record),
      isResult(record) && evidenceView(record, diff),
      record.signature && [provenanceView(record), chainView(chain, changes)],
      rawView(record),
    ];
  } catch {
    return [notice("warning", "It is not in the usual form, so it is shown as it is."), h("pre.card.quoted", JSON.stringify(record, null, 2))];
  }
}

/** One at a time, each with a section of its own. */
export async function checkFiles(files) {
  if (!files.length) return;
  location.hash = link("check");
  const places = files.map((file) => h("section.stack.checked", notice("running", `Checking ${file.name}…`)));
  swap(checked, places);
  for (const [i, file] of files.entries()) {
    try {
      const report = await (await request("check", { name: file.name }, { method: "POST", body: file })).json();
      const claims = report.content && h(".stack", claimsView(report.content));
      const shown = claims && files.length > 1 ? h("details", { open: files.length <= MOST_OPEN }, h("summary", `What ${file.name} claims`), claims) : claims;
      swap(places[i], reportView(report, `${file.name} ${report.ok ? "verifies" : "does not verify"}`), shown);
    } catch (error) {
      swap(places[i], notice("failed", `${file.name} could not be checked. ${error.message}`));
    }
  }
}

export function checkView() {
  return { node: h(".stack", h("h1", "Check a file"), checked, dropZone()) };
}

export function resultsView() {
  let [records, kind] = [null, "all"];
  const list = paged("ol.rows", (record) => recordRow(record, link("results", record.kappa)));
  const [kinds, none] = [h(""), h("p.row.muted", "No record matches.")];
  const search = h("input", { type: "search", placeholder: "Name or κ", "aria-label": "Search the records", oninput: filter });
  const table = h("section.card.flush", { hidden: true }, h(".spread.filters", kinds, search), recordHeadings(), list, none);
  const nothing = empty("No results yet", "A candidate that survives its witnesses is signed, and listed here.", "heldapart run shrink --approve all");
  nothing.hidden = true;

  function filter() {
    const words = search.value.trim().toLowerCase();
    const matching = records.filter((record) => `${record.name ?? ""} ${record.kappa}`.toLowerCase().includes(words));
    const having = (one) => matching.filter((record) => one === "all" || kindOf(record) === one);
    const choose = (one) => {
      kind = one;
      filter();
    };
    swap(kinds, chips("Kind", ["all", ...new Set(records.map(kindOf))].map((one) => [one, one, having(one).length]), kind, choose));
    list.show(having(kind));
    [none.hidden, table.hidden, nothing.hidden] = [having(kind).length > 0, !records.length, records.length > 0];
  }

  async function refresh() {
    const [before, latest] = [records, await get("listing")];
    records = latest;
    if (!before || before[0]?.kappa !== latest[0]?.kappa) filter();
  }

  return { node: h(".stack", h("h1", "Results"), dropZone(), table, nothing), refresh };
}

function downloads(record, isOwn) {
  const save = (format) =>
    action(async () => {
      const response = await request("download", { kappa: record.kappa, format });
      const href = URL.createObjectURL(await response.blob());
      h("a", { href, download: /filename="(.*)"/.exec(response.headers.get("Content-Disposition"))[1] }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    });
  const formats = isResult(record) ? Object.keys(DOWNLOADS) : ["html", "result"];
  return card(
    "Download",
    h(".actions", formats.map((format) => h("button.button", { type: "button", onclick: save(format) }, DOWNLOADS[format]))),
    isResult(record) && [
      h("p.note", "No download holds a private bank. To prove it again on new witnesses, or to write its files:"),
      h("pre.command", `heldapart verify ${short(record.kappa)} --fresh`),
      h("pre.command", `heldapart apply ${short(record.kappa)}${isOwn ? "" : " -o DIR"}`),
    ],
  );
}

function recordPage({ record, diff, reasoning, chain, changes, profiles }, runs) {
  const report = h(".stack", { "aria-live": "polite" });
  const verify = action(async () => swap(report, reportView(await get("verify", { kappa: record.kappa }))));
  const linkTo = (kappa) => link("results", kappa);
  const run = isResult(record) && runs.find((one) => one.run === record.trace.run);
  return [
    h(
      "header.spread",
      h(".title", h("h1", record.name ?? kindOf(record)), h("p.muted", `${kindOf(record)} `, h("code", short(record.kappa)))),
      h("button.button.primary", { type: "button", onclick: verify }, "Verify"),
    ),
    report,
    isResult(record) && resultView(chain, changes),
    isComparison(record) && comparisonView(record, linkTo),
    isResult(record) && evidenceView(record, diff, profiles, reasoning && reasoningView(reasoning, "Reasoning behind its last step")),
    h(".pair", provenanceView(record, run && link("runs", record.trace.run, record.trace.proposal)), downloads(record, run && !run.installed)),
    chainView(chain, changes, linkTo),
    rawView(record),
  ];
}

/** A record never changes, so it is read once. */
export function recordView(kappa) {
  const node = h(".stack");
  const refresh = async (shared) => node.firstChild || swap(node, recordPage(await get("record", { kappa }), (await shared).runs));
  return { node, refresh };
}
