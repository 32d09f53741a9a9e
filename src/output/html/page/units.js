// Numbers as people read them, in the same way as the text report.

export function digits(value) {
  const size = Math.abs(value);
  return value.toFixed(size >= 99.95 ? 0 : size >= 9.995 ? 1 : size >= 0.9995 ? 2 : 3);
}

function scaled(value, units) {
  let unit = 0;
  let rest = value;
  for (; unit + 1 < units.length && Math.abs(rest) >= 999.5; unit++) rest /= 1000;
  return `${unit === 0 ? Math.round(rest) : digits(rest)} ${units[unit]}`;
}

export const duration = (ns) => scaled(ns, ["ns", "µs", "ms", "s"]);
export const bytes = (count) => scaled(count, ["B", "kB", "MB", "GB", "TB"]);
export const whole = (value) => value.toLocaleString("en-US");
export const amount = (value) => (Number.isInteger(value) ? whole(value) : digits(value));
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const signedDuration = (ns) => (ns > 0 ? "+" : "") + duration(ns);

export function percent(part, all) {
  if (!all) return "";
  const value = (100 * part) / all;
  return value > 0 && value < 0.05 ? "<0.1%" : `${value.toFixed(1)}%`;
}

/** A tick's time, with as many digits as tell it from its neighbours. */
export function tickDuration(ns) {
  const unit = Math.max(0, Math.min(3, Math.floor(Math.log10(Math.abs(ns)) / 3)));
  return ns === 0 ? "0" : `${Number((ns / 1000 ** unit).toPrecision(10))} ${["ns", "µs", "ms", "s"][unit]}`;
}

/** About `count` round numbers from `low` to `high`, no closer together than 1. */
export function ticks(low, high, count) {
  const rough = Math.max(1, (high - low) / Math.max(count, 1));
  const power = 10 ** Math.floor(Math.log10(rough));
  const gap = power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough);
  const values = [];
  for (let i = Math.ceil(low / gap); i * gap <= high && values.length < 100; i++) values.push(i * gap);
  return values;
}

/** By nearest rank. */
export function quantile(sorted, share) {
  return sorted.length ? sorted[Math.max(0, Math.ceil(sorted.length * share) - 1)] : 0;
}

/** The largest value, or zero. Math.max(...values) would overflow the stack on a long run. */
export const largest = (values) => values.reduce((most, value) => Math.max(most, value), 0);
export const sum = (values) => values.reduce((total, value) => total + value, 0);
