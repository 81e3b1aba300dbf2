"use strict";
// This file has the helpers that write numbers and make elements.

const $ = (id) => document.getElementById(id);
const number = new Intl.NumberFormat("en").format;
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const share = (part, whole) => (100 * part / (whole || 1)).toFixed(0) + "%";
const clamp = (n, low, high) => Math.max(low, Math.min(high, n));
const largest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), 1);

// fill sets a node's attributes and children. A string child becomes a text node,
// which is the only way in which text gets on the page.
function fill(node, { color, ...attributes }, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  if (color) node.style.setProperty("--color", `var(--${color})`);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const swatch = (color) => html("span", { class: "swatch", color });

// replace gives a node a list of children, which may be too long to pass as arguments.
function replace(node, children) {
  node.replaceChildren();
  for (const child of children) node.append(child);
}

// choiceRow returns a table row that acts as a radio button. A browser must not
// restore the button's state, which follows from the page's address.
function choiceRow(group, value, label, checked, choose, cells) {
  const radio = html("input", { type: "radio", name: group, value, autocomplete: "off" });
  radio.checked = checked;
  radio.onchange = choose;
  const row = html("tr", { class: "choice", color: value }, html("th", { scope: "row" }, html("label", {}, radio, label)), ...cells);
  row.onclick = (event) => event.target === radio || radio.click();
  return row;
}
