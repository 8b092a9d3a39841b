// Numbers, names and times as a person would write them, and the arithmetic of an objective.
// Nothing here sets one figure beside another: a `change` and its `percentage` come worded from Python.

export function figure(value) {
  if (!Number.isFinite(value)) return "–";
  if (Math.abs(value) >= 1e13) return value.toExponential(4);
  const digits = Math.abs(value) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 };
  return value.toLocaleString("en", digits);
}

/** Time and CPU are multiples of the baseline's, and must not be read as seconds. */
function measured(name, value) {
  return ["time", "cpu"].includes(name) && Number.isFinite(value) ? `×${Number(value.toPrecision(3))}` : figure(value);
}

export function figures(metrics) {
  return Object.entries(metrics ?? {})
    .map(([name, value]) => `${name} ${measured(name, value)}`)
    .join(", ");
}

export function dollars(money) {
  return `$${money.toFixed(money >= 1 || !money ? 2 : 4)}`;
}

export function duration(seconds) {
  if (seconds < 90) return `${Number(seconds.toPrecision(2))} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function counted(count, noun) {
  return `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function short(kappa) {
  return String(kappa).replace("sha256:", "").slice(0, 12);
}

export function when(time) {
  const date = new Date(time);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return isNaN(date) ? "" : date.toLocaleString(undefined, { year, month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
}

/** From the stored form, such as {"minimize": ["bytes"]}. With no factors, the behaviour only has to be kept. */
export function objectiveOf(stored) {
  const [[direction, factors]] = Object.entries(stored);
  return {
    direction,
    factors,
    name: factors.join(" × "),
    aim: factors.length ? `${direction} ${factors.join(" × ")}` : "keep the behaviour",
    written: (value) => measured(factors.join(), value),
    /** NaN if a factor was not measured. */
    value: (metrics) => factors.reduce((product, name) => product * (metrics?.[name] ?? NaN), factors.length ? 1 : NaN),
    isBetter: (one, other) => (direction === "minimize" ? one < other : one > other),
  };
}
