// Every step as a stacked bar of its ledger.
import { box, chart, footLabel, gridLine, hideTip, onKeys, showTip } from "./canvas.js";
import { lines, stateNotes } from "./data.js";
import { button, eachSide, el, section, swatch } from "./dom.js";
import { counted, duration, largest, quantile, tickDuration, ticks, whole } from "./units.js";
import { Zoom } from "./zoom.js";

const stepsFrame = { left: 60, top: 14, foot: 30 };
/** One stall would flatten all other bars, so the scale stops at this many times the 90th percentile. */
const tallestBar = 2.5;

/** The bars in view. Where steps are narrower than two pixels, a bar is the mean of several. */
function barsOf({ steps }, zoom, width, shown) {
  const size = Math.max(1, Math.ceil((2 * zoom.span) / (width - stepsFrame.left)));
  const columns = [...shown.map((line) => steps.lines[line]), steps.untimed];
  const bars = [];
  for (let first = Math.floor(zoom.low / size) * size; first < Math.min(zoom.high, steps.count); first += size) {
    const end = Math.min(first + size, steps.count);
    const bar = { first, end, parts: columns.map(() => 0), mean: 0, peak: 0, slowest: first };
    for (let place = first; place < end; place++) {
      let total = 0;
      for (let i = 0; i < columns.length; i++) {
        bar.parts[i] += columns[i][place] / (end - first);
        total += columns[i][place];
      }
      bar.mean += total / (end - first);
      if (total > bar.peak) Object.assign(bar, { peak: total, slowest: place });
    }
    bars.push(bar);
  }
  return bars;
}

function scaleOf(bars) {
  const usual = quantile(Float64Array.from(bars, (bar) => bar.mean).sort(), 0.9);
  return Math.min(largest(bars.map((bar) => bar.peak)), tallestBar * usual || Infinity);
}

function stepRows({ steps, timelines }, place) {
  const used = lines.flatMap((line, i) =>
    steps.lines[i][place] ? [[[swatch(line), line.name], duration(steps.lines[i][place])]] : [],
  );
  return [
    ...used,
    ["tokens", `${steps.input[place]} in, ${steps.output[place]} out`],
    [stateNotes[steps.state[place]] || (timelines.has(steps.index[place]) ? "" : "No timeline was kept."), ""],
  ];
}

function drawBars(pen, theme, bars, colours, xOf, yOf) {
  const floor = yOf(0);
  for (const bar of bars) {
    const x = Math.round(xOf(bar.first));
    const room = Math.round(xOf(bar.end)) - x;
    const width = Math.max(1, room - (room >= 40 ? 4 : room >= 4 ? 1 : 0));
    box(pen, theme.soft, x, yOf(bar.peak), width, yOf(bar.mean) - yOf(bar.peak), 0.25);
    let below = 0;
    for (const [i, part] of bar.parts.entries()) {
      const [top, bottom] = [yOf(below + part), yOf(below)];
      // Steps with no ledger come last, in faded grey.
      if (part) box(pen, colours[i] ?? theme.soft, x, top, width, bottom - top, colours[i] ? 1 : 0.4);
      below += part;
    }
    if (yOf(bar.peak * 0.999) > stepsFrame.top || floor === yOf(bar.peak)) continue;
    pen.fillStyle = theme.ink;
    pen.fill(new Path2D(`M${x + width / 2} ${stepsFrame.top - 9}l4 7h-8z`));
  }
}

