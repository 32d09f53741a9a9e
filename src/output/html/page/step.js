// The chosen step beside the typical one.
import { eventsOf, lines, stateNotes } from "./data.js";
import { button, el, fill, plainTable, swatch } from "./dom.js";
import { keptPlaces } from "./steps.js";
import { eventLabel, timeline } from "./timeline.js";
import { counted, duration, largest, signedDuration } from "./units.js";
import { Zoom } from "./zoom.js";

const mostDifferences = 5;

function stepAt(view, place, role) {
  const { steps } = view;
  const index = steps.index[place];
  const side = view.label ? `${view.label}, ` : "";
  const name = role ? `${role}: ${side.toLowerCase()}step ${index}` : side ? `${side}step ${index}` : `Step ${index}`;
  return { view, place, index, name, wall: steps.wall[place], events: eventsOf(view, place) };
}

function noTimeline({ view, place, index }, onChoose) {
  const away = (other) => Math.abs(other - place);
  const [near] = keptPlaces(view).sort((a, b) => away(a) - away(b));
  return el(
    "p.absent",
    "This page does not hold its timeline.",
    view.run.command && [" To see it: ", el("code", `${view.run.command} --step ${index}`)],
    " ",
    near !== undefined && button(`Open step ${view.steps.index[near]} instead`, () => onChoose(view, near)),
  );
}

function stepPanel(step, zoom, onChoose) {
  const { steps, timelines } = step.view;
  const leftOut = timelines.get(step.index)?.left_out;
  const [input, output] = [steps.input[step.place], steps.output[step.place]];
  const remarks = [
    `${duration(step.wall)}${input || output ? `, ${counted(input, "token")} in and ${output} out` : ""}.`,
    stateNotes[steps.state[step.place]],
    leftOut && `Its ${counted(leftOut, "shortest event")} are left out.`,
  ];
  return el(
    "div.panel",
    el("div.title", el("h3", step.name), el("p.hint", remarks.filter(Boolean).join(" "))),
    step.events ? timeline(step.name, step.events, step.wall, zoom) : noTimeline(step, onChoose),
  );
}

/** `rows` holds a name, a time in this step, and one in the typical step. A time that was not measured is null. */
function differences(heading, rows) {
  const time = (ns) => (ns === null ? "not measured" : duration(ns));
  const cells = ([name, own, usual]) => [
    name,
    time(own),
    time(usual),
    own !== null && usual !== null && signedDuration(own - usual),
  ];
  return rows.length !== 0 && plainTable([heading, "this step", "typical", "difference"], rows.map(cells));
}

function lineDifferences(step, typical) {
  const time = ({ view, place }, line) => (view.phase.lines[line] === null ? null : view.steps.lines[line][place]);
  const rows = lines.map((line, i) => [[swatch(line), line.name], time(step, i), time(typical, i)]);
  return differences(
    "ledger",
    rows.filter(([, own, usual]) => own || usual),
  );
}

/** Each event's length, less that of the spans directly inside it on its thread. */
function ownTimes(events) {
  const own = new Map(events.map((event) => [event, event.end - event.begin]));
  const enclosing = new Map();
  for (const event of events.filter(({ inFlight, track }) => !inFlight && !track.device)) {
    const open = (enclosing.get(event.track) ?? []).filter((outer) => outer.end > event.begin);
    const parent = open.at(-1);
    if (parent) own.set(parent, own.get(parent) - (Math.min(parent.end, event.end) - event.begin));
    enclosing.set(event.track, [...open, event]);
  }
  return own;
}

/** It reaches every event, but starts near the steps' windows: launches can come long before, and reads end long after. */
function zoomFor(steps) {
  const events = steps.flatMap((step) => step.events ?? []);
  const wall = Math.max(largest(steps.map((step) => step.wall)), 1);
  const early = largest(events.map((event) => -event.begin));
  const zoom = new Zoom(-early, Math.max(wall, largest(events.map((event) => event.end))), 50);
  zoom.show(-Math.min(early, wall), wall);
  return zoom;
}

function eventDifferences(step, typical) {
  const rows = new Map();
  for (const [column, { events }] of [step, typical].entries()) {
    for (const [event, ns] of ownTimes(events)) {
      const name = eventLabel(event) + (event.layer >= 0 && !event.weight ? `, layer ${event.layer}` : "");
      if (!rows.has(name)) rows.set(name, [[swatch(event.line), name], 0, 0]);
      rows.get(name)[column + 1] += ns;
    }
  }
  const moved = ([, own, usual]) => Math.abs(own - usual);
  const most = [...rows.values()].filter(moved).sort((a, b) => moved(b) - moved(a));
  return differences("own time that differs most", most.slice(0, mostDifferences));
}

/** Fills `element` with a step of `view`, and the typical step of `baseline`. */
export function showStep(element, view, place, baseline, onChoose) {
  const step = stepAt(view, place);
  const typicalPlace = baseline.steps.index.indexOf(baseline.phase.typical);
  const isTypical = view === baseline && place === typicalPlace;
  const typical = typicalPlace >= 0 && !isTypical ? stepAt(baseline, typicalPlace, "Typical") : null;
  const shown = typical ? [step, typical] : [step];
  const zoom = zoomFor(shown);
  const comparable = typical && view.steps.state[place] === 0;
  fill(
    element,
    el(
      "div.tools",
      el(
        "div.title",
        el(
          "h2",
          typical
            ? "One step beside the typical step"
            : isTypical && view.steps.count > 1
              ? "The typical step"
              : "One step",
        ),
        el("p.hint", "Drag to zoom. Keys: ← → ↑ ↓ event, + − zoom, 0 all."),
      ),
      zoom.buttons(() => zoom.focus),
    ),
    shown.map((each) => stepPanel(each, zoom, onChoose)),
    comparable &&
      el(
        "div.beside",
        lineDifferences(step, typical),
        step.events && typical.events && eventDifferences(step, typical),
      ),
  );
}
