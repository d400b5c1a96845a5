// Builds elements. Strings become text nodes, so nothing of the user's is ever read as markup.

/** @typedef {Node | string} Child */
/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {Element} T
 * @param {string} selector @param {new () => T} type @param {ParentNode} within
 */
export function find(selector, type, within = document) {
  const found = within.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`the page has no ${selector}`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {Child[]} children
 */
export function html(tag, attributes = {}, children = []) {
  // After Back, a browser would restore the controls, but not the state that they set.
  const forgetful =
    tag === "input" || tag === "select" ? { ...attributes, autocomplete: "off" } : attributes;
  return furnish(document.createElement(tag), forgetful, children);
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export function svg(tag, attributes, children = []) {
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @template {Element} T
 * @param {T} element @param {Attributes} attributes @param {Child[]} children
 */
function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children) element.append(child);
  return element;
}

/** @param {string} colour @param {string} text */
export function tinted(colour, text) {
  return html("span", { style: `color: ${colour}` }, [text]);
}

/** @param {(Child | Child[])[]} cells */
export function tableRow(cells, isBad = false) {
  const children = cells.map((cell) => html("td", {}, [cell].flat()));
  return html("tr", isBad ? { class: "bad" } : {}, children);
}

/** @param {string} selector @param {string[]} headings @param {Element[]} rows */
export function fillTable(selector, headings, rows) {
  const head = html(
    "tr",
    {},
    headings.map((heading) => html("th", {}, [heading])),
  );
  find(selector, HTMLTableElement).replaceChildren(html("tbody", {}, [head, ...rows]));
}