function stepsChart(view, state, height) {
  const { left, top, foot } = stepsFrame;
  const { steps } = view;
  const { zoom } = state;
  const floor = height - foot;
  let bars = [];
  const xOf = (place) => left + ((place - zoom.low) / zoom.span) * (made.canvas.clientWidth - left);
  const made = chart(
    `Steps${view.label ? `, ${view.label}` : ""}. Arrow keys choose one.`,
    height,
    (pen, width, theme) => {
      const all = state.views.map((each) => barsOf(each, zoom, width, state.shown));
      const scale = largest(all.map(scaleOf)) || 1;
      const yOf = (ns) => floor - Math.min(ns / scale, 1) * (floor - top);
      bars = all[state.views.indexOf(view)];
      for (const ns of ticks(0, scale, height / 36)) gridLine(pen, theme, tickDuration(ns), left, width, yOf(ns));
      const first = steps.index[0];
      for (const tick of ticks(first + zoom.low, first + Math.min(zoom.high, steps.count) - 0.5, width / 110)) {
        const place = tick - first;
        footLabel(pen, theme, String(steps.index[place]), xOf(place + 0.5), floor + 7, width);
      }
      pen.clip(new Path2D(`M${left} 0H${width}V${height}H${left}z`));
      const chosen = state.view === view ? xOf(state.place + 0.5) : -10;
      const band = Math.max(xOf(1) - xOf(0), 3) + 4;
      box(pen, theme.ink, chosen - band / 2 - 0.5, 0, band, floor, 0.14);
      drawBars(
        pen,
        theme,
        bars,
        state.shown.map((line) => lines[line].colour),
        xOf,
        yOf,
      );
      for (const place of view.timelines.size < steps.count ? state.kept.get(view) : []) {
        box(pen, theme.soft, xOf(place + 0.5) - 1, floor + 3, 2, 2);
      }

      pen.fillStyle = theme.ink;
      pen.fill(new Path2D(`M${Math.round(chosen)} ${floor}l5 8h-10z`));
    },
  );
  const barAt = (at) => bars.find((bar) => at >= bar.first && at < bar.end);
  const describe = (place, x, y, among = 1) => {
    const title = `Step ${steps.index[place]}${among > 1 ? `, the slowest of ${among} here` : ""}`;
    showTip(made.canvas, x, y, `${title}: ${duration(steps.wall[place])}`, stepRows(view, place));
  };
  const moveTo = (place) => {
    state.choose(view, Math.max(0, Math.min(place, steps.count - 1)));
    describe(state.place, xOf(state.place + 1), top);
  };
  const kept = state.kept.get(view);
  onKeys(made.canvas, {
    ArrowLeft: () => moveTo(state.place - 1),
    ArrowRight: () => moveTo(state.place + 1),
    Home: () => moveTo(0),
    End: () => moveTo(steps.count),
    PageUp: () => moveTo(kept.findLast((place) => place < state.place) ?? state.place),
    PageDown: () => moveTo(kept.find((place) => place > state.place) ?? state.place),
    Escape: hideTip,
  });
  return zoom.attach(made, left, {
    focus: () => state.place + 0.5,
    onClick: (at) => barAt(at) && state.choose(view, barAt(at).slowest),
    onHover: (at, x, y) => {
      const bar = barAt(at);
      return bar ? describe(bar.slowest, x, y, bar.end - bar.first) : hideTip();
    },
  });
}

function lineToggles(state) {
  const used = state.shown;
  const toggle = (line) => {
    const made = button([swatch(lines[line]), lines[line].name], () => {
      const on = !state.shown.includes(line);
      state.shown = used.filter((each) => (each === line ? on : state.shown.includes(each)));
      made.setAttribute("aria-pressed", on);
      state.zoom.pan(0);
    });
    made.setAttribute("aria-pressed", true);
    return made;
  };
  return el("div.toggles", { role: "group", "aria-label": "Lines to show" }, used.map(toggle));
}

/** The places of the steps that have a timeline, in order. */
export function keptPlaces({ steps, timelines }) {
  const places = [];
  for (let place = 0; place < steps.count; place++) if (timelines.has(steps.index[place])) places.push(place);
  return places;
}

function keptNote({ steps, timelines }) {
  const untimed = steps.state.some(Boolean) ? " Faded grey bars are steps with no ledger." : "";
  if (timelines.size === steps.count) return untimed && el("p.hint", untimed);
  return el(
    "p.hint",
    `To stay small, this page keeps the timelines of ${whole(timelines.size)} of ${counted(steps.count, "step")}: `,
    `the slowest and an even sample, dotted under the bars.${untimed}`,
  );
}

/** Returns the section, `choose(view, place)`, which marks a step and calls `onChoose` with it, and `zoomTo`. */
export function stepsSection(views, onChoose) {
  const state = {
    views,
    // A lone step would be a bar as wide as the page.
    zoom: new Zoom(0, Math.max(8, largest(views.map((view) => view.steps.count))), 8),
    shown: [...lines.keys()].filter((line) => views.some((view) => view.phase.lines[line])),
    kept: new Map(views.map((view) => [view, keptPlaces(view)])),
    choose(view, place) {
      Object.assign(state, { view, place });
      state.zoom.reveal(place + 0.5);
      onChoose(view, place);
    },
  };
  const element = section(
    "steps",
    "Every step",
    "Click a step to open it. Drag to zoom. Keys: ← → step, + − zoom, 0 all. ▲ on top is off the scale.",
    el(
      "div.tools",
      lineToggles(state),
      state.zoom.buttons(() => state.place + 0.5),
    ),
    eachSide("stacked", views, (view) => [stepsChart(view, state, views.length > 1 ? 170 : 220), keptNote(view)]),
  );
  const zoomTo = ({ steps }, first, last) => {
    const places = [
      steps.index.findIndex((index) => index >= first),
      steps.index.findLastIndex((index) => index <= last),
    ];
    state.zoom.show(places[0], places[1] + 1);
  };
  return { element, choose: state.choose, zoomTo };
}
