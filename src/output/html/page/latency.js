// How step times are distributed.
import { box, chart, footLabel, gridLine, hideTip, onKeys, showTip, write } from "./canvas.js";
import { lines } from "./data.js";
import { eachSide, el, plainTable, section, swatch } from "./dom.js";
import { counted, duration, largest, percent, quantile, sum, tickDuration, ticks, whole } from "./units.js";

const histogramFrame = { left: 48, top: 34, floor: 200 };

/** An axis for all of `times`, which is logarithmic if they spread widely. Positions on it run from 0 to 1. */
export function timeAxis(times) {
  const most = Math.max(largest(times.map(largest)), 1);
  const least = Math.max(
    times.reduce((low, each) => each.reduce((a, b) => Math.min(a, b), low), most),
    1,
  );
  const [low, high] = [least * 0.98, most * 1.02];
  if (high < 8 * low) {
    const marks = (count) => ticks(low, high, count);
    return { position: (ns) => (ns - low) / (high - low), timeAt: (at) => low + at * (high - low), marks };
  }
  const decades = Math.log10(high / low);
  const marks = (count) =>
    Array.from({ length: 19 }, (_, power) => (3 * decades > count ? [1] : [1, 2, 5]).map((n) => n * 10 ** power))
      .flat()
      .filter((ns) => ns >= low && ns <= high);
  return { position: (ns) => Math.log10(ns / low) / decades, timeAt: (at) => low * 10 ** (at * decades), marks };
}

/** `weights`, if given, says how often each time occurred. `named` holds a name and a time for each rule to draw. */
export function histogram({ noun, axis, times, weights, named = [], colour }) {
  const { left, top, floor } = histogramFrame;
  const total = weights ? sum(weights) : times.length;
  const bins = Array(Math.max(16, Math.min(64, Math.round(3 * Math.sqrt(total))))).fill(0);
  for (const [i, ns] of times.entries()) {
    bins[Math.max(0, Math.floor(axis.position(ns) * bins.length))] += weights?.[i] ?? 1;
  }
  const xOf = (position) => Math.round(left + position * (made.canvas.clientWidth - left));
  const made = chart(`The times of ${noun}s. Arrow keys choose a bar.`, floor + 24, (pen, width, theme) => {
    const most = largest(bins);
    const yOf = (count) => floor - (count / most) * (floor - top);
    for (const count of ticks(0, most, 4)) gridLine(pen, theme, whole(count), left, width, yOf(count));
    for (const ns of axis.marks(width / 90)) {
      footLabel(pen, theme, tickDuration(ns), xOf(axis.position(ns)), floor, width);
    }
    for (const [i, count] of bins.entries()) {
      // The tail matters most, so no bar is too short to see.
      const height = count && Math.max(2, floor - yOf(count));
      const x = xOf(i / bins.length);
      box(pen, colour ?? theme.soft, x, floor - height, xOf((i + 1) / bins.length) - x - 1, height, 0.8);
    }
    for (const [i, [name, ns]] of named.entries()) {
      const [x, y] = [xOf(Math.max(0, axis.position(ns))), 6 + 11 * i];
      box(pen, theme.ink, x, y, 1, floor - y, 0.7);
      const flipped = x > width - 30;
      write(pen, theme.ink, name, x + (flipped ? -3 : 4), y, flipped ? "right" : "left");
    }
  });
  let cursor = -1;
  const describe = (bin) => {
    if (bins[bin] === undefined) return hideTip();
    cursor = bin;
    const [from, to] = [bin, bin + 1].map((edge) => duration(axis.timeAt(edge / bins.length)));
    showTip(made.canvas, xOf((bin + 1) / bins.length), top, `${from} to ${to}`, [
      [counted(bins[bin], noun), percent(bins[bin], total)],
      ["this or faster", percent(sum(bins.slice(0, bin + 1)), total)],
    ]);
  };
  made.canvas.addEventListener("pointermove", ({ offsetX }) => {
    describe(Math.floor(((offsetX - left) / (made.canvas.clientWidth - left)) * bins.length));
  });
  onKeys(made.canvas, {
    ArrowLeft: () => describe(cursor - 1),
    ArrowRight: () => describe(cursor + 1),
    Escape: hideTip,
  });
  return el("div", made.canvas);
}

function quantileTable({ phase, steps }) {
  const ofLine = (line, i) => {
    const sorted = steps.lines[i].filter((_, place) => steps.state[place] === 0).sort();
    return [[swatch(line), line.name], ...[0.5, 0.9, 0.99, 1].map((share) => duration(quantile(sorted, share)))];
  };
  return plainTable(
    ["", ...Object.keys(phase.step_ns)],
    [
      [el("b", "whole step"), ...Object.values(phase.step_ns).map(duration)],
      ...lines.flatMap((line, i) => (phase.lines[i] ? [ofLine(line, i)] : [])),
    ],
  );
}

function requestTable({ lane: { requests } }) {
  const row = ([name, ...times]) => [name, ...times.map(duration)];
  return requests?.rows.length
    ? plainTable([counted(requests.count, "request"), "p50", "p90", "p99", "max"], requests.rows.map(row))
    : null;
}

export function latencySection(views) {
  if (views.every(({ steps }) => steps.count < 2)) return null;
  const axis = timeAxis(views.map(({ steps }) => steps.wall));
  const distribution = (view) => {
    const named = Object.entries(view.phase.step_ns).slice(0, 3);
    const parts = [
      el("div.side", histogram({ noun: "step", axis, times: view.steps.wall, named }), requestTable(view)),
      quantileTable(view),
    ];
    return views.length > 1 ? parts : el("div.beside", parts);
  };
  const hint = "How many steps took each time, and the quantiles of each ledger line on its own.";
  return section("latency", "Latency", hint, eachSide("beside", views, distribution));
}
