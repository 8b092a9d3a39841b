// Building the page. Every string becomes a text node, so nothing that anyone wrote is markup.

const SVG_SPACE = "http://www.w3.org/2000/svg";
// Control characters, and the marks that reorder or hide text.
const HIDDEN = /[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u180e\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\ufeff\u{e0000}-\u{e01ef}]/gu;

function spelled(text) {
  return text.replace(HIDDEN, (mark) => {
    const hex = mark.codePointAt(0).toString(16);
    return hex.length > 4 ? `\\u{${hex}}` : `\\u${hex.padStart(4, "0")}`;
  });
}

function nodesOf(children) {
  return children
    .flat(Infinity)
    .filter((child) => child !== null && child !== undefined && child !== false && child !== "")
    .map((child) => (child instanceof Node ? child : spelled(String(child))));
}

/** Should data ever be taken for attributes, it still cannot act or lead away from the page. */
function isActive(name, value) {
  return /^(on|style$|src$)/i.test(name) || (/^href$/i.test(name) && value && !/^(#|blob:)/.test(value));
}

function filled(node, classes, rest) {
  if (classes.length) node.setAttribute("class", classes.join(" "));
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (isActive(name, value)) throw new Error("A field that should be text is not.");
    else if (name === "class") node.setAttribute(name, [...classes, value].join(" "));
    else if (value === true) node.setAttribute(name, "");
    else if (value !== false && value !== null && value !== undefined) node.setAttribute(name, value);
  }
  for (const child of nodesOf(rest)) node.append(child);
  return node;
}

/** h("a.button", {href}, "Open"): an element, its classes, its attributes and its children. */
export function h(spec, ...rest) {
  const [tag, ...classes] = spec.split(".");
  return filled(document.createElement(tag || "div"), classes, rest);
}

export function svg(spec, ...rest) {
  const [tag, ...classes] = spec.split(".");
  return filled(document.createElementNS(SVG_SPACE, tag), classes, rest);
}

/** Replace an element's children. The focus stays on the control with the same key. */
export function swap(parent, ...children) {
  const keyOf = (node) => node.dataset.key ?? node.getAttribute("href");
  const focused = parent.contains(document.activeElement) && keyOf(document.activeElement);
  parent.replaceChildren(...nodesOf(children));
  if (focused) {
    const controls = [...parent.querySelectorAll("[data-key], [href]")];
    controls.find((node) => keyOf(node) === focused)?.focus({ preventScroll: true });
  }
  return parent;
}

/** A part of the page that is drawn again only when its data has changed. */
export function region(spec, render) {
  const node = h(spec);
  let drawn;
  node.show = (data) => {
    const now = JSON.stringify(data);
    if (now !== drawn) swap(node, render(data));
    drawn = now;
  };
  return node;
}

/** A long list, shown a page at a time. `reveal(index)` makes the next `show` include that item. */
export function paged(spec, row, size = 50) {
  let [all, from, to] = [[], 0, size];
  const widen = (before, after) => () => {
    [from, to] = [Math.max(0, from - before), to + after];
    node.show(all);
  };
  const list = h(spec);
  const [earlier, more] = [widen(size * 4, 0), widen(0, size * 4)].map((onclick) => h("button.more", { type: "button", onclick }));
  const node = h(".paged", earlier, list, more);
  const offer = (button, left) => (swap(button, `Show more (${left.toLocaleString("en")} left)`).hidden = left <= 0);
  node.show = (items) => {
    all = items;
    if (from >= items.length) node.reveal(0);
    swap(list, items.slice(from, to).map((item, i) => row(item, from + i)));
    offer(earlier, from);
    offer(more, items.length - to);
  };
  node.reveal = (index) => {
    if (from <= index && index < to) return;
    from = Math.max(0, index - size / 2);
    to = from + size;
  };
  /** Scrolls the list, and never the page. */
  node.scrollToCurrent = () => {
    const [box, current] = [node, list.querySelector("[aria-current]")].map((one) => one?.getBoundingClientRect());
    if (current) node.scrollTop += Math.min(0, current.top - box.top) + Math.max(0, current.bottom - box.bottom);
  };
  return node;
}

/** A label in the colour of a verdict, a status or a severity. */
export function badge(tone, text = tone) {
  return h("span.badge", { "data-tone": tone }, text);
}

export function card(title, ...children) {
  return h("section.card", title && h("h2", title), children);
}

export function tile(label, value, ...notes) {
  return h(".tile", h(".label", label), h(".value", value), notes.map((n) => n && h(".note", n)));
}

export function facts(pairs) {
  const given = pairs.filter(([, value]) => value || value === 0);
  return h("dl.facts", given.map(([name, value]) => [h("dt", name), h("dd", value)]));
}

export function notice(tone, ...children) {
  return h(".notice", { "data-tone": tone }, children);
}

export function empty(title, text, ...commands) {
  return h(".card.empty", h("h2", title), h("p", text), commands.map((c) => h("pre.command", c)));
}

/** Buttons of which one is pressed. Each choice is [value, label, count]. */
export function chips(label, choices, chosen, choose) {
  const chip = ([value, text, count]) =>
    h(
      "button.chip",
      {
        type: "button",
        "data-key": `${label}:${value}`,
        "data-tone": value,
        "aria-pressed": String(value === chosen),
        onclick: () => choose(value),
      },
      text,
      " ",
      h("span.count", count.toLocaleString("en")),
    );
  return h(".chips", { role: "group", "aria-label": label }, choices.map(chip));
}

/** Hands plain key presses, outside any field, to the function that `keysNow()` has for them. */
export function listenForKeys(keysNow) {
  addEventListener("keydown", (event) => {
    const isPlain = !(event.ctrlKey || event.metaKey || event.altKey || event.repeat);
    const press = isPlain && !event.target.closest("input, textarea, select") && keysNow()?.[event.key];
    if (!press) return;
    event.preventDefault();
    press();
  });
}

/** Light or dark: the system's choice until this button is pressed. */
export function themeButton() {
  const root = document.documentElement;
  const remembered = (use) => {
    try {
      return use(localStorage);
    } catch {
      return null; // a page opened from a file may have no storage
    }
  };
  root.dataset.theme = remembered((storage) => storage.getItem("heldapart-theme")) ?? "";
  const flip = () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    remembered((storage) => storage.setItem("heldapart-theme", root.dataset.theme));
  };
  const label = "Switch between light and dark";
  return h(
    "button.theme",
    { type: "button", "aria-label": label, title: label, onclick: flip },
    svg(
      "svg",
      { viewBox: "0 0 16 16", "aria-hidden": "true" },
      svg("circle", { cx: 8, cy: 8, r: 6.5, fill: "none" }),
      svg("path", { d: "M8 1.5a6.5 6.5 0 0 1 0 13z" }),
    ),
  );
}
