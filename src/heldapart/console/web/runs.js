// The list of runs, and one run.

import { action, get, link, post, toast } from "./api.js";
import { badge, empty, h, notice, paged, region, swap, tile } from "./dom.js";
import { change, counted, dollars, duration, figure, objectiveOf, when } from "./format.js";
import { claimView, gainTile } from "./record.js";
import { story } from "./story.js";

const MEASURES = {
  money: dollars,
  tokens: (n) => counted(n, "token"),
  calls: (n) => counted(n, "call"),
  seconds: duration,
};

export function isParked(run) {
  return !["running", "done"].includes(run.status) && !run.resumed?.live;
}

function statusBadge(run) {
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

/** Resume is the main button only once nothing is left to decide. */
export function resumeButtons(run) {
  const resume = (standing) =>
    action(async () => {
      if (standing && !confirm(`Accept every proposal of run ${run.run}, unread? Its results will record a standing approval.`)) return;
      await post("resume", { run: run.run, standing });
      toast(`Run ${run.run} carries on${standing ? ", and accepts every proposal" : " as you decide"}.`);
    });
  const button = (spec, text, standing) =>
    h(spec, { type: "button", "data-key": `${run.run} ${text}`, onclick: resume(standing) }, text);
  return h(
    ".actions",
    isParked(run) && button(run.waiting.length ? "button.button" : "button.button.primary", "Resume", false),
    run.status !== "running" && button("button.button", "Accept all…", true),
  );
}

function runRow(run) {
  const objective = objectiveOf(run.objective);
  const [before, after] = [objective.value(run.against), objective.value(run.best?.metrics)];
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
      h("", h(".strong", run.name), h(".note.clipped", h("code", run.run), " · ", run.mages.join(", "), run.kind === "compare" && " · compared")),
      h("", statusBadge(run), h(".note", when(run.updated))),
      h(
        "",
        run.best
          ? h("", `${objective.written(before)} → `, h("span.strong", objective.written(after)), " ", h("span.added", change(before, after)))
          : h(".muted", run.status === "done" ? "No gain" : "No gain yet"),
        h(".note", `${objective.direction} ${objective.name}`),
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
  if (!waits && !isParked(run)) return null;
  const why = isParked(run) && !/^A proposal waits[^.]*\.$/.test(run.reason) && (run.reason || "Its process ended before it was done.");
  return notice(
    waits ? "waiting" : run.status,
    h(
      ".spread",
      h(
        "",
        waits > 0 && h("p", h("a.button.primary", { href: link("inbox", run.run) }, `${counted(waits, "proposal")} to decide`)),
        h("p.prose", why || (!waits && "Everything is decided. Resume the run to go on.")),
      ),
      resumeButtons(run),
    ),
    run.resumed?.error && h("p.prose.removed", { role: "alert" }, run.resumed.error),
  );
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
        run.goal && h("p.goal", run.goal),
        h("p.note", "Run ", h("code", run.run), ` · ${run.mages.join(", ")} · ${when(run.created)}`, run.status === "done" && ` · ${run.reason}`),
      ),
      run.best && h("a.button", { href: link("results", run.best.kappa) }, "Best result"),
    ),
    nextStep(run),
    h(
      ".tiles",
      run.best
        ? gainTile("Best", objective, run.against, run.best.metrics, "the baseline")
        : tile("Baseline", [objective.written(start), h("span.unit", objective.name)], "no validated gain"),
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
    const state = JSON.stringify([after, news.run.frontier, news.run.status === "done"]);
    if (state === told) return;
    told = state;
    if (!attempts.length) return swap(body, empty("No verdict yet", "Each proposal appears here once it is decided and proved."));
    if (!tale.isConnected) swap(body, tale);
    await tale.show(news.run, attempts);
  }

  return { node: h(".stack", head, body), refresh, keys: tale.keys };
}
