// Building elements. Strings only ever become text nodes or attribute values, never markup.

/** @typedef {Node | string | null} Child */
/** @typedef {Record<string, () => void>} Keys What each `KeyboardEvent.key` does. */

/**
 * @template {Element} T
 * @param {T} node
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
function fillElement(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, `${value}`);
  node.append(...children.filter((child) => child !== null));
  return node;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number> | string} attributes Or only the class.
 * @param {Child[]} children
 */
export function el(tag, attributes = {}, ...children) {
  const named = typeof attributes === "string" ? { class: attributes } : attributes;
  return fillElement(document.createElement(tag), named, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number>} attributes
 */
export function svg(tag, attributes) {
  return fillElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, []);
}

/**
 * @param {string} text
 * @param {Record<string, string> | string} attributes
 * @param {() => void} action
 */
export function button(text, attributes, action) {
  const node = el("button", attributes, text);
  node.addEventListener("click", action);
  return node;
}

/**
 * @param {string} label
 * @param {string[]} options
 * @param {(chosen: number) => void} action
 */
export function picker(label, options, action) {
  const node = el("select", { "aria-label": label });
  for (const option of options) node.append(el("option", {}, option));
  node.addEventListener("change", () => action(node.selectedIndex));
  return node;
}

/**
 * @param {HTMLElement} node
 * @param {Keys | (() => Keys)} keys
 */
export function onKeys(node, keys) {
  node.addEventListener("keydown", (event) => {
    const actions = typeof keys === "function" ? keys() : keys;
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    const isTyping = event.target !== node && document.activeElement?.matches("[type=search]");
    if (modified || isTyping || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    event.stopPropagation();
    actions[event.key]();
  });
}

/**
 * Says what is selected. It grows with its text, and beyond a limit scrolls.
 * @param {string} label
 */
export function statusBox(label) {
  return el("div", { class: "status", role: "status", tabindex: 0, "aria-label": label });
}

/**
 * A titled part of the page.
 * @param {string} title
 * @param {Child[]} tools
 * @param {Child[]} children
 */
export function pane(title, tools, ...children) {
  const bar = el("div", "toolbar", el("h2", {}, title), ...tools);
  return el("section", { class: "pane", "aria-label": title }, bar, ...children);
}
