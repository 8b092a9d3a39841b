// Axes, marks and pointing, for every plot.

import { h, svg, swap } from "./dom.js";
import { figure } from "./format.js";

const REACH = 28; // pixels within which the pointer picks a point

// Each verdict has a shape of its own, so that none depends on colour alone.
const disc = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const SHAPES = {
  "no-gain": (x, y, r) => disc(x, y, r * 0.65),
  declined: (x, y, r) => `M${x - r} ${y}h${2 * r}`,
  blocked: (x, y, r) => `M${x} ${y - r}v${2 * r}`,
  failed: (x, y, r) => `M${x - r * 0.8} ${y - r * 0.8}l${r * 1.6} ${r * 1.6}m0 ${-r * 1.6}l${-r * 1.6} ${r * 1.6}`,
  unproven: (x, y, r) => `M${x} ${y - r}l${r} ${r * 1.8}h${-2 * r}z`,
  accepted: disc,
  provisional: disc,
  mirage: (x, y, r) => `M${x} ${y - r * 1.5}l${r * 1.5} ${r * 1.5}l${-r * 1.5} ${r * 1.5}l${-r * 1.5} ${-r * 1.5}z`,
  validated: disc,
};

export function glyph(verdict) {
  const mark = svg("path.mark", { "data-tone": verdict, d: SHAPES[verdict]?.(8, 8, 4.2) });
  return svg("svg.glyph", { viewBox: "0 0 16 16", "aria-hidden": "true" }, mark);
}

/** One path a verdict, however many points there are. A point is {x, y, verdict} in pixels. */
export function marks(points) {
  const radius = points.length > 600 ? 2 : points.length > 120 ? 3.25 : 4.75;
  return Object.entries(SHAPES).map(([verdict, shape]) => {
    const own = points.filter((point) => point.verdict === verdict);
    const size = own.length <= 120 && ["validated", "mirage"].includes(verdict) ? Math.max(radius, 3.5) : radius;
    const d = [...new Set(own.map((p) => shape(Math.round(p.x), Math.round(p.y), size)))].join("");
    return d && svg("path.mark", { "data-tone": verdict, d, class: size < 3 ? "fine" : "" });
  });
}

function roundTicks(low, high, most, isWhole) {
  const rough = (high - low) / most;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(isWhole ? 1 : 0, unit * [1, 2, 5, 10].find((n) => n * unit >= rough * 0.999));
  const first = Math.ceil(low / step);
  const length = Math.min(40, Math.floor(high / step + 1e-9) - first + 1);
  return Array.from({ length }, (_, i) => Number(((first + i) * step).toPrecision(12)));
}

/** Maps `values` onto the pixels from `start` to `end`; by their logarithm if they span a lot. */
export function scale(values, start, end, { ticks = 7, pad = 0.08, whole = false } = {}) {
  const known = values.filter(Number.isFinite);
  const least = known.length ? known.reduce((a, b) => Math.min(a, b)) : 0;
  const most = known.length ? known.reduce((a, b) => Math.max(a, b)) : 1;
  const isLog = !whole && least > 0 && most / least > 100;
  const warp = isLog ? Math.log10 : Number;
  const room = (warp(most) - warp(least)) * pad || Math.abs(most) * 0.1 || 1;
  const [low, high] = [warp(least) - room, warp(most) + room];
  const place = (value) => start + ((warp(value) - low) / (high - low)) * (end - start);
  const steps = roundTicks(low, high, ticks, isLog || whole || known.every(Number.isInteger));
  place.ticks = isLog ? steps.map((n) => 10 ** n) : steps.filter((n) => n >= 0 || least < 0);
  return place;
}

function tickLabels(ticks) {
  const compact = ticks.map((n) => n.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 4 }));
  if (ticks.some((n) => Math.abs(n) >= 1e5) && new Set(compact).size === ticks.length) return compact;
  const plain = ticks.map(figure);
  return new Set(plain).size === ticks.length ? plain : ticks.map(String);
}

/** The room that the labels of a vertical axis need. */
export function marginFor(y) {
  return 16 + 7 * Math.max(2, ...tickLabels(y.ticks).map((label) => label.length));
}

export function axes(x, y, left, right, foot) {
  const [across, up] = [tickLabels(x.ticks), y ? tickLabels(y.ticks) : []];
  return [
    y?.ticks.map((tick, i) => [
      svg("path.grid", { d: `M${left} ${Math.round(y(tick)) + 0.5}H${right}` }),
      svg("text.end", { x: left - 8, y: y(tick) + 4 }, up[i]),
    ]),
    x.ticks.map((tick, i) => svg("text.middle", { x: x(tick), y: foot }, across[i])),
  ];
}

/**
 * A plot that fits its box. `draw(width)` returns {shapes, points}; a point with a `tip` can be
 * pointed at, and `pick` hears of a click on it.
 */
export function chart(label, height, pick) {
  const picture = svg("svg", { role: "img", "aria-label": label, height });
  const tip = h(".tip", { hidden: true });
  const node = h(".chart", picture, tip);
  let [draw, points, width] = [null, [], 0];

  function redraw() {
    width = node.clientWidth;
    if (!draw || !width) return;
    const drawn = draw(width);
    points = drawn.points ?? [];
    swap(picture, drawn.shapes);
  }

  function nearest(event) {
    const box = picture.getBoundingClientRect();
    const away = (p) => Math.hypot(p.x - event.clientX + box.left, p.y - event.clientY + box.top);
    const found = points.reduce((best, p) => (!best || away(p) < away(best) ? p : best), null);
    return found && away(found) < REACH ? found : null;
  }

  picture.addEventListener("pointermove", (event) => {
    const point = nearest(event);
    tip.hidden = !point;
    picture.classList.toggle("pointing", Boolean(point && pick));
    if (!point) return;
    swap(tip, point.tip());
    tip.style.left = `${Math.max(0, Math.min(point.x - tip.offsetWidth / 2, width - tip.offsetWidth))}px`;
    tip.style.top = `${point.y - tip.offsetHeight - 12}px`;
  });
  picture.addEventListener("pointerleave", () => (tip.hidden = true));
  picture.addEventListener("click", (event) => {
    const point = nearest(event);
    if (point) pick?.(point);
  });
  new ResizeObserver(() => node.clientWidth !== width && redraw()).observe(node);
  node.show = (how) => {
    draw = how;
    redraw();
  };
  return node;
}
