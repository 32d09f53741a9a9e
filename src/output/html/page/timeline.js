// One step's events in rows: host threads, device queues, and reads in flight.
import { box, chart, footLabel, hideTip, onKeys, outline, showTip, write } from "./canvas.js";
import { swatch } from "./dom.js";
import { bytes, digits, duration, tickDuration, ticks } from "./units.js";

const timelineLeft = 150;
const rowHeight = 24;
/** Deeper events share a track's last row. */
const mostRowsOfATrack = 12;
const mostRows = 200;

function trackOf({ inFlight, track, line }) {
  if (inFlight)
    return { key: line, order: 2, name: line.name === "read" ? "reads in flight" : `${line.name} in flight` };
  if (!track.device) return { key: track, order: 0, name: `host: ${track.name}` };
  return { key: track, order: 1, name: `${track.name}, ${track.device}` };
}

/** Each event goes in its track's first row that is free, so nested spans hang under their parents. */
function rowsOf(events) {
  const tracks = new Map();
  for (const event of events) {
    const track = trackOf(event);
    if (!tracks.has(track.key)) tracks.set(track.key, { ...track, rows: [] });
    const { rows } = tracks.get(track.key);
    const free = rows.find((row) => row.at(-1).end <= event.begin);
    if (free || rows.length === mostRowsOfATrack) (free ?? rows.at(-1)).push(event);
    else rows.push([event]);
  }
  return [...tracks.values()]
    .sort((a, b) => a.order - b.order || a.name.localeCompare(b.name))
    .flatMap(({ name, rows }) => rows.map((row, depth) => ({ name: depth ? null : name, events: row })))
    .slice(0, mostRows);
}

export function eventLabel(event) {
  if (event.line.name === "read") return event.tensor ? `${event.name} ${event.tensor}` : event.name;
  return event.weight ? `${event.name} ${event.weight}` : event.name;
}

function eventRows(event) {
  const length = event.end - event.begin;
  const isRead = event.line.name === "read";
  const rate = length > 0 ? `, ${digits(event.bytes / length)} GB/s` : "";
  return [
    [[swatch(event.line), event.line.name], duration(length)],
    ["starts at", duration(event.begin)],
    ["layer", event.layer >= 0 && String(event.layer)],
    [isRead ? "kind" : "tensor", event.tensor],
    [isRead ? "tracker" : "weight", event.weight],
    [isRead ? "source" : "type", event.type],
    ["item", event.item >= 0 && String(event.item)],
    ["shape", event.extent],
    ["bytes", event.bytes && bytes(event.bytes) + rate],
  ].filter(([, value]) => value);
}

/**
 * The stretches of each thread's span that the ledger gave to something else: to a span inside it, or to an op anywhere.
 * They are drawn grey, so that what has a line's colour is that line's time.
 */
function takenStretches(events) {
  const ops = events.filter((event) => event.line.name === "op");
  const taken = new Map();
  const open = new Map();
  for (const event of events) {
    if (event.inFlight || event.track.device) continue;
    const outer = (open.get(event.track) ?? []).filter(({ end }) => end > event.begin);
    taken.get(outer.at(-1))?.push(event);
    open.set(event.track, [...outer, event]);
    if (event.line.name !== "op") taken.set(event, []);
  }
  const busy = [];
  for (const { begin, end } of ops) {
    if (busy.length && begin <= busy.at(-1).end) busy.at(-1).end = Math.max(busy.at(-1).end, end);
    else busy.push({ begin, end });
  }
  let first = 0;
  for (const [span, stretches] of taken) {
    while (first < busy.length && busy[first].end <= span.begin) first++;
    for (let i = first; i < busy.length && busy[i].begin < span.end; i++) stretches.push(busy[i]);
    stretches.sort((a, b) => a.begin - b.begin);
  }
  return taken;
}

function drawOwnTime(pen, event, taken, y, xOf, width) {
  let from = event.begin;
  for (const { begin, end } of [...taken, { begin: event.end, end: event.end }]) {
    const [left, right] = [Math.max(xOf(from), timelineLeft), Math.min(xOf(Math.min(begin, event.end)), width)];
    if (right > left) box(pen, event.line.colour, left, y + 1, right - left, rowHeight - 2);
    from = Math.max(from, end);
  }
}

