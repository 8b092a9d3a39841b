// The buttons that resume and pause a run, or all the runs of a comparison together.

import { action, post, toast } from "./api.js";
import { h } from "./dom.js";

export function isParked(run) {
  return !["running", "done"].includes(run.status) && !run.resumed?.live;
}

/** `subject` is {run} or {comparison}. `isReady` makes the first button the main one. */
export function controls(subject, { resumed, isRunning, isReady, verb = "Resume" }) {
  const name = subject.run ? `run ${subject.run}` : `comparison ${subject.comparison}`;
  const title = name[0].toUpperCase() + name.slice(1);
  const resume = (standing) => async () => {
    if (standing && !confirm(`Accept every proposal of ${name}, unread? Its results will record a standing approval.`)) return;
    await post(subject.run ? "resume" : "conclude", { ...subject, standing });
    toast(`${title} carries on${standing ? ", and accepts every proposal" : " as you decide"}.`);
  };
  const pause = async () => {
    await post("pause", subject);
    toast(`${title} is paused.`);
  };
  const button = (spec, text, work) => h(spec, { type: "button", "data-key": `${name} ${text}`, onclick: action(work) }, text);
  return h(
    ".actions",
    resumed?.live ? button("button.button", "Pause", pause) : !isRunning && button(isReady ? "button.button.primary" : "button.button", verb, resume(false)),
    !isRunning && button("button.button", "Accept all…", resume(true)),
  );
}

/** A run of a comparison cannot end alone, so its buttons are the comparison's. */
export function runControls(run) {
  const state = { resumed: run.resumed, isRunning: run.status === "running", isReady: !run.waiting.length };
  return run.comparison ? controls({ comparison: run.comparison }, { ...state, verb: "Resume the comparison" }) : controls({ run: run.run }, state);
}

export function resumeError(resumed) {
  return resumed?.error && h("p.prose.removed", { role: "alert" }, resumed.error);
}
