// Building elements. A string child always becomes a text node, never markup.

/** `el("a.button.primary", {href, onclick}, "Open")`. The attributes are optional. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value === true) node.setAttribute(name, "");
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  return fill(node, children);
}

/** Replace a node's children. Falsy ones are left out, so `condition && child` works. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

export function svg(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

export const icon = (name) =>
  fill(svg("svg", { class: "icon", "aria-hidden": "true" }), svg("use", { href: `#icon-${name}` }));

export function iconButton(name, label, onclick) {
  const attributes = { type: "button", "aria-label": label, title: label, onclick };
  return el("button.icon-button", attributes, icon(name));
}

const drawnIn = new WeakMap();

/**
 * Show one node for each item, and keep the nodes of items that have not changed, so that a live
 * update costs nobody their focus, their half-typed answer or an opened section.
 */
export function redraw(container, items, draw, identify = JSON.stringify) {
  const earlier = drawnIn.get(container) ?? new Map();
  const nodes = new Map();
  items.forEach((item, index) => {
    const key = nodes.has(identify(item)) ? `${identify(item)}#${index}` : identify(item);
    nodes.set(key, earlier.get(key) ?? draw(item));
  });
  for (const [key, node] of earlier) if (!nodes.has(key)) node.remove();
  let next = container.firstChild;
  for (const node of nodes.values()) {
    if (node === next) next = next.nextSibling;
    else container.insertBefore(node, next);
  }
  drawnIn.set(container, nodes);
}

/** The content security policy forbids style attributes, but not this. */
export function styled(node, properties) {
  for (const [name, value] of Object.entries(properties)) node.style.setProperty(name, value);
  return node;
}
