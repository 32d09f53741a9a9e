// The op table, and the map of ops by layer.
import { lineNamed, lines } from "./data.js";
import { chooser, eachSide, el, fill, section, swatch } from "./dom.js";
import { heatMap } from "./heat.js";
import { searchBox, sortableTable } from "./table.js";
import { amount, digits, duration, largest, percent, sum } from "./units.js";

const groupings = { op: "By op", weight: "By weight", layer: "By layer", tensor: "By tensor", span: "Other spans" };

function opColumns(phase, rows) {
  const top = largest(rows.map((row) => row.ns));
  const number = (heading, value, show) => ({ heading, value, show: (row) => show(value(row)) });
  const rate = (heading, key) =>
    rows.some((row) => row[key]) &&
    number(
      heading,
      (row) => (row.runNs ? row[key] / row.runNs : 0),
      (value) => (value ? digits(value) : ""),
    );
  const share = (row) => [
    percent(row.ns, phase.timed_wall_ns),
    el("span.meter", el("span", { style: { width: `${(100 * row.ns) / top}%`, background: row.line.colour } })),
  ];
  const named = (row) => (row.line.name === "op" ? row.name : [swatch(row.line), row.name]);
  const text = (heading, value, show = value) => ({ heading, isText: true, value, show });
  return [
    text("name", (row) => row.name, named),
    rows.some((row) => row.line.name !== "op") && text("line", (row) => row.line.name),
    rows.some((row) => row.device && row.device !== rows[0].device) && text("device", (row) => row.device),
    number("time/step", (row) => row.ns / phase.timed_steps, duration),
    { heading: "share", value: (row) => row.ns, show: share },
    number("calls/step", (row) => row.count / phase.timed_steps, amount),
    number(
      "time/call",
      (row) => (row.count ? row.runNs / row.count : 0),
      (ns) => (ns ? duration(ns) : ""),
    ),
    rate("GB/s", "bytes"),
    rate("GFLOP/s", "flops"),
  ].filter(Boolean);
}

export function opsSection({ phase }) {
  const choices = Object.entries(groupings).filter(([key]) => phase.tables[key]?.length);
  if (!choices.length) return null;
  const holder = el("div");
  let table = null;
  const input = searchBox((text) => table.search(text));
  const show = (key) => {
    const rows = phase.tables[key].map(([name, device, line, count, ns, runNs, bytes, flops]) => {
      return { name, device, line: lines[line], count, ns, runNs, bytes, flops };
    });
    table = sortableTable(opColumns(phase, rows), rows, "time/step");
    table.search(input.value);
    fill(holder, table.element);
  };
  show(choices[0][0]);
  return section("ops", "Ops", "", el("div.tools", chooser("Grouping", choices, choices[0][0], show), input), holder);
}

export function layersSection(views) {
  const mapped = views.filter(({ phase }) => phase.heat);
  if (!mapped.length) return null;
  const times = ({ phase }) => phase.heat.rows.map((row) => row.ns.map((ns) => ns / phase.timed_steps));
  const most = largest(mapped.flatMap(times).map(largest));
  const holder = el("div");
  const map = (view, byRow) => {
    const { layers, rows, left_out: leftOut } = view.phase.heat;
    const values = times(view);
    const cell = (row, column) => [
      ["layer", String(layers[column])],
      ["time/step", duration(values[row][column])],
      ["of this op in all layers", percent(values[row][column], sum(values[row]))],
    ];
    return [
      heatMap({
        label: "Ops by layer",
        rows: rows.map((row) => row.name),
        columns: layers,
        axis: "layer",
        values,
        most: byRow ? null : most,
        line: lineNamed("op"),
        show: duration,
        cell,
      }),
      leftOut !== 0 && el("p.hint", `${leftOut} smaller ops are left out.`),
    ];
  };
  const show = (byRow) =>
    fill(
      holder,
      eachSide("beside", mapped, (view) => map(view, byRow)),
    );
  show(false);
  const scales = [
    [false, "One scale"],
    [true, "Scale each row"],
  ];
  const hint = "Time per step. Ops that belong to no layer are not in it.";
  return section("layers", "Ops by layer", hint, el("div.tools", chooser("Scale", scales, false, show)), holder);
}
