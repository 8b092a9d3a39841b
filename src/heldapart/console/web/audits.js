// Audits: each one's health over its cycles, and what its last check found.

import { get, link } from "./api.js";
import { withCode } from "./attempt.js";
import { axes, chart, marginFor, marks, scale } from "./chart.js";
import { badge, card, chips, empty, h, notice, paged, region, svg, swap, tile } from "./dom.js";
import { counted, figure, when } from "./format.js";

const SEVERITIES = ["blocker", "major", "minor", "style"];
const TREND_HEIGHT = 170;

function healthOf(value) {
  return Number.isFinite(value) ? value.toFixed(2) : "–";
}

function placeRow(place) {
  const about = h("", h(".strong", place.title), h(place.error ? ".note.removed" : ".note", place.error || place.path), place.problems?.map((problem) => h(".note.removed", problem)));
  if (place.error) return h("li", h(".row", about));
  const open = place.open ? badge("waiting", `${figure(place.open)} to decide`) : h("span");
  const health = h(".number", h(".strong", healthOf(place.health)), h(".note", "health"));
  return h("li", h("a.row.place", { href: link("audits", place.panel, place.id) }, about, open, health));
}

export function auditsView() {
  const body = region(".stack", (places) =>
    places.length
      ? h("section.card.flush", h("ol.rows", places.map(placeRow)))
      : empty("No audits yet", "An audit checks a set of documents against one another. Start one beside yours.", "heldapart audit init", "heldapart audit cycle"),
  );
  return { node: h(".stack", h("h1", "Audits"), body), refresh: async () => body.show(await get("places")) };
}

function trendView(trend) {
  if (!trend.length) return [h("p.muted", "Health is measured at the end of each cycle."), h("pre.command", "heldapart audit cycle")];
  const plot = chart(`Health by cycle: ${trend.slice(-20).map((p) => healthOf(p.health)).join(", ")}`, TREND_HEIGHT);
  plot.show((width) => {
    const y = scale([0.5, 1, ...trend.map((p) => p.health)], TREND_HEIGHT - 26, 4, { ticks: 4 });
    const [left, right] = [marginFor(y), width - 8];
    const x = scale(trend.map((p) => p.cycle), left, right, { ticks: width / 80, pad: 0.03, whole: true });
    const points = trend.map((p) => ({
      x: x(p.cycle),
      y: y(p.health),
      verdict: "validated",
      tip: () => `cycle ${p.cycle} · ${p.date} · ${healthOf(p.health)}`,
    }));
    const line = svg("path.best", { d: `M${points.map((p) => `${p.x} ${p.y}`).join("L")}` });
    return { shapes: [axes(x, y, left, right, TREND_HEIGHT - 6), line, marks(points)], points };
  });
  return plot;
}

function summary(audit) {
  const [before, last] = [audit.trend.at(-2), audit.trend.at(-1)];
  const blockers = audit.findings.filter((finding) => finding.severity === "blocker").length;
  const { open = 0, ...others } = audit.critiques;
  const settled = Object.entries(others).filter(([, count]) => count).map(([status, count]) => `${count} ${status}`);
  const gapRow = ({ check, target, path, reason, idle }) => h("p", h("code", idle ? check : [target, path].filter(Boolean).join("/")), " ", reason);
  const gapsView = (isIdle, noun, what) => {
    const gaps = audit.not_checked.filter((gap) => Boolean(gap.idle) === isIdle);
    return gaps.length > 0 && h("details.card", h("summary", `${counted(gaps.length, noun)} ${what}`), gaps.slice(0, 500).map(gapRow));
  };
  return [
    h(".title", h("h1", audit.title), h("p.muted", audit.checked_at ? `Last checked ${when(audit.checked_at)}` : "Not checked yet")),
    audit.problems.length > 0 && notice("failed", audit.problems.map((problem) => h("p.prose", problem))),
    h(
      ".tiles",
      tile("Health", healthOf(last?.health), last && `after cycle ${last.cycle}`.concat(before ? `, from ${healthOf(before.health)}` : "")),
      Number.isFinite(last?.backlog) && tile("Backlog", figure(last.backlog), Number.isFinite(before?.backlog) ? `from ${figure(before.backlog)}` : "every fix lowers it"),
      tile("Findings", figure(audit.findings.length), counted(blockers, "blocker")),
      tile("Open critiques", open ? h("a", { href: link("inbox") }, figure(open)) : "0", settled.join(", ")),
    ),
    card("Health by cycle", trendView(audit.trend)),
    gapsView(false, "item", "could not be checked"),
    gapsView(true, "check", "had nothing to compare"),
  ];
}

function placeOf(finding) {
  return `${finding.target}/${finding.path}:${finding.line}`;
}

function findingRow(finding) {
  return h(
    "li.row.finding",
    h("", badge(finding.severity)),
    h(
      "",
      h("p", withCode(finding.message)),
      h("p.note", h("code", placeOf(finding)), ` · ${finding.check}`, finding.advice && withCode(` · ${finding.advice}`)),
      finding.evidence && h("p.quoted.evidence", finding.evidence),
      finding.related?.length > 0 && h("details", h("summary.note", counted(finding.related.length, "more place")), finding.related.slice(0, 500).map((place) => h("p.note", h("code", placeOf(place))))),
    ),
  );
}

export function auditView(panel, id) {
  let [findings, severity, seen] = [[], "all", ""];
  const head = region(".stack", summary);
  const list = paged("ol.rows", findingRow);
  const severities = h("");
  const none = h("p.row.muted");
  const search = h("input", { type: "search", placeholder: "Search", "aria-label": "Search the findings", oninput: filter });
  const menus = ["check", "target"].map((name) => h("select", { name, "aria-label": name, onchange: filter }));

  function filter() {
    const words = search.value.trim().toLowerCase();
    const matching = findings.filter(
      (f) => menus.every((menu) => !menu.value || f[menu.name] === menu.value) && `${[f, ...(f.related ?? [])].map(placeOf).join(" ")} ${f.message} ${f.evidence}`.toLowerCase().includes(words),
    );
    const having = (level) => matching.filter((f) => level === "all" || f.severity === level);
    const choose = (level) => {
      severity = level;
      filter();
    };
    swap(severities, chips("Severity", ["all", ...SEVERITIES].map((level) => [level, level, having(level).length]), severity, choose));
    list.show(having(severity));
    swap(none, findings.length ? "No finding matches." : "No findings.").hidden = having(severity).length > 0;
  }

  async function refresh() {
    const audit = await get("place", { panel, id });
    head.show(audit);
    if (audit.checked_at === seen) return;
    [findings, seen] = [audit.findings, audit.checked_at];
    for (const menu of menus) {
      const values = [...new Set(findings.map((finding) => finding[menu.name]))].sort();
      const option = (value) => h("option", { value, selected: value === menu.value }, value);
      swap(menu, h("option", { value: "" }, `Every ${menu.name}`), values.map(option));
    }
    filter();
  }

  const filters = h(".spread.filters", severities, h(".actions", menus, search));
  return { node: h(".stack", head, h("section.card.flush", h("h2", "Findings"), filters, list, none)), refresh };
}
