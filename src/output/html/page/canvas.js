// What all charts share: a canvas that follows its size and the theme, axes, and the tip that describes a point.
import { el, fill } from "./dom.js";

const redraws = new WeakMap();
const resizes = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (target.isConnected) redraws.get(target)();
    else resizes.unobserve(target);
  }
});

export function redrawAll() {
  for (const canvas of document.querySelectorAll("canvas")) redraws.get(canvas)();
}

function currentTheme() {
  const style = getComputedStyle(document.body);
  const names = ["ink", "soft", "rule", "card", "wash"];
  const colours = Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`).trim()]));
  return { ...colours, font: `12px ${style.fontFamily}` };
}

/** `draw(pen, width, theme)` paints it, in CSS pixels. */
export function chart(label, height, draw) {
  const attributes = { tabindex: 0, role: "application", "aria-label": label, style: { height: `${height}px` } };
  const canvas = el("canvas", { ...attributes, onpointerleave: hideTip, onblur: hideTip });
  const redraw = () => {
    const width = canvas.clientWidth;
    if (!width) return;
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    const pen = canvas.getContext("2d");
    const theme = currentTheme();
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = theme.font;
    pen.textBaseline = "middle";
    draw(pen, width, theme);
  };
  redraws.set(canvas, redraw);
  resizes.observe(canvas);
  return { canvas, redraw };
}

export function box(pen, colour, x, y, width, height, alpha = 1) {
  pen.globalAlpha = alpha;
  pen.fillStyle = colour;
  pen.fillRect(x, y, width, height);
  pen.globalAlpha = 1;
}

export function outline(pen, colour, x, y, width, height) {
  pen.strokeStyle = colour;
  pen.lineWidth = 2;
  pen.strokeRect(x, y, width, height);
}

/** Text, cut to `room` pixels with an ellipsis. */
export function write(pen, colour, text, x, y, align = "left", room = Infinity) {
  let shown = text;
  for (let length = Math.min(text.length, Math.ceil(room / 4)); pen.measureText(shown).width > room; length--) {
    if (length < 2) return;
    shown = `${text.slice(0, length - 1)}…`;
  }
  pen.fillStyle = colour;
  pen.textAlign = align;
  pen.fillText(shown, x, y);
}

/** A labelled rule across the chart. */
export function gridLine(pen, theme, text, left, width, y) {
  box(pen, theme.rule, left, Math.round(y), width - left, 1);
  write(pen, theme.soft, text, left - 8, y, "right");
}

/** A label under the chart, kept inside it. */
export function footLabel(pen, theme, text, x, y, width) {
  const half = pen.measureText(text).width / 2;
  box(pen, theme.soft, Math.min(Math.round(x), width - 1), y, 1, 4);
  write(pen, theme.soft, text, Math.min(x, width - half), y + 13, "center");
}

/** Calls the action for a key, if there is one. Keys with a modifier stay the browser's. */
export function onKeys(element, actions) {
  element.addEventListener("keydown", (event) => {
    const action = actions[(event.shiftKey && event.key.length > 1 ? "Shift+" : "") + event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
}

/** Screen readers read it too. */
export const tip = el("div.tip", { role: "status" });

/** At a point of `canvas`. `rows` holds a name and a value for each. */
export function showTip(canvas, x, y, title, rows) {
  fill(
    tip,
    el("strong", title),
    rows.map(([name, value]) => el("div", el("span", name), " ", el("span", value))),
  );
  const corner = canvas.getBoundingClientRect();
  const [left, top] = [corner.left + x, corner.top + y];
  const fits = left + 14 + tip.offsetWidth < document.documentElement.clientWidth;
  tip.style.left = `${Math.max(0, fits ? left + 14 : left - 14 - tip.offsetWidth)}px`;
  tip.style.top = `${Math.max(0, Math.min(top + 14, innerHeight - tip.offsetHeight - 4))}px`;
}

export function hideTip() {
  fill(tip);
}
