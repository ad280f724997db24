// Making and renewing elements. Text reaches the page only as text nodes.
export const find = (selector) => document.querySelector(selector);
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const amount = (value) =>
  value.toLocaleString("en", { ...(value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 }) });

// The time of day, or the day if that is not today.
export function clock(time) {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday
    ? date.toLocaleTimeString([], { hourCycle: "h23" })
    : date.toLocaleDateString([], { month: "short", day: "numeric" });
}

export function duration(ms) {
  const seconds = Math.round(ms / 1000);
  if (ms < 1000) return `${ms} ms`;
  if (seconds < 10) return `${+(ms / 1000).toFixed(1)} s`;
  if (seconds < 60) return `${seconds} s`;
  const [large, size, small, unit] = seconds < 3600 ? ["min", 60, "s", 1] : ["h", 3600, "min", 60];
  const rest = Math.floor((seconds % size) / unit);
  return `${Math.floor(seconds / size)} ${large}${rest ? ` ${rest} ${small}` : ""}`;
}

export const ago = (ms) => (ms < 2000 ? "just now" : `${duration(Math.round(ms / 1000) * 1000)} ago`);

// `kind` is a tag and its classes, as "p.quiet".
export function element(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.flat().filter(Boolean));
  return node;
}

export function having(attributes, node) {
  for (const [name, value] of Object.entries(attributes)) setAttribute(node, name, value);
  return node;
}

// The page's policy forbids a style as an attribute.
function setAttribute(node, name, value) {
  if (name === "style") node.style.cssText = value;
  else node.setAttribute(name, value);
}

const keyOf = (node) => node.dataset?.key ?? node.nodeName;

function renew(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType === Node.TEXT_NODE) return void (old.data = fresh.data);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) setAttribute(old, name, value);
  update(old, [...fresh.childNodes]);
}

// What is there already stays in place, so that it keeps its selection and its focus.
export function update(parent, children) {
  const spare = [...parent.childNodes];
  const nodes = children.filter(Boolean).map((fresh) => {
    const place = spare.findIndex((old) => keyOf(old) === keyOf(fresh));
    if (place < 0) return fresh;
    renew(spare[place], fresh);
    return spare.splice(place, 1)[0];
  });
  for (const old of spare) old.remove();
  nodes.forEach((node, i) => parent.childNodes[i] === node || parent.insertBefore(node, parent.childNodes[i] ?? null));
}

export const say = (selector, text) => update(find(selector), [document.createTextNode(text)]);
