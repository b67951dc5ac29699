// Builds the page from nodes. No markup is ever parsed, so users' text stays text.

/** @typedef {Node | string} Child */

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** An input, a select or a button. @param {string} id */
export function control(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Child[]} children
 */
export function element(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  Object.assign(node, properties);
  node.append(...children);
  return node;
}

/** Keeps right-to-left text from reordering what is around it. @param {string} text */
export function isolated(text) {
  return element("bdi", {}, text);
}

/** @param {string} state @param {HTMLElement} [node] */
export function pill(state, node = element("span", { className: "pill" })) {
  node.dataset.state = state;
  node.textContent = state.replace("_", " ");
  return node;
}

/** @param {string} colour */
export function swatch(colour) {
  const node = element("span", { className: "swatch" });
  node.style.color = colour;
  return node;
}

/** @param {string[]} headings @param {Child[][]} rows */
export function table(headings, rows) {
  /** @param {"th" | "td"} tag @param {Child[]} cells */
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  return element("table", {}, row("th", headings), ...rows.map((cells) => row("td", cells)));
}

/** Replaces the children only if they differ, so that focus and selections last.
 * @param {HTMLElement} parent @param {HTMLElement[]} children */
export function update(parent, children) {
  children.forEach((child, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.childNodes.length > children.length) parent.lastChild?.remove();
}

/** @param {string} id @param {() => void} handle */
export function onSubmit(id, handle) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    handle();
  });
}
