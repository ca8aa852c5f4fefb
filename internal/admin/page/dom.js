// Elements are built only here, and a string only ever becomes a text node.

export const byId = (id) => document.getElementById(id);

// False, null and undefined stand for no attribute and no child.
const isGiven = (value) => value !== false && value != null;

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (isGiven(value)) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (isGiven(child)) element.append(child);
  }
  return element;
}

export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const span = (classes, ...children) => html("span", { class: classes }, children);

export const note = (text) => html("p", { class: "note" }, text);

// A heading that starts with ">" is that of a column of numbers.
export function table(headings, rows) {
  const kind = (column) => headings[column].startsWith(">") && "number";
  return html("table", {},
    html("thead", {}, html("tr", {}, headings.map((text, i) => html("th", { class: kind(i), scope: "col" }, text.replace(">", ""))))),
    html("tbody", {}, rows.map((cells) => html("tr", {}, cells.map((cell, i) => html("td", { class: kind(i) }, cell))))));
}

const signs = { good: "●", warn: "▲", bad: "✕", idle: "○" };

// A level has a sign as well as a colour.
export const mark = (level, text) => span(`mark ${level}`, html("span", { "aria-hidden": "true" }, signs[level]), " ", text);

// show gives an element new children by changing the old ones as little as it can,
// so that focus, selection and scrolling outlast a refresh.
export function show(parent, ...children) {
  const focused = document.activeElement;
  patchChildren(parent, html("div", {}, children));
  // A row that has moved has lost it.
  if (focused !== document.activeElement) focused?.focus({ preventScroll: true });
}

function patchChildren(parent, model) {
  const keyed = new Map();
  for (const child of parent.children) {
    if (child.dataset.key) keyed.set(child.dataset.key, child);
  }
  let next = parent.firstChild;
  for (const wanted of [...model.childNodes]) {
    const key = wanted.dataset?.key;
    const old = key ? keyed.get(key) : !next?.dataset?.key && next;
    keyed.delete(key);
    const kept = old && old.nodeName === wanted.nodeName ? patch(old, wanted) : wanted;
    if (kept === next) next = next.nextSibling;
    else parent.insertBefore(kept, next);
  }
  while (next) {
    const surplus = next;
    next = next.nextSibling;
    surplus.remove();
  }
}

function patch(node, model) {
  if (node.isEqualNode(model)) return node;
  if (node.nodeType === Node.TEXT_NODE) {
    node.data = model.data;
    return node;
  }
  for (const name of node.getAttributeNames()) {
    if (!model.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  patchChildren(node, model);
  return node;
}
