// What was read from storage, and which experts were used.
import { box, chart, footLabel, gridLine, hideTip, onKeys, showTip, write } from "./canvas.js";
import { fromCode, lineNamed, readColumn } from "./data.js";
import { chips, chooser, eachSide, el, fill, section, tile } from "./dom.js";
import { heatMap } from "./heat.js";
import { histogram, timeAxis } from "./latency.js";
import { bytes, digits, duration, largest, percent, sum, ticks, whole } from "./units.js";

const readMeasures = [
  { name: "Bytes", value: (cell) => cell.size, show: bytes },
  { name: "Time waited", value: (cell) => cell.waitNs, show: duration },
  { name: "Mean latency", value: (cell) => cell.readNs / cell.count || 0, show: duration },
];

function readMap({ rows }, measure) {
  const names = [...new Set(rows.map((row) => row[0]))].sort();
  const layers = [...new Set(rows.map((row) => row[1]))].sort((a, b) => a - b);
  const empty = { count: 0, size: 0, readNs: 0, longestNs: 0, waitNs: 0 };
  const cells = names.map(() => layers.map(() => empty));
  for (const [name, layer, count, size, readNs, longestNs, waitNs] of rows) {
    cells[names.indexOf(name)][layers.indexOf(layer)] = { count, size, readNs, longestNs, waitNs };
  }
  const values = cells.map((row) => row.map(measure.value));
  const cell = (row, column) => [
    ["layer", String(layers[column])],
    ["reads", whole(cells[row][column].count)],
    ...readMeasures.map(({ name, value, show }) => [name.toLowerCase(), show(value(cells[row][column]))]),
    ["longest", duration(cells[row][column].longestNs)],
  ];
  const scale = { most: largest(values.map(largest)), line: lineNamed("read"), show: measure.show };
  return heatMap({ label: "Reads by layer", rows: names, columns: layers, axis: "layer", values, cell, ...scale });
}

function readTiles({ reads, storage, tokens, count, timed_steps: timed }) {
  const each = (size, what) => tile(bytes(size / (tokens || count)), `${what} per ${tokens ? "token" : "step"}`);
  const perStep = (ns, what) => timed !== 0 && tile(duration(ns / timed), `${what} per step`);
  return el(
    "div.tiles",
    reads && [
      each(reads.bytes, "read"),
      reads.busy_ns !== 0 && tile(`${digits(reads.bytes / reads.busy_ns)} GB/s`, "while reading"),
      perStep(reads.stalled_ns, "stalled"),
      perStep(reads.hidden_ns, "hidden"),
    ],
    storage && each(storage.bytes, "from storage"),
    storage?.stall_ns !== undefined && perStep(storage.stall_ns, "estimated stall"),
  );
}

function readDetails(reads) {
  const holder = el("div");
  const show = (measure) => fill(holder, reads.rows.length !== 0 && readMap(reads, measure));
  show(readMeasures[0]);
  const prefetches = Object.entries(reads.prefetches).filter(([, count]) => count);
  const all = sum(prefetches.map(([, count]) => count));
  const outcomes = chips(prefetches.map(([name, count]) => [name, `${whole(count)} (${percent(count, all)})`]));
  const times = reads.times.map(([code]) => fromCode(code));
  const weights = reads.times.map(([, count]) => count);
  const choices = readMeasures.map((measure) => [measure, measure.name]);
  return [
    all !== 0 && el("div.counts", el("span.hint", "Prefetches"), outcomes),
    el("div.tools", chooser("Measure", choices, readMeasures[0], show)),
    holder,
    times.length !== 0 && [
      el("h3", "Read latency"),
      histogram({ noun: "read", axis: timeAxis([times]), times, weights, colour: lineNamed("read").colour }),
    ],
  ];
}

export function readsSection(views) {
  const reading = views.filter(({ phase }) => phase.reads || phase.storage);
  const side = ({ phase }) => [readTiles(phase), phase.reads && readDetails(phase.reads)];
  return reading.length !== 0 && section("reads", "Reads", "", eachSide("beside", reading, side));
}

function expertMap({ items, layers }) {
  const values = layers.map(({ chosen }) => Array.from(readColumn(chosen, items.length)));
  const cell = (row, column) => [
    ["expert", String(items[column])],
    ["chosen by", `${whole(values[row][column])} tokens`],
    ["of this layer's choices", percent(values[row][column], sum(values[row]))],
  ];
  const rows = layers.map(({ layer }) => `layer ${layer}`);
  const scale = {
    most: largest(values.map(largest)),
    line: lineNamed("op"),
    show: (count) => `${whole(count)} tokens`,
  };
  return heatMap({ label: "Experts chosen", rows, columns: items, axis: "expert", values, cell, ...scale });
}

function hitCurve({ curve, uses, hits }) {
  const [left, top, floor] = [48, 10, 150];
  const last = curve.at(-1)[0];
  const xOf = (size) => left + (size / last) * (made.canvas.clientWidth - left - 2);
  const yOf = (count) => floor - (count / uses) * (floor - top);
  const made = chart("Hit rate by cache size. Arrow keys choose a size.", floor + 42, (pen, width, theme) => {
    for (const rate of [0, 25, 50, 75, 100]) gridLine(pen, theme, `${rate}%`, left, width, yOf((uses * rate) / 100));
    for (const size of ticks(0, last, width / 80)) footLabel(pen, theme, whole(size), xOf(size), floor, width);
    write(pen, theme.soft, "experts in one LRU cache for all layers, against its hit rate", left, floor + 33);
    pen.strokeStyle = theme.ink;
    pen.lineWidth = 2;
    pen.stroke(new Path2D(`M${left} ${floor}${curve.map(([size, count]) => `L${xOf(size)} ${yOf(count)}`).join("")}`));
    if (hits === undefined) return;
    for (let x = left; x < width; x += 8) box(pen, theme.ink, x, yOf(hits), 4, 1);
    const y = yOf(hits) + (hits > uses / 2 ? 10 : -9);
    write(pen, theme.ink, `the engine's cache: ${percent(hits, uses)}`, left + 6, y);
  });
  let cursor = -1;
  const describe = (point) => {
    if (!curve[point]) return hideTip();
    cursor = point;
    const [size, count] = curve[point];
    showTip(made.canvas, xOf(size), yOf(count), `A cache of ${whole(size)}`, [["hit rate", percent(count, uses)]]);
  };
  made.canvas.addEventListener("pointermove", ({ offsetX }) =>
    describe(curve.findIndex(([size]) => xOf(size) >= offsetX)),
  );
  onKeys(made.canvas, {
    ArrowLeft: () => describe(cursor - 1),
    ArrowRight: () => describe(cursor + 1),
    Escape: hideTip,
  });
  return el("div", made.canvas);
}

export function expertsSection(views) {
  const using = views.filter(({ phase }) => phase.experts.length);
  const kind = (experts) => [
    el("h3", experts.name),
    el(
      views.length > 1 ? "div" : "div.beside",
      experts.layers?.length ? expertMap(experts) : el("p.hint", "There are too many items for a map."),
      experts.curve.length !== 0 && hitCurve(experts),
    ),
  ];
  const hint = "How often each was chosen, and what a cache of each size would hit.";
  return (
    using.length !== 0 &&
    section(
      "experts",
      "Experts",
      hint,
      eachSide("beside", using, ({ phase }) => phase.experts.map(kind)),
    )
  );
}
