// The part of an axis that one or more charts show, and the mouse and keys that move it.
import { hideTip, onKeys } from "./canvas.js";
import { button, el } from "./dom.js";

const leastDrag = 5;

export class Zoom {
  /** It never shows less than `least`, nor anything outside `start` to `end`. */
  constructor(start, end, least) {
    Object.assign(this, { start, end, least, low: start, high: end, redraws: [] });
  }

  get span() {
    return this.high - this.low;
  }

  show(low, high) {
    const span = Math.min(Math.max(high - low, this.least), this.end - this.start);
    this.low = Math.max(this.start, Math.min((low + high - span) / 2, this.end - span));
    this.high = this.low + span;
    for (const redraw of this.redraws) redraw();
  }

  scale(factor, about) {
    const centre = about >= this.low && about <= this.high ? about : this.low + this.span / 2;
    this.show(centre - (centre - this.low) * factor, centre + (this.high - centre) * factor);
  }

  pan(distance) {
    this.show(this.low + distance, this.high + distance);
  }

  /** Redraws, with `at` in view. */
  reveal(at) {
    this.pan(at < this.low || at > this.high ? at - this.low - this.span / 2 : 0);
  }

  /** `focus()` is the point to zoom towards, if there is one. */
  buttons(focus) {
    return el(
      "div.chooser",
      button("−", () => this.scale(2, focus()), "Zoom out"),
      button("+", () => this.scale(0.5, focus()), "Zoom in"),
      button("All", () => this.show(this.start, this.end), "Show all"),
    );
  }

  /** The axis runs from `left` to the canvas's right edge. Returns an element that holds the canvas. */
  attach({ canvas, redraw }, left, { focus, onClick, onHover }) {
    this.redraws.push(redraw);
    const valueAt = (x) => this.low + ((x - left) / (canvas.clientWidth - left)) * this.span;
    const band = el("div.band");
    let from = null;
    const endDrag = () => {
      from = null;
      band.style.width = "0";
    };
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      from = event.offsetX;
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", ({ offsetX: x, offsetY: y }) => {
      if (from === null) return x >= left ? onHover(valueAt(x), x, y) : hideTip();
      hideTip();
      Object.assign(band.style, { left: `${Math.min(from, x)}px`, width: `${Math.abs(x - from)}px` });
    });
    canvas.addEventListener("pointerup", ({ offsetX: x, offsetY: y }) => {
      if (from === null) return;
      if (Math.abs(x - from) >= leastDrag) this.show(valueAt(Math.min(from, x)), valueAt(Math.max(from, x)));
      else if (x >= left) onClick(valueAt(x), x, y);
      endDrag();
    });
    canvas.addEventListener("pointercancel", endDrag);
    canvas.addEventListener("dblclick", () => this.show(this.start, this.end));
    const onWheel = (event) => {
      // A plain turn of the wheel scrolls the page. A pinch arrives with the control key.
      if (event.ctrlKey || event.metaKey) this.scale(Math.exp(event.deltaY / 200), valueAt(event.offsetX));
      else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.pan(valueAt(event.deltaX) - valueAt(0));
      else return;
      event.preventDefault();
    };
    canvas.addEventListener("wheel", onWheel, { passive: false });
    onKeys(canvas, {
      "+": () => this.scale(0.5, focus()),
      "=": () => this.scale(0.5, focus()),
      "-": () => this.scale(2, focus()),
      0: () => this.show(this.start, this.end),
      "Shift+ArrowLeft": () => this.pan(-this.span / 4),
      "Shift+ArrowRight": () => this.pan(this.span / 4),
    });
    return el("div.zoomable", canvas, band);
  }
}
