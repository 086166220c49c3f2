// How every script writes times and counts.
/* exported countText, momentText, timeText */

const TIME_UNITS = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
];

function timeUnit(ns) {
  return TIME_UNITS.find(([size]) => ns >= 0.9995 * size) ?? [1, "ns"];
}

// Three significant digits, as in the rest of the page.
function timeText(ns) {
  const [size, unit] = timeUnit(ns);
  const value = ns / size;
  return `${value.toFixed(size === 1 || value >= 99.95 ? 0 : value < 9.995 ? 2 : 1)} ${unit}`;
}

// To the given precision, which a moment needs when the view is zoomed in far from the start.
function momentText(ns, precisionNs, unitOf = ns) {
  const [size, unit] = timeUnit(unitOf);
  const digits = Math.ceil(Math.log10(size / Math.max(precisionNs, 1)) - 1e-9);
  return `${(ns / size).toFixed(Math.max(0, digits))} ${unit}`;
}

function countText(count, noun) {
  return count.toLocaleString("en") + (noun ? ` ${noun}${count === 1 ? "" : "s"}` : "");
}
