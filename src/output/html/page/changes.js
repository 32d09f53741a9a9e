// What a diff's page adds: the outcome, and the changes with their intervals.
import { data, lineNamed } from "./data.js";
import { el, plainTable, section, swatch } from "./dom.js";
import { searchBox, sortableTable } from "./table.js";
import { largest } from "./units.js";

const difference = (row) => (row.before === undefined ? 0 : row.after - row.before);
const reach = (row) => Math.max(Math.abs(difference(row)), ...(row.interval ?? []).map(Math.abs));

/** The change as a dot on its interval, about a zero line. It is hollow if it may be noise. `scale` fills half. */
function intervalPlot(row, scale) {
  if (row.before === undefined || !scale) return null;
  const at = (value) => 50 + (48 * value) / scale;
  const [low, high] = row.interval ?? [difference(row), difference(row)];
  return el(
    "span.interval",
    { "aria-hidden": true },
    el("span.range", { style: { left: `${at(low)}%`, right: `${100 - at(high)}%` } }),
    el(row.significant ? "span.dot.sure" : "span.dot", { style: { left: `${at(difference(row))}%` } }),
  );
}

const changeCell = (row) => el(row.significant ? "b" : "span", row.cells[2]);

function changesTable(rows) {
  // The lines add up to the step, so one scale in time shows which of them made the change.
  const scale = largest(rows.filter((row) => row.is_line).map(reach));
  const table = [];
  let group = "";
  for (const row of rows) {
    if (row.group !== group) table.push([el("span.group", row.group), ...Array(6).fill("")]);
    group = row.group;
    const [before, after, , interval, word] = row.cells;
    const name = row.is_line ? [swatch(lineNamed(row.name)), row.name] : row.name;
    table.push([name, before, after, changeCell(row), interval, row.is_line && intervalPlot(row, scale), word]);
  }
  return plainTable(["", "before", "after", "change", "95% interval", "", ""], table);
}

export function changesSection(phaseName) {
  const { diff } = data;
  const phase = diff.phases.find(({ name }) => name === phaseName);
  const gate = ({ failed, undecided, text }) =>
    undecided
      ? el("p.notice", el("b", "? Undecided: "), text)
      : el(failed ? "p.notice.failed" : "p.notice.passed", el("b", failed ? "✗ Failed: " : "✓ Passed: "), text);
  return el(
    "section.card",
    { id: "changes" },
    el("h2.verdict", phase.outcome),
    diff.gates.map(gate),
    diff.warnings.map((warning) => el("p.notice", el("b", "Warning: "), warning)),
    diff.settings.length
      ? el("div.settings", plainTable(["settings that differ", "before", "after"], diff.settings))
      : el("p.hint", "The settings are the same."),
    changesTable(phase.rows.filter((row) => !row.is_op)),
  );
}

export function movedOpsSection(phaseName) {
  const rows = data.diff.phases.find(({ name }) => name === phaseName).rows.filter((row) => row.is_op);
  if (!rows.length) return null;
  const scale = largest(rows.map(reach));
  const cell = (i) => (row) => row.cells[i];
  const columns = [
    { heading: "name", isText: true, value: (row) => row.name, show: (row) => row.name },
    { heading: "before", value: (row) => row.before, show: cell(0) },
    { heading: "after", value: (row) => row.after, show: cell(1) },
    { heading: "change", value: (row) => difference(row) / row.before, show: changeCell },
    { heading: "95% interval", show: cell(3) },
    { heading: "time moved", value: (row) => Math.abs(difference(row)), show: (row) => intervalPlot(row, scale) },
    { heading: "", show: cell(4) },
  ];
  const table = sortableTable(columns, rows, "time moved");
  table.search("");
  const hint = "Time per step. A hollow dot may be noise.";
  return section("ops", "Ops that moved", hint, el("div.tools", searchBox(table.search)), table.element);
}
