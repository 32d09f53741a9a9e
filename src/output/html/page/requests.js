// Requests on a timeline, a row for each slot.
import { box, chart, footLabel, hideTip, onKeys, outline, showTip, write } from "./canvas.js";
import { readColumn } from "./data.js";
import { el, section, swatch } from "./dom.js";
import { counted, duration, largest, tickDuration, ticks, whole } from "./units.js";
import { Zoom } from "./zoom.js";

const requestsFrame = { left: 60, top: 4, foot: 26, tallest: 520 };

/** Each lies between two of a request's times, and two of its steps. */
const requestParts = [
  { name: "queued", colour: "#d9a520", times: ["arrival", "start"], steps: ["arrival_step", "start_step"] },
  { name: "prefill", colour: "#8a63d2", times: ["start", "token"], steps: ["start_step", "token_step"] },
  { name: "decode", colour: "#3a9a6e", times: ["token", "end"], steps: ["token_step", "end_step"] },
  { name: "stalled", colour: "#d9534f", times: ["stall", "resume"], steps: ["stall_step", "stall_step"] },
];

/** Times come in microseconds. A request with no slot takes the first free row below those of the slots. */
function readRequests({ count, columns }) {
  const values = Object.entries(columns).map(([key, text]) => [key, readColumn(text, count)]);
  const requests = Array.from({ length: count }, (_, i) =>
    Object.fromEntries(values.map(([key, all]) => [key, all[i]])),
  );
  const slots = [...new Set(requests.map(({ slot }) => slot))].filter((slot) => slot >= 0).sort((a, b) => a - b);
  const busyUntil = [];
  for (const request of requests.toSorted((a, b) => a.start - b.start)) {
    request.row = slots.indexOf(request.slot);
    if (request.row >= 0) continue;
    const free = busyUntil.findIndex((end) => end <= request.start);
    const place = free < 0 ? busyUntil.length : free;
    busyUntil[place] = request.end;
    request.row = slots.length + place;
  }
  return { requests, labels: [...slots.map((slot) => `slot ${slot}`), ...busyUntil.map(() => "")] };
}

function requestRows(request, { causes, endings }) {
  const between = (from, to) => duration(1000 * (request[to] - request[from]));
  return [
    request.start > request.arrival && ["queued", between("arrival", "start")],
    request.processed >= 0 && ["prompt", `${whole(request.cached)} cached, ${whole(request.processed)} processed`],
    request.output > 0 && ["first token", between("arrival", "token")],
    request.resume > request.stall && ["stalled", `${between("stall", "resume")} for ${causes[request.cause]}`],
    ["in all", `${counted(request.output, "token")} in ${between("arrival", "end")}`],
    request.ending !== 0 && ["ended", endings[request.ending] ?? "not yet"],
  ].filter(Boolean);
}

