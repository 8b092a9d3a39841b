// A run's two plots: the objective over its attempts, and the Pareto front of a product.

import { axes, marginFor, marks, scale } from "./chart.js";
import { svg } from "./dom.js";
import { figures } from "./format.js";

export const PLOT_HEIGHT = 280;

function ring(point) {
  return point && svg("circle.ring", { cx: Math.round(point.x), cy: Math.round(point.y), r: 11 });
}

function pointOf(attempt, x, y) {
  const tip = () => [attempt.id, attempt.verdict, figures(attempt.plotted)].filter(Boolean).join(" · ");
  return { x, y, verdict: attempt.verdict, attempt, tip };
}

/** Attempts with no figure worth plotting, such as failed ones, lie in a lane at the foot. */
export function progressPlot(attempts, baseline, caption, chosen) {
  return (width) => {
    const hasLane = attempts.some((a) => isNaN(a.value));
    const lane = PLOT_HEIGHT - 36;
    const y = scale([baseline, ...attempts.map((a) => a.value)], lane - (hasLane ? 16 : -10), 8);
    const [left, right] = [marginFor(y), width - 8];
    const options = { ticks: Math.min(10, width / 80), pad: 0.025, whole: true };
    const x = scale([0, Math.max(attempts.length, 4)], left, right, options);
    const points = attempts.map((a, i) => pointOf(a, x(i + 1), isNaN(a.value) ? lane : y(a.value)));

    const steps = points.filter((p) => p.attempt.leads);
    const start = isNaN(baseline) ? steps[0] : { x: x(0), y: y(baseline) };
    const best = start && `M${start.x} ${start.y}${steps.map((p) => `H${p.x}V${p.y}`).join("")}H${x(attempts.length)}`;
    const mirages = points.filter((p) => p.verdict === "mirage" && !isNaN(p.attempt.value + p.attempt.best));
    const promises = mirages.length <= 120 && mirages.map((p) => `M${Math.round(p.x)} ${y(p.attempt.best)}V${p.y}`);
    const shapes = [
      hasLane && svg("rect.lane", { x: left, y: lane - 10, width: right - left, height: 20, rx: 5 }),
      axes(x, y, left, right, PLOT_HEIGHT - 6),
      !isNaN(baseline) && [
        best && svg("path.gain", { d: `${best}V${start.y}z` }),
        svg("path.baseline", { d: `M${left} ${y(baseline)}H${right}` }),
      ],
      best && svg("path.best", { d: best }),
      promises && svg("path.promise", { d: promises.join("") }),
      marks(points),
      !isNaN(baseline) && svg("text.end.halo", { x: right, y: y(baseline) - 7 }, caption),
      ring(points.find((p) => p.attempt.id === chosen)),
    ];
    return { shapes, points };
  };
}

/** Two factors against each other. If they are the `whole` objective, a line joins the front. */
export function frontPlot(attempts, baseline, frontier, [across, up], whole, chosen) {
  return (width) => {
    const placed = attempts.filter((a) => !isNaN(a.value));
    const isKnown = (metrics) => Number.isFinite(metrics[across] + metrics[up]);
    const front = frontier.map((entry) => entry.metrics).filter(isKnown);
    const all = [baseline, ...front, ...placed.map((a) => a.plotted)];
    const y = scale(all.map((m) => m[up]), PLOT_HEIGHT - 42, 22, { pad: 0.12 });
    const [left, right] = [marginFor(y), width - 12];
    const x = scale(all.map((m) => m[across]), left, right, { ticks: width / 100, pad: 0.12 });
    const points = placed.map((a) => pointOf(a, x(a.plotted[across]), y(a.plotted[up])));
    const corners = front.sort((a, b) => a[across] - b[across]).map((m) => [x(m[across]), y(m[up])]);
    const [bx, by] = [x(baseline[across]), y(baseline[up])];
    const shapes = [
      axes(x, y, left, right, PLOT_HEIGHT - 24),
      svg("text", { x: 0, y: 11 }, `↑ ${up}`),
      svg("text.end", { x: right, y: PLOT_HEIGHT - 4 }, `${across} →`),
      whole && corners.length > 1 && svg("path.best", { d: `M${corners.join("L")}` }),
      corners.map(([cx, cy]) => svg("circle.member", { cx: Math.round(cx), cy: Math.round(cy), r: 8 })),
      isKnown(baseline) && [
        svg("rect.origin", { x: bx - 4, y: by - 4, width: 8, height: 8 }),
        svg("text.middle.halo", { x: bx, y: by - 11 }, "baseline"),
      ],
      marks(points),
      ring(points.find((p) => p.attempt.id === chosen)),
    ];
    return { shapes, points };
  };
}
