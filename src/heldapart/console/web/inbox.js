// The human seat: proposals and critiques that wait for a decision.

import { get, link, post, toast } from "./api.js";
import { VERDICTS, reasoningView } from "./attempt.js";
import { isParked, resumeError, runControls } from "./controls.js";
import { diffView } from "./diff.js";
import { badge, empty, facts, h, notice, paged, region, swap } from "./dom.js";
import { counted, figures } from "./format.js";

// A double click, or a key pressed twice, must not decide an item that nobody has read.
const SETTLE_MS = 400;
const MOST_PARKED = 3;
const MOST_RECENT = 4;
// What has been typed for each item. It lasts through other items and views, until the item is decided.
const drafts = new Map();

function toldOf(first) {
  if (!first) return "It is no longer open: it was decided elsewhere, or its file was removed.";
  const where = { console: "on another page", terminal: "in the terminal" }[first.via] ?? "elsewhere";
  return `It was ${first.accept ? "accepted" : "declined"} ${where} first, and that stands.`;
}

function proposalItem(proposal, runs) {
  const { run, id, goal, best, baseline } = proposal;
  const { name = "", seat } = runs.find((one) => one.run === run) ?? {};
  return {
    key: `${run} ${id}`,
    run,
    id,
    name: `Proposal ${id}`,
    label: badge("waiting"),
    source: `${name} · ${id}`,
    summary: proposal.reasoning.trim().replace(/^[-*] |`/gm, "") || "No reasoning given",
    canAccept: true,
    needs: [],
    whyLabel: "Why not? The Mage is told.",
    body: () => [
      h("p.muted", `By ${proposal.finder} (${seat ?? proposal.mage}), in run `, h("a", { href: link("runs", run) }, `${name} ${run}`), ". The gate runs it only if you accept."),
      facts([["Goal", goal], [best ? "Best so far" : "Baseline", figures(best ?? baseline)]]),
      reasoningView(proposal.reasoning),
      h("h3", "Change"),
      diffView(proposal.diff),
    ],
    send: (accept, reason) => post("decide", { run, id, accept, reason }),
    first: async () => (await get("proposal", { run, id })).decision,
  };
}

function critiqueItem(critique) {
  const { panel, place, id } = critique;
  const quoted = ({ target, path, line, quote }) => h(".evidence", h("code.muted", `${target}/${path}:${line}`), h("p.quoted", quote));
  return {
    key: `${panel} ${place} ${id}`,
    place: `${panel} ${place}`,
    name: id,
    label: critique.mirage ? badge("mirage") : badge(critique.severity),
    source: `${critique.place_title} · ${id}`,
    summary: critique.title,
    canAccept: critique.can_accept,
    needs: critique.needs,
    needsReason: true,
    whyLabel: "Why not? It is kept with the critique.",
    body: () => [
      h("p.muted", "A critique of ", h("a", { href: link("audits", panel, place) }, critique.place_title), critique.by && `, by ${critique.by}`, `, ${critique.date}.`),
      h("p.strong.prose", critique.title),
      critique.mirage && notice("mirage", h("p.strong", "Its evidence did not hold, so it cannot be accepted."), h("p.prose", critique.mirage_reason)),
      critique.body.trim() && h("p.prose", critique.body.trim()),
      critique.evidence.length > 0 && [h("h3", "Evidence"), critique.evidence.map(quoted)],
    ],
    send: (accept, reason, fields) => post("triage", { panel, place, id, accept, reason, fields }),
    first: async () => null,
  };
}

/** One item and its buttons. It is not drawn again while it is open, so typing is never disturbed. */
function deskFor(item, aside, done) {
  const inputs = item.needs.map((need) => h("input", { name: need.name, value: need.default, required: need.required }));
  const reason = h("textarea", { rows: 2, maxlength: 2000, required: item.needsReason, onkeydown: typed });
  const button = (spec, text, key, onclick) =>
    h(spec, { type: "button", "aria-keyshortcuts": key, onclick }, text, key && h("kbd", { "aria-hidden": "true" }, key));
  const accept = button("button.button.primary", "Accept", "a", () => decide(true));
  const decline = button("button.button", "Decline", "d", () => ask(true));
  const fields = item.needs.map((need, i) => h("label", need.label, !need.required && " (optional)", inputs[i], h("span.note", need.help)));
  const choices = h(".why", item.canAccept && fields, h(".actions", item.canAccept && accept, decline));
  const why = h(
    ".why",
    { hidden: true },
    h("label", item.whyLabel, reason),
    h(".actions", button("button.button.danger", "Decline", null, () => decide(false)), button("button.button", "Cancel", null, () => ask(false))),
  );
  const label = item.label.cloneNode(true);
  const problem = h("p.removed.prose", { role: "alert" });
  const controls = h("fieldset.decision", { disabled: true }, choices, why, problem);
  const desk = { key: item.key, run: item.run, place: item.place, isSending: false, isOver: false };
  const draft = drafts.get(item.key);
  if (draft) {
    [reason, ...inputs].forEach((input, i) => (input.value = draft.values[i] ?? input.value));
    [choices.hidden, why.hidden] = [draft.isAsking, !draft.isAsking];
  }
  const keep = () => drafts.set(item.key, { values: [reason, ...inputs].map((input) => input.value), isAsking: !why.hidden && reason.value !== "" });
  controls.addEventListener("input", keep);
  setTimeout(() => (controls.disabled = false), SETTLE_MS);

  function ask(isAsking) {
    [choices.hidden, why.hidden] = [isAsking, !isAsking];
    keep();
    (isAsking ? reason : decline).focus();
  }

  function typed(event) {
    if (event.key === "Escape") ask(false);
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    decide(false);
  }

  async function decide(isAccepted) {
    if (desk.isSending || desk.isOver || !(isAccepted ? inputs : [reason]).every((input) => input.reportValidity())) return;
    desk.isSending = true;
    try {
      const values = Object.fromEntries(inputs.map((input) => [input.name, input.value]));
      const answer = await item.send(isAccepted, isAccepted ? "" : reason.value.trim().toWellFormed(), values);
      if (!answer.decided) return overtake(answer.first);
      toast(`${item.name} ${isAccepted ? "accepted" : "declined"}.`);
      done(isAccepted);
    } catch (error) {
      swap(problem, error.message);
    } finally {
      desk.isSending = false;
    }
  }

  /** The fields stay, or what is still being typed into one would be taken for commands. */
  function overtake(first) {
    desk.isOver = true;
    for (const gone of [label, ...controls.querySelectorAll(".actions")]) gone.remove();
    controls.append(notice("waiting", h(".spread", h("p", { role: "alert" }, toldOf(first)), button("button.button", "Next", null, () => done()))));
  }

  return Object.assign(desk, {
    node: [h("h2", item.name, " ", label), aside, item.body(), controls],
    accept: () => !choices.hidden && accept.isConnected && accept.click(),
    decline: () => decline.isConnected && decline.click(),
    gone: async () => desk.isSending || desk.isOver || overtake(await item.first()),
  });
}

function runsAtRest(runs) {
  const row = (run) =>
    notice(
      "waiting",
      h(
        ".spread",
        h(
          "p",
          h("a.strong", { href: link("runs", run.run) }, `${run.name} ${run.run}`),
          ` is ${run.status}`,
          run.waiting.length ? ". Once resumed, it carries on as you decide." : ", with no proposal left to decide.",
        ),
        runControls(run),
      ),
      run.status === "blocked" && h("p.prose", run.reason),
      resumeError(run.resumed),
    );
  return runs.map(row);
}

function problemsView(problems) {
  const row = ({ place_title: title, error }) =>
    notice("failed", h("p.strong", `${title} has a file that cannot be read`), h("p.prose", error), h("p.note", "Mend it before you decide that audit's critiques."));
  return problems.map(row);
}

function nothingWaits({ working, isHidden }) {
  if (isHidden) return empty("Nothing else waits for you", "A file above could not be read, so a critique may be missing here.");
  const title = "Nothing waits for you";
  if (working) return empty(title, `${counted(working, "run")} at work. The next proposal appears here by itself.`);
  return empty(title, "A run's proposals and an audit's critiques come here to be decided.", "heldapart run shrink --approve pause");
}

/** What became of the proposals that were accepted here. */
function recentView(recent) {
  const row = ({ run, id, source, verdict, change, isResting }) =>
    h(
      "li",
      h(
        "a.row.item",
        { href: verdict ? link("runs", run, id) : link("runs", run) },
        h(".spread", h("span.note", source), verdict ? badge(verdict) : isResting ? badge("paused", "accepted") : badge("running", "proving")),
        h(".summary", (verdict === "validated" && change) || VERDICTS[verdict], !verdict && isResting && "It is proved once its run is resumed"),
      ),
    );
  return recent.length > 0 && h("section.card.flush.recent", h("h3", "Just accepted"), h("ol.rows", recent.map(row)));
}

export function inboxView(wantedRun) {
  let [items, desk, listed, runs, recent, problems] = [[], null, "", [], [], []];
  const broken = region(".stack.broken", problemsView);
  const decided = new Set();
  const [parked, parkedHere] = [region(".stack", runsAtRest), region(".stack", runsAtRest)];
  const list = paged("ol.rows", row);
  const queue = h("section.card.flush", list);
  const outcomes = region(".stack", recentView);
  const side = h(".stack.side", queue, outcomes);
  const detail = h("section.card.desk", { tabindex: -1 });
  const nothing = region(".stack", nothingWaits);
  const split = h(".split.inbox", { hidden: true }, side, detail, nothing);

  function row(item) {
    const state = { type: "button", "data-key": item.key, "aria-current": item.key === desk?.key && "true" };
    return h("li", h("button.row.item", { ...state, onclick: () => open(item) }, h(".spread", h("span.note", item.source), item.label), h(".summary", item.summary.slice(0, 200))));
  }

  function open(item) {
    const hadFocus = detail.contains(document.activeElement);
    desk = item && deskFor(item, parkedHere, (isAccepted) => finish(item, isAccepted));
    swap(detail, desk?.node);
    if (item) list.reveal(items.indexOf(item));
    draw();
    list.scrollToCurrent();
    if (hadFocus) detail.focus({ preventScroll: true });
    if (detail.getBoundingClientRect().top < 0) scrollTo(0, 0);
  }

  function finish(item, isAccepted) {
    const place = Math.max(0, items.findIndex((other) => other.key === item.key));
    const { key, run, id, source } = item;
    if (isAccepted && run) recent = [{ run, id, source }, ...recent].slice(0, MOST_RECENT);
    decided.add(key);
    drafts.delete(key);
    items = items.filter((other) => other.key !== key);
    if (desk?.key === key) open(items[place] ?? items[0]);
    else draw();
  }

  function draw() {
    const state = JSON.stringify([desk?.key, items.map((item) => item.key)]);
    if (state !== listed) list.show(items);
    listed = state;
    const resting = runs.filter(isParked).sort((a, b) => b.updated.localeCompare(a.updated));
    const isReady = (run) => !run.waiting.length && (run.status === "paused" || run.resumed || recent.some((one) => one.run === run.run));
    parked.show(resting.filter(isReady).slice(0, MOST_PARKED));
    parkedHere.show(resting.filter((run) => run.run === desk?.run && run.waiting.length));
    outcomes.show(recent.map((one) => ({ ...one, isResting: resting.some((run) => run.run === one.run) })));
    broken.show(problems);
    nothing.show({ working: runs.filter((run) => run.status !== "done" && !isParked(run)).length, isHidden: problems.length > 0 });
    [split.hidden, queue.hidden, side.hidden] = [false, !items.length, !items.length && !recent.length];
    [detail.hidden, nothing.hidden] = [!desk, Boolean(desk)];
  }

  function step(by) {
    const next = items[items.findIndex((item) => item.key === desk?.key) + by];
    if (next) open(next);
  }

  /** A provisional verdict is asked for again, since a sealed look may follow it. */
  async function follow(one) {
    const isOpen = !one.verdict || one.verdict === "provisional";
    const { verdict, change } = isOpen ? await get("proposal", { run: one.run, id: one.id }) : one;
    if (verdict && verdict !== one.verdict) toast(`${one.source}: ${verdict}. ${VERDICTS[verdict]}.`);
    Object.assign(one, { verdict, change });
  }

  async function refresh(shared) {
    const [everything, proposals] = await Promise.all([shared, get("pending"), ...recent.map(follow)]);
    ({ runs, problems } = everything);
    const age = (proposal) => runs.findIndex((run) => run.run === proposal.run);
    proposals.sort((a, b) => age(a) - age(b) || a.id.localeCompare(b.id, "en", { numeric: true }));
    items = [...proposals.map((one) => proposalItem(one, runs)), ...everything.critiques.map(critiqueItem)].filter((item) => !decided.has(item.key));
    if (!desk) return open(items.find((item) => item.run && item.run === wantedRun) ?? items[0]);
    // An item whose file cannot be read has not been decided, and comes back once that is mended.
    const isUnreadable = problems.some(({ panel, place }) => (place ? desk.place === `${panel} ${place}` : desk.place?.startsWith(`${panel} `)));
    if (!isUnreadable && !items.some((item) => item.key === desk.key)) await desk.gone();
    draw();
  }

  const key = (name) => h("kbd", name);
  const hint = h("p.note.keys", key("j"), key("k"), " move ", key("a"), " accept ", key("d"), " decline");
  return {
    node: h(".stack", h("header.spread", h("h1", "Inbox"), hint), broken, parked, split),
    refresh,
    keys: { j: () => step(1), k: () => step(-1), a: () => desk?.accept(), d: () => desk?.decline() },
  };
}
