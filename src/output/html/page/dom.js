// Making elements. Strings only ever become text nodes and attribute values, so no name can be markup.

/** `el("td.number", {title: "a"}, child, ...)`. A function for `onclick` is a listener. Empty children are skipped. */
export function el(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  return fill(element, rest);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export function section(id, title, hint, ...children) {
  return el("section.card", { id }, el("div.title", el("h2", title), hint && el("p.hint", hint)), children);
}

export function button(label, onclick, name) {
  return el("button", { type: "button", onclick, "aria-label": name, title: name }, label);
}

/** Buttons of which one is pressed. `choices` holds a value and a label for each. */
export function chooser(name, choices, chosen, onChoose) {
  const buttons = choices.map(([value, label]) =>
    button(label, () => {
      press(value);
      onChoose(value);
    }),
  );
  const press = (value) => {
    for (const [i, each] of buttons.entries()) each.setAttribute("aria-pressed", choices[i][0] === value);
  };
  press(chosen);
  return el("div.chooser", { role: "group", "aria-label": name }, buttons);
}

export function swatch(line) {
  return el("span.swatch", { style: { background: line.colour } });
}

/** A table whose first column names each row, and whose others are numbers. */
export function plainTable(headings, rows) {
  const row = (cells) =>
    el(
      "tr",
      cells.map((cell, i) => el(i ? "td.number" : "td.name", cell)),
    );
  const head = headings.map((heading, i) => el(i ? "th.number" : "th", { scope: "col" }, heading));
  return el("div.scroll", el("table", el("thead", el("tr", head)), el("tbody", rows.map(row))));
}

export function tile(value, label) {
  return el("div.tile", el("strong", value), el("span", label));
}

export function chips(pairs) {
  return el(
    "ul.chips",
    pairs.map(([name, value]) => el("li", el("span", name), " ", value)),
  );
}

/** What `make` gives for each view, under its side's name if there are two. */
export function eachSide(layout, views, make) {
  const side = (view, i) => el("div.side", view.label && el("h3.label", view.label), make(view, i));
  return el(views.length > 1 ? `div.${layout}` : "div", views.map(side));
}