/** `openSteps(first, last, chosen)` shows the steps of those numbers. The element stays as the phase changes. */
export function requestsSection(lane, openSteps) {
  const timeline = lane.requests?.timeline;
  if (!timeline?.count) return null;
  const { requests, labels } = readRequests(timeline);
  const { left, top, foot, tallest } = requestsFrame;
  const pitch = Math.min(30, tallest / labels.length);
  const floor = top + pitch * labels.length;
  const zoom = new Zoom(requests[0].arrival, largest(requests.map(({ end }) => end)), 100);
  let chosen = null;
  const xOf = (time) => left + ((time - zoom.low) / zoom.span) * (made.canvas.clientWidth - left);
  /** A request waits while another has its slot, so that wait is a thin bar beneath. */
  const boxOf = (request, part) => {
    const [from, to] = part.times.map((key) => xOf(request[key]));
    const y = top + pitch * request.row;
    const width = Math.max(to - from - (part.name === "decode" ? 1 : 0), 1);
    return part.name === "queued" ? [from, y + 0.7 * pitch, width, 0.2 * pitch] : [from, y, width, 0.64 * pitch];
  };
  const partsOf = (request) => requestParts.filter(({ times: [from, to] }) => request[to] > request[from]);
  const made = chart(
    "Requests. Arrow keys choose one, and Enter opens its steps.",
    floor + foot,
    (pen, width, theme) => {
      for (const [row, label] of pitch < 12 ? [] : labels.entries()) {
        write(pen, theme.soft, label, left - 8, top + pitch * (row + 0.35), "right");
      }
      for (const time of ticks(zoom.low, zoom.high, width / 110)) {
        footLabel(pen, theme, tickDuration(1000 * time), xOf(time), floor + 2, width);
      }
      pen.clip(new Path2D(`M${left} 0H${width}V${floor}H${left}z`));
      for (const request of requests.filter(({ arrival, end }) => end >= zoom.low && arrival <= zoom.high)) {
        for (const part of partsOf(request)) {
          box(pen, part.colour, ...boxOf(request, part), part.name === "queued" ? 0.6 : 1);
        }
      }
      for (const part of chosen ? partsOf(chosen) : []) outline(pen, theme.ink, ...boxOf(chosen, part));
    },
  );
  const hitAt = (time, y) => {
    const [row, isBeneath] = [Math.floor((y - top) / pitch), ((y - top) / pitch) % 1 > 0.67];
    const isThere = ({ name, times: [from, to] }, request) =>
      (name === "queued") === isBeneath && request[from] <= time && time <= request[to];
    const request = requests.find((each) => each.row === row && requestParts.some((part) => isThere(part, each)));
    return request && { request, part: requestParts.findLast((part) => isThere(part, request)) };
  };
  const describe = (request, x, y) =>
    showTip(made.canvas, x, y, `Request ${request.number}`, requestRows(request, timeline));
  const open = (request, part, time) => {
    const [[from, to], [first, last]] = [part.times, part.steps].map((keys) => keys.map((key) => request[key]));
    chosen = request;
    made.redraw();
    openSteps(first, last, first + Math.round(((last - first) * (time - from)) / (to - from) || 0));
  };
  const move = (by) => {
    chosen = requests[Math.max(0, Math.min(requests.indexOf(chosen) + by, requests.length - 1))];
    zoom.reveal(chosen.start);
    describe(chosen, xOf(chosen.start), top + pitch * chosen.row);
  };
  onKeys(made.canvas, {
    ArrowLeft: () => move(-1),
    ArrowRight: () => move(1),
    Enter: () => chosen && open(chosen, requestParts[1], chosen.start),
    Escape: hideTip,
  });
  const drawn = zoom.attach(made, left, {
    focus: () => chosen?.start,
    onClick: (time, _, y) => {
      const hit = hitAt(time, y);
      if (hit) open(hit.request, hit.part, time);
    },
    onHover: (time, x, y) => {
      const hit = hitAt(time, y);
      return hit ? describe(hit.request, x, y) : hideTip();
    },
  });
  const legend = el(
    "ul.legend",
    requestParts.map((part) => el("li", swatch(part), part.name)),
  );
  const rest =
    timeline.total > timeline.count &&
    `These are the ${whole(timeline.count)} around the slowest, of ${whole(timeline.total)}.`;
  return section(
    "requests",
    "Requests",
    "Click any part of a request to open the steps behind it. Drag to zoom.",
    el(
      "div.tools",
      legend,
      zoom.buttons(() => chosen?.start),
    ),
    drawn,
    rest && el("p.hint", rest),
  );
}

/** The phase that has the step nearest to `index`. `indices` holds each phase's name and its steps' numbers. */
export function nearestStep(indices, index) {
  let best = { distance: Infinity };
  for (const [name, numbers] of indices) {
    for (const [place, number] of numbers.entries()) {
      if (Math.abs(number - index) < best.distance) best = { name, place, distance: Math.abs(number - index) };
    }
  }
  return best;
}
