// What opens the page: the verdict, the ledger and the findings.
import { lines } from "./data.js";
import { button, chips, eachSide, el, swatch, tile } from "./dom.js";
import { amount, counted, digits, duration, largest, percent, whole } from "./units.js";

const slowStepsAtFirst = 3;

const between = { name: "between steps", colour: "var(--rule)" };

/** The time between steps that goes with the timed ones. */
const timedBetween = (phase) => (phase.between_ns * phase.timed_wall_ns) / phase.wall_ns || 0;
const meanStep = (phase) => (phase.timed_wall_ns + timedBetween(phase)) / phase.timed_steps || 0;

function tiles(phase) {
  return el(
    "div.tiles",
    phase.rate !== undefined && tile(digits(phase.rate), `tokens/s ${phase.bound}`.trim()),
    tile(duration(phase.step_ns.p50), phase.count > 1 ? "median step" : "time"),
    phase.count > 1 && tile(duration(phase.step_ns.p99), "p99"),
    tile(whole(phase.count), phase.count === 1 ? "step" : "steps"),
    phase.tokens !== 0 && phase.tokens !== phase.count && tile(whole(phase.tokens), "tokens"),
  );
}

/** The bar is as long as `longest` would fill. */
function ledger(phase, longest) {
  if (!phase.timed_wall_ns) return null;
  const all = [...lines.map((line, i) => [line, phase.lines[i]]), [between, timedBetween(phase)]];
  const used = all.filter(([, ns]) => ns);
  const part = ([line, ns]) => el("span", { title: line.name, style: { flexGrow: ns, background: line.colour } });
  const entry = ([line, ns]) =>
    el(
      "li",
      swatch(line),
      el("b", line.name),
      ` ${duration(ns / phase.timed_steps)} `,
      el("span.soft", percent(ns, phase.timed_wall_ns + timedBetween(phase))),
    );
  const width = `${(100 * meanStep(phase)) / longest}%`;
  return [el("div.ledger", { style: { width } }, used.map(part)), el("ul.legend", used.map(entry))];
}

function besideLedger(phase) {
  const perStep = (ns) => duration(ns / phase.timed_steps);
  const unmeasured = lines.filter((_, i) => phase.lines[i] === null).map((line) => line.name);
  const hidden = lines.flatMap((line, i) => (phase.hidden[i] ? `${line.name} ${perStep(phase.hidden[i])}` : []));
  const remarks = [
    `Per step, over ${counted(phase.timed_steps, "fully timed step")}.`,
    phase.between && `Between steps: ${phase.between}.`,
    unmeasured.length && `Not measured: ${unmeasured.join(", ")}.`,
    hidden.length && `Overlapped, so free: ${hidden.join(", ")}.`,
    phase.backlog_ns && `${duration(phase.backlog_ns / phase.count)} of backlog before each.`,
    phase.draft_ns && `${duration(phase.draft_ns / phase.count)} of drafting for each.`,
  ];
  return phase.timed_steps !== 0 && el("p.hint", remarks.filter(Boolean).join(" "));
}

function counts(phase) {
  const each = phase.tokens || phase.count;
  const pair = ([name, total]) =>
    name.endsWith("_ns") ? [name.slice(0, -3), duration(total / each)] : [name, amount(total / each)];
  if (!phase.counts.length) return null;
  return el("div.counts", el("span.hint", phase.tokens ? "Per token" : "Per step"), chips(phase.counts.map(pair)));
}

function findings(phase) {
  const finding = ({ line, title, gain, evidence, fix }) =>
    el(
      "li",
      { style: { borderLeftColor: lines[line].colour } },
      el("div.title", el("strong", title), el("span.gain", gain)),
      el("p", evidence),
      el("p.soft", fix),
    );
  return phase.findings.length !== 0 && el("ol.findings", phase.findings.map(finding));
}

function slowSteps(view, onOpen) {
  const entry = ({ index, text }) =>
    el(
      "li",
      button(`Step ${index}`, () => onOpen(view, view.steps.index.indexOf(index))),
      el("span", text),
    );
  const list = (steps) => el("ul.slow", steps.map(entry));
  const { slow } = view.phase;
  const rest = slow.slice(slowStepsAtFirst);
  return [
    slow.length !== 0 && list(slow.slice(0, slowStepsAtFirst)),
    rest.length !== 0 && el("details", el("summary", counted(rest.length, "more slow step")), list(rest)),
  ];
}

/** `onOpen(view, place)` shows a step. */
export function verdictSection(views, onOpen) {
  const longest = largest(views.map(({ phase }) => meanStep(phase)));
  const verdict = (view) => {
    const { phase } = view;
    return [
      el("div.lead", el("div", el("h2.verdict", phase.verdict), el("p.soft", phase.outlook)), tiles(phase)),
      findings(phase),
      ledger(phase, longest),
      besideLedger(phase),
      phase.remarks.length !== 0 &&
        el(
          "div.remarks",
          phase.remarks.map((remark) => el("p.remark", remark)),
        ),
      slowSteps(view, onOpen),
      counts(phase),
    ];
  };
  return el("section.card", { id: "verdict" }, eachSide("beside", views, verdict));
}
