// The page's data, and the reading of its columns. ../columns.hpp has their format.

export const data = JSON.parse(document.getElementById("data").textContent);
export const lines = data.lines;
export const lineNamed = (name) => lines.find((line) => line.name === name);

const digitValues = new Uint8Array(128);
for (const [value, digit] of [..."ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"].entries()) {
  digitValues[digit.charCodeAt(0)] = value;
}

export function readColumn(text, count) {
  const values = new Float64Array(count);
  let at = 0;
  const next = () => {
    let number = 0;
    for (let scale = 1, digit = 32; digit >= 32; scale *= 32) {
      digit = digitValues[text.charCodeAt(at++)];
      number += (digit % 32) * scale;
    }
    return number;
  };
  for (let i = 0, value = 0; i < count; ) {
    const number = next();
    if (number === 0) {
      const end = i + next() + 1;
      values.fill(value, i, end);
      i = end;
    } else {
      value += number % 2 ? -(number + 1) / 2 : number / 2;
      values[i++] = value;
    }
  }
  return values;
}

export const fromCode = (code) => (code < 2048 ? code : (1024 + (code % 1024)) * 2 ** (Math.floor(code / 1024) - 1));

export function readSteps({ steps, listed: count }) {
  const column = (text) => readColumn(text, count);
  const untimed = column(steps.untimed).map(fromCode);
  const times = steps.lines.map((text) => column(text).map(fromCode));
  const wall = untimed.slice();
  for (const line of times) for (let i = 0; i < count; i++) wall[i] += line[i];
  const index = column(steps.index).map((offset, place) => offset + place);
  const [state, input, output] = [steps.state, steps.input, steps.output].map(column);
  return { count, index, state, input, output, untimed, lines: times, wall };
}

/** Why a step has no ledger, by its state. */
export const stateNotes = ["", "Its ops were not timed.", "It was hit by a loss, or never ended."];

/** One phase of one run. A step's `place` counts from 0 within it; its `index` is its number in the whole run. */
export function viewOf(run, lane, phaseName, label) {
  const phase = lane.phases.find(({ name }) => name === phaseName);
  const steps = readSteps(phase);
  const timelines = new Map(phase.timelines.map((timeline) => [timeline.index, timeline]));
  return { run, lane, phase, label, steps, timelines };
}

/** A step's events, by begin. Null if the page does not hold them. */
export function eventsOf(view, place) {
  const timeline = view.timelines.get(view.steps.index[place]);
  if (!timeline) return null;
  const { texts, sites, tracks } = view.run;
  const [site, track, inFlight, begin, length, extent, size, item] = [
    "site",
    "track",
    "in_flight",
    "begin",
    "length",
    "extent",
    "bytes",
    "item",
  ].map((key) => readColumn(timeline[key], timeline.count));
  return Array.from(site, (_, i) => {
    const [line, layer, ...names] = sites[site[i]];
    const [name, tensor, weight, type] = names.map((text) => texts[text]);
    return {
      line: lines[line],
      layer,
      name,
      tensor,
      weight,
      type,
      track: tracks[track[i]],
      inFlight: inFlight[i] !== 0,
      begin: begin[i],
      end: begin[i] + length[i],
      extent: texts[extent[i]],
      bytes: fromCode(size[i]),
      item: item[i],
    };
  });
}
