// The list of runs, and one run.

import { get, link } from "./api.js";
import { withCode } from "./attempt.js";
import { isParked, resumeError, runControls } from "./controls.js";
import { badge, empty, h, notice, paged, region, swap, tile } from "./dom.js";
import { counted, dollars, duration, figure, objectiveOf, when } from "./format.js";
import { profileView } from "./profile.js";
import { claimView, gainTile } from "./record.js";
import { story } from "./story.js";

const MEASURES = {
  money: dollars,
  tokens: (n) => counted(n, "token"),
  calls: (n) => counted(n, "call"),
  seconds: duration,
};

export function statusBadge(run) {
  if (isParked(run) && run.waiting.length) return badge(run.status, `${run.status}, ${figure(run.waiting.length)} to decide`);
  if (run.status === "done" || isParked(run)) return badge(run.status);
  return run.waiting.length ? badge("waiting", "waiting for you") : badge("running");
}

/** Only the tokens that a server stated. */
function tokensSpent({ calls, tokens, uncounted_calls: uncounted }) {
  if (!uncounted) return MEASURES.tokens(tokens);
  return uncounted < calls ? `at least ${MEASURES.tokens(tokens)}` : "tokens not counted";
}

/** What was spent, with a meter for each cap. */
function spending(run) {
  const spent = { ...run.spend, seconds: run.seconds };
  const meters = Object.keys(MEASURES)
    .filter((name) => name in run.budget && spent[name] !== null)
    .map((name) => {
      const used = ["tokens", "calls"].includes(name) ? figure(spent[name]) : MEASURES[name](spent[name]);
      const text = `${used} of ${MEASURES[name](run.budget[name])}`;
      return h("label.budget", text, h("progress", { max: run.budget[name] || 1, value: spent[name] }));
    });
  const cost = spent.money === null ? tokensSpent(spent) : dollars(spent.money);
  return { total: spent.calls ? cost : duration(spent.seconds), meters };
}

function runRow(run) {
  const objective = objectiveOf(run.objective);
  const { total, meters } = spending(run);
  const tally = Object.entries(run.verdicts).map(([verdict, count]) => {
    const part = h("span", { "data-tone": verdict, title: `${count} ${verdict}` });
    part.style.flexGrow = count;
    return part;
  });
  return h(
    "li",
    h(
      "a.row.run",
      { href: link("runs", run.run) },
      h("", h(".strong", run.name), h(".note.clipped", h("code", run.run), " · ", run.seat ?? run.mages.join(", "), run.kind === "compare" && " · compared")),
      h("", statusBadge(run), h(".note", when(run.updated))),
      h(
        "",
        run.best
          ? h(".change", objective.factors.length ? run.change : "Same behaviour")
          : h(".muted", `No ${objective.factors.length ? "gain" : "result"}${run.status === "done" ? "" : " yet"}`),
        h(".note", objective.aim),
      ),
      h("", h(".tally", tally), h(".note", `${figure(run.verdicts.validated ?? 0)} validated, ${counted(run.verdicts.mirage ?? 0, "mirage")}`)),
      h("", total, h(".note", meters[0] ?? "no budget")),
    ),
  );
}

export function runsView() {
  const list = paged("ol.rows", runRow);
  const head = h(".row.run.head", ["Run", "State", "Best against baseline", "Verdicts", "Spent"].map((t) => h(".label", t)));
  const body = region(".stack", (runs) => {
    const isActive = (run) => run.waiting.length > 0 || (run.status !== "done" && !isParked(run));
    list.show(runs.toSorted((a, b) => isActive(b) - isActive(a)));
    return runs.length
      ? h("section.card.flush", head, list)
      : empty("No runs yet", "Start one in a terminal, and it appears here. This one needs no model and no key.", "heldapart run shrink");
  });
  return { node: h(".stack", h("h1", "Runs"), body), refresh: async (shared) => body.show((await shared).runs) };
}

function nextStep(run) {
  const waits = run.waiting.length;
  const isOurs = run.resumed?.live && run.status !== "done";
  if (!waits && !isParked(run) && !isOurs) return null;
  const why = isParked(run) && !/^A proposal waits[^.]*\.$/.test(run.reason) && (run.reason || "Its process ended before it was done.");
  return notice(
    waits ? "waiting" : isOurs ? "running" : run.status,
    h(
      ".spread",
      h(
        "",
        waits > 0 && h("p", h("a.button.primary", { href: link("inbox", run.run) }, `${counted(waits, "proposal")} to decide`)),
        h("p.prose", why || (!waits && "This console is running it.")),
      ),
      runControls(run),
    ),
    resumeError(run.resumed),
  );
}

/** A decision as an attempt, until the run has given its verdict. */
function decisionRow({ id, accept, reason }) {
  return { id, verdict: accept ? "accepted" : "declined", reason, metrics: {}, shown: {} };
}

function overview(run) {
  const objective = objectiveOf(run.objective);
  const { total, meters } = spending(run);
  const attempts = Object.values(run.verdicts).reduce((sum, count) => sum + count, 0);
  const usage = run.spend.calls ? `${MEASURES.calls(run.spend.calls)}, ${tokensSpent(run.spend)}` : "no model calls";
  const start = objective.value(run.baseline);
  return [
    h(
      "header.spread",
      h(
        ".title",
        h("h1", run.name, " ", statusBadge(run)),
        run.goal && h("p.goal", withCode(run.goal)),
        h("p.note", "Run ", h("code", run.run), ` · ${run.seat ?? run.mages.join(", ")} · ${when(run.created)}`, run.status === "done" && !run.mages.includes("prove") && ` · ${run.reason}`),
        run.branch && h("p.note", "Its wins are on the branch ", h("code", run.branch)),
      ),
      run.best && h("a.button", { href: link("results", run.best.kappa) }, "Best result"),
    ),
    nextStep(run),
    h(
      ".tiles",
      run.best
        ? gainTile("Best", objective, run.best.metrics, run, "against the baseline")
        : objective.factors.length > 0 && tile("Baseline", [objective.written(start), h("span.unit", objective.name)], "no validated gain"),
      tile("Validated", figure(run.verdicts.validated ?? 0), `of ${counted(attempts, "attempt")}`),
      tile("Mirages", figure(run.verdicts.mirage ?? 0), "caught by the witnesses"),
      tile("Spent", total, ...(meters.length ? meters : [usage])),
    ),
    run.claim && claimView(run.claim),
  ];
}

export function runView(name, chosen) {
  let [attempts, after, told] = [[], 0, ""];
  const head = region(".stack", overview);
  const body = h("");
  const profiles = region(".stack", profileView);
  const tale = story({
    chosen,
    load: (id) => get("proposal", { run: name, id }),
    linkTo: (kappa) => link("results", kappa),
    chose: (id) => history.replaceState(null, "", link("runs", name, id)),
  });

  async function refresh() {
    const news = await get("run", { run: name, after });
    [attempts, after] = [attempts.concat(news.attempts), news.after];
    head.show(news.run);
    profiles.show(news.profiles);
    const state = JSON.stringify([after, news.run.frontier, news.run.decided, news.run.status === "done"]);
    if (state === told) return;
    told = state;
    const judged = new Set(attempts.map((attempt) => attempt.id));
    const all = attempts.concat(news.run.decided.filter(({ id }) => !judged.has(id)).map(decisionRow));
    if (!all.length) return swap(body, empty("No verdict yet", "Each proposal appears here once it is decided."));
    if (!tale.isConnected) swap(body, tale);
    await tale.show(news.run, all);
  }

  return { node: h(".stack", head, body, profiles), refresh, keys: tale.keys };
}
