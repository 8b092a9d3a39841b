// Seats side by side: a dot for each estimate, and a bar for its 95% interval.

import { chart } from "./chart.js";
import { h, svg } from "./dom.js";
import { counted, dollars, duration, figure, figures, objectiveOf } from "./format.js";

const percent = (share) => `${figure(Number((share * 100).toPrecision(3)))}%`;
const MEASURES = [
  ["gain", "Best gain", percent],
  ["validated_rate", "Validated", percent],
  ["mirage_rate", "Mirages", percent],
  ["cost_per_win", "Cost of a win", dollars],
  ["latency", "Time for a call", duration],
];

export function isComparison(record) {
  return record.type === "heldapart.comparison/1";
}

function interval(estimate, ends, written) {
  const { value, low, high } = estimate;
  if (value === null) return h("p.muted", "not measured");
  const hasBounds = low !== null && high !== null;
  const bounds = hasBounds ? `${written(low)} to ${written(high)}` : "no interval";
  const plot = chart(`${written(value)}, ${bounds}`, 16);
  plot.show((width) => {
    const x = (n) => 5 + ((n - ends[0]) / (ends[1] - ends[0] || 1)) * (width - 10);
    const shapes = [
      svg("path.grid", { d: `M${x(ends[0])} 8H${width - 5}M${x(0)} 2v12` }),
      hasBounds && svg("path.whisker", { d: `M${x(low)} 8H${x(high)}` }),
      svg("circle.estimate", { cx: x(value), cy: 8, r: 4.5 }),
    ];
    return { shapes };
  });
  return [h("p.strong", written(value)), plot, h("p.note", bounds)];
}

export function comparisonView(record, linkTo) {
  const { seats } = record;
  const measures = MEASURES.filter(([key]) => seats.some((seat) => seat[key].value !== null));
  const cell = (seat, [key, title, written]) => {
    const known = seats.flatMap((other) => Object.values(other[key]));
    const ends = key.endsWith("_rate") ? [0, 1] : [Math.min(0, ...known), Math.max(0, ...known)];
    return h(".measure", { "data-measure": key }, h(".label", title), interval(seat[key], ends, written));
  };
  const bestOf = ({ best }) => {
    if (!best) return "no validated gain";
    return ["best: ", linkTo ? h("a", { href: linkTo(best.kappa) }, figures(best.metrics)) : figures(best.metrics)];
  };
  const seatRow = (seat) => h("li.seat", h(".who", h("p.strong", seat.mage), h("p.note", bestOf(seat))), measures.map((m) => cell(seat, m)));
  const { aim } = objectiveOf(record.objective);
  return h(
    "section.card.flush",
    h(
      ".conclusion",
      h("p.strong", record.conclusion),
      h("p.note", `To ${aim}; ${counted(record.repeats, "run")} a seat. Bars are 95% intervals.`),
    ),
    h("ol", seats.map(seatRow)),
  );
}
