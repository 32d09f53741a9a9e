// A table that can be sorted and searched.
import { button, el, fill } from "./dom.js";

const rowsAtFirst = 12;

/**
 * Each column has a `heading`, a `value(row)` to sort by and a `show(row)`. Those with `isText` are searched.
 * Returns the table, and a `search(text)`. The rows stay in their given order until a heading is pressed.
 */
export function sortableTable(columns, rows, sortedBy) {
  const state = { column: columns.find(({ heading }) => heading === sortedBy), sign: -1, words: [], all: false };
  const kind = (column) => (column.isText ? "name" : "number");
  const body = el("tbody");
  const foot = el("p.hint", { role: "status" });
  const headings = columns.map((column) => {
    const sort = () => {
      state.sign = state.column === column ? -state.sign : column.isText ? 1 : -1;
      state.column = column;
      update();
    };
    return el(`th.${kind(column)}`, { scope: "col" }, column.value ? button(column.heading, sort) : column.heading);
  });
  const matches = (row) => {
    const text = columns.map((column) => (column.isText ? column.value(row).toLowerCase() : "")).join(" ");
    return state.words.every((word) => text.includes(word));
  };
  const order = (a, b) => {
    const [first, second] = [state.column.value(a), state.column.value(b)];
    if (state.column.isText) return state.sign * first.localeCompare(second, "en", { numeric: true });
    return state.sign * (first === second ? 0 : first < second ? -1 : 1);
  };
  const more = button("", () => {
    state.all = !state.all;
    update();
  });
  const update = () => {
    const found = rows.filter(matches);
    if (state.column) found.sort(order);
    const cell = (row, column) =>
      el(`td.${kind(column)}`, { title: column.isText ? column.value(row) : undefined }, column.show(row));
    const shown = state.all ? found : found.slice(0, rowsAtFirst);
    fill(
      body,
      shown.map((row) =>
        el(
          "tr",
          columns.map((column) => cell(row, column)),
        ),
      ),
    );
    for (const [i, heading] of headings.entries()) {
      const direction = state.sign > 0 ? "ascending" : "descending";
      heading.setAttribute("aria-sort", columns[i] === state.column ? direction : "none");
    }
    more.hidden = found.length <= rowsAtFirst;
    fill(more, state.all ? "Show fewer" : `Show all ${found.length}`);
    fill(foot, state.words.length !== 0 && `${found.length} of ${rows.length} match.`);
  };
  const search = (text) => {
    state.words = text.toLowerCase().split(/\s+/).filter(Boolean);
    update();
  };
  const table = el("div.scroll", el("table", el("thead", el("tr", headings)), body));
  return { element: el("div", table, el("div.foot", more, foot)), search };
}

export function searchBox(onSearch) {
  const oninput = (event) => onSearch(event.target.value);
  return el("input", { type: "search", placeholder: "Search", "aria-label": "Search the table", oninput });
}
