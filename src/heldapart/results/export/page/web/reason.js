// A gate's one-line reason, set out in rows if it can be read in only one way.

import { differing } from "./diff.js";
import { facts, h } from "./dom.js";

const HUNTED = "the hunt found a counterexample: ";

/** `text` cut at the first place that `isCut` accepts and that is outside brackets and quotes. */
function cutOutside(text, isCut) {
  let [depth, quote] = [0, ""];
  for (let i = 0; i < text.length; i++) {
    const mark = text[i];
    if (quote && mark === "\\") i++;
    else if (quote) quote = mark === quote ? "" : quote;
    else if (!depth && isCut(i)) return [text.slice(0, i), text.slice(i)];
    else if (`'"`.includes(mark)) quote = mark;
    else depth += "([{".includes(mark) - ")]}".includes(mark);
  }
  return [];
}

const labelOf = (input) => (/^([\w.]+\(|obj = )/.test(input) ? "Call" : "Input");

/** [label, input, what the candidate did], for the three wordings of a counterexample. */
function counterexampleIn(text) {
  if (text.startsWith(HUNTED)) {
    const rest = text.slice(HUNTED.length);
    const [calls, did] = cutOutside(rest, (i) => rest[i] === " " && rest[i - 1] === ")");
    return [calls?.startsWith("after ") ? "Calls" : "Call", calls?.replace(/^after /, ""), did?.slice(1)];
  }
  if (text.startsWith("on ") && !text.startsWith("on a held-out")) {
    const [input, did] = cutOutside(text, (i) => text.startsWith(" it ", i));
    return [labelOf(input?.slice(3)), input?.slice(3), did?.slice(4)];
  }
  const [, did, input, right] = /^it (.*) on (.*)(; the right answer is .*)$/.exec(text) ?? [];
  return did && !did.includes(" on ") ? [labelOf(input), input, did + right] : [];
}

/** Two texts, each with the part that differs from the other marked. */
export function contrasted(wrong, right) {
  const spans = differing([wrong, right]);
  const marked = (text, [from, to], tone) => h("span.quoted", text.slice(0, from), from < to && h(`mark.${tone}`, text.slice(from, to)), text.slice(to));
  return [marked(wrong, spans[0], "wrong"), marked(right, spans[1], "right")];
}

export function reasonView(reason) {
  const [label, input, did] = reason.includes("\n") ? [] : counterexampleIn(reason);
  if (!(input && did)) return h("p.quoted", reason);
  const [said, right, ...others] = did.split("; the right answer is ");
  if (others.length) return h("p.quoted", reason);
  const [, verb, answer] = /^(gave|gives|raised|raises) (.*)$/.exec(said) ?? [];
  const asked = [label, h("span.quoted", input)];
  if (!(verb && right)) return facts([asked, ["It", h("span.quoted", did)]]);
  const [wrong, expected] = contrasted(answer, right);
  return facts([asked, [`It ${verb}`, wrong], ["Expected", expected]]);
}
