// A heat map, in shades of one ledger line's colour. Its lightness carries the value, so hue need not be seen.
import { box, chart, footLabel, hideTip, onKeys, outline, showTip, write } from "./canvas.js";
import { el } from "./dom.js";
import { largest, ticks } from "./units.js";

const keyWidth = 120;

/** From nearly the card's colour, through the line's, towards the ink's. */
function shade(pen, theme, line, share, ...place) {
  box(pen, theme.wash, ...place);
  box(pen, line.colour, ...place, share ? Math.min(1, 0.06 + share / 0.75) : 0);
  if (share > 0.7) box(pen, theme.ink, ...place, (share - 0.7) * 1.5);
}

function drawKey(pen, theme, { line, most, show }, width, y) {
  const top = most === null ? "row's largest" : show(most);
  const x = Math.round(width - pen.measureText(top).width - keyWidth - 6);
  for (let at = 0; at < keyWidth; at += 2) shade(pen, theme, line, at / keyWidth, x + at, y - 4, 2, 8);
  write(pen, theme.soft, "0", x - 6, y, "right");
  write(pen, theme.soft, top, width, y, "right");
}

/**
 * `values[row][column]` is shaded against `most`, or against its row's largest if that is null. `rows` and `columns`
 * are their labels, `axis` names the columns, and `cell(row, column)` gives the rows of the tip.
 */
export function heatMap(map) {
  const { rows, columns, values } = map;
  const tall = Math.max(2, Math.min(20, Math.floor(560 / rows.length)));
  const floor = rows.length * tall;
  let [left, wide, cursor] = [0, 0, null];
  const made = chart(`${map.label}. Arrow keys choose a cell.`, floor + 42, (pen, width, theme) => {
    left = Math.ceil(Math.min(width / 3, largest(rows.map((name) => pen.measureText(name).width)) + 10));
    wide = Math.min((width - left) / columns.length, 120);
    const gap = Math.min(wide, tall) > 5 ? 1 : 0;
    const xOf = (column) => Math.round(left + column * wide);
    for (const [row, name] of rows.entries()) {
      const y = row * tall;
      const most = (map.most ?? largest(values[row])) || 1;
      if (row % Math.ceil(14 / tall) === 0) {
        write(pen, theme.soft, name, left - 8, Math.max(6, y + tall / 2), "right", left - 8);
      }
      for (const [column, value] of values[row].entries()) {
        const across = Math.max(1, xOf(column + 1) - xOf(column) - gap);
        shade(pen, theme, map.line, value / most, xOf(column), y, across, tall - gap);
      }
    }
    for (const column of ticks(0, columns.length - 1, (columns.length * wide) / 30)) {
      footLabel(pen, theme, String(columns[column]), xOf(column + 0.5), floor, width);
    }
    write(pen, theme.soft, map.axis, left, floor + 33);
    drawKey(pen, theme, map, Math.min(width, Math.max(xOf(columns.length), left + 300)), floor + 33);
    if (cursor) outline(pen, theme.ink, xOf(cursor.column), cursor.row * tall, wide - gap, tall - gap);
  });
  const describe = (row, column) => {
    if (values[row]?.[column] === undefined) return hideTip();
    showTip(made.canvas, left + (column + 1) * wide - 8, (row + 0.5) * tall, rows[row], map.cell(row, column));
  };
  const move = (down, across) => {
    const next = cursor ? { row: cursor.row + down, column: cursor.column + across } : { row: 0, column: 0 };
    if (values[next.row]?.[next.column] !== undefined) cursor = next;
    made.redraw();
    describe(cursor.row, cursor.column);
  };
  made.canvas.addEventListener("pointermove", ({ offsetX, offsetY }) => {
    describe(Math.floor(offsetY / tall), Math.floor((offsetX - left) / wide));
  });
  onKeys(made.canvas, {
    ArrowLeft: () => move(0, -1),
    ArrowRight: () => move(0, 1),
    ArrowUp: () => move(-1, 0),
    ArrowDown: () => move(1, 0),
    Escape: hideTip,
  });
  return el("div", made.canvas);
}