function drawRow(pen, theme, events, taken, y, xOf, width) {
  let painted = -Infinity;
  let last = null;
  for (const [i, event] of events.entries()) {
    const x = Math.max(xOf(event.begin), timelineLeft);
    const end = Math.min(xOf(event.end), width);
    // Thousands of events can share a pixel.
    if (end < x || (end < painted && x >= painted - 1 && event.line === last)) continue;
    const length = Math.max(end - x - (end - x > 3 ? 1 : 0), 0.6);
    const isFaded = taken.get(event)?.length > 0;
    if (isFaded) {
      box(pen, theme.rule, x, y + 1, length, rowHeight - 2);
      drawOwnTime(pen, event, taken.get(event), y, xOf, width);
    } else {
      box(pen, event.line.colour, x, y + 1, length, rowHeight - 2, event.inFlight ? 0.6 : i % 2 ? 0.82 : 1);
    }
    const ink = event.inFlight || isFaded ? theme.ink : event.line.name === "alloc" ? "#fff" : "#000";
    if (length > 44) write(pen, ink, eventLabel(event), x + 4, y + rowHeight / 2 + 0.5, "left", length - 8);
    painted = x + length;
    last = event.line;
  }
}

function nearest(events, at) {
  const distance = (event) => Math.max(event.begin - at, at - event.end, 0);
  const event = events.reduce((best, each) => (distance(each) <= distance(best) ? each : best));
  return { event, distance: distance(event) };
}

/** `wall` is the step's length. `zoom.focus` is the time that the keys last chose. */
export function timeline(label, events, wall, zoom) {
  const rows = rowsOf(events);
  const taken = takenStretches(events);
  const floor = Math.max(rows.length, 1) * rowHeight + 2;
  let cursor = null;
  const xOf = (ns) => timelineLeft + ((ns - zoom.low) / zoom.span) * (made.canvas.clientWidth - timelineLeft);
  const made = chart(`${label}. Arrow keys choose an event.`, floor + 22, (pen, width, theme) => {
    const from = Math.max(xOf(0), timelineLeft);
    box(pen, theme.wash, from, 0, Math.max(0, xOf(wall) - from), floor);
    if (zoom.low < 0) box(pen, theme.soft, from, 0, 1, floor);
    for (const ns of ticks(zoom.low, zoom.high, width / 130)) {
      footLabel(pen, theme, tickDuration(ns), xOf(ns), floor, width);
    }
    for (const [i, row] of rows.entries()) {
      const y = i * rowHeight + 1;
      if (row.name && i) box(pen, theme.rule, 0, y - 0.5, width, 1);
      if (row.name) write(pen, theme.soft, row.name, 0, y + rowHeight / 2, "left", timelineLeft - 8);
      drawRow(pen, theme, row.events, taken, y, xOf, width);
    }
    if (!cursor) return;
    const [x, end] = [Math.max(xOf(cursor.event.begin), timelineLeft), Math.min(xOf(cursor.event.end), width)];
    if (end >= x) outline(pen, theme.ink, x, cursor.row * rowHeight + 2, end - x, rowHeight - 2);
  });
  const choose = (row, event) => {
    cursor = { row, event };
    zoom.focus = (event.begin + event.end) / 2;
    zoom.reveal(Math.max(event.begin, Math.min(event.end, zoom.low + zoom.span / 2)));
    const x = Math.max(timelineLeft, Math.min(xOf(zoom.focus), made.canvas.clientWidth));
    showTip(made.canvas, x, (row + 1) * rowHeight, event.name, eventRows(event));
  };
  const move = (along, down) => {
    if (!rows.length) return;
    if (!cursor) return choose(0, rows[0].events[0]);
    const row = rows[cursor.row + down] ? cursor.row + down : cursor.row;
    const list = rows[row].events;
    const next = down ? nearest(list, zoom.focus).event : list[list.indexOf(cursor.event) + along];
    choose(row, next ?? cursor.event);
  };
  onKeys(made.canvas, {
    ArrowLeft: () => move(-1, 0),
    ArrowRight: () => move(1, 0),
    ArrowUp: () => move(0, -1),
    ArrowDown: () => move(0, 1),
    Escape: hideTip,
  });
  const pointed = (at, y) => {
    const row = Math.floor(y / rowHeight);
    const found = rows[row] && nearest(rows[row].events, at);
    return found && xOf(found.distance) - xOf(0) <= 3 ? { row, event: found.event } : null;
  };
  return zoom.attach(made, timelineLeft, {
    focus: () => zoom.focus,
    onClick: (at, _, y) => {
      const found = pointed(at, y);
      if (found) choose(found.row, found.event);
    },
    onHover: (at, x, y) => {
      const found = pointed(at, y);
      if (found) showTip(made.canvas, x, y, found.event.name, eventRows(found.event));
      else hideTip();
    },
  });
}
