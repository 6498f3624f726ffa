// Makes elements, and brings those on the page up to date.

const byId = (id) => document.getElementById(id);

// Strings become text nodes, so nothing from the telemetry is ever parsed as HTML.
// The attributes may be just a class. Absent children and attributes are left out.
function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (value !== undefined) setAttribute(node, name, name === "data-key" ? value : printable(String(value)));
  }
  node.append(...children.flat().filter(Boolean).map((child) => (typeof child === "string" ? printable(child) : child)));
  return node;
}

// The content security policy allows styles only through the object model.
function setAttribute(node, name, value) {
  if (name === "style") node.style.cssText = value;
  else node.setAttribute(name, value);
}

// Spells out control characters, and those that reorder or hide text.
function printable(text) {
  return text.replace(JOINED_OR_HIDDEN, (c, joined) => joined ?? `\\u${c.codePointAt(0).toString(16).padStart(4, "0")}`);
}

// The group is what shows as one character although a part of it is invisible: a flag, a joined emoji, or a letter with its joiner.
const EMOJI = String.raw`\p{Extended_Pictographic}[\u{FE0F}\p{Emoji_Modifier}]?`;
const JOINED_LETTER = String.raw`[\p{sc=Arab}\p{sc=Deva}\p{sc=Beng}\p{sc=Knda}\p{sc=Mlym}\p{sc=Sinh}\p{sc=Telu}]\p{M}*[\u{200C}\u{200D}]`;
const JOINED_OR_HIDDEN = new RegExp(
  String.raw`(\u{1F3F4}[\u{E0061}-\u{E007A}]{5}\u{E007F}|${EMOJI}(?:\u{200D}${EMOJI})+|${JOINED_LETTER})|[\p{Cc}\p{Cf}]`, "gu");

const keyAt = (target, selector) => target.closest(selector)?.dataset.key;
const classes = (...names) => names.filter(Boolean).join(" ");

// Gives the parent these children, and keeps the nodes that it has where it can,
// so that focus, selected text and scrolling survive. Nodes pair up by data-key, or else in order.
function fill(parent, ...children) {
  adopt(parent, element("div", {}, ...children));
}

function adopt(parent, model) {
  const keyOf = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;
  const spare = Map.groupBy(parent.childNodes, keyOf);
  const wanted = [...model.childNodes].map((node) => {
    const kept = spare.get(keyOf(node))?.shift();
    if (kept) updateNode(kept, node);
    return kept ?? node;
  });
  for (const unused of spare.values()) unused.forEach((node) => node.remove());
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function updateNode(node, model) {
  if (node.isEqualNode(model)) return;
  if (node.nodeType === Node.TEXT_NODE) {
    node.data = model.data;
    return;
  }
  for (const name of node.getAttributeNames()) if (!model.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of model.attributes) if (node.getAttribute(name) !== value) setAttribute(node, name, value);
  adopt(node, model);
}

// Shows the pairs that have a value, as names and values of a <dl>.
function figures(pairs) {
  return pairs.filter(([, value]) => value)
    .map(([name, value, tone]) => element("div", { class: tone, "data-key": name }, element("dt", {}, name), element("dd", {}, value)));
}

// An ID that a click copies.
function copyable(id) {
  return id && element("button", { type: "button", class: "copy", title: "Copy" }, id);
}

function listenToCopyButtons() {
  const TOAST_MS = 1500;
  let timer;
  document.addEventListener("click", async ({ target }) => {
    if (!target.matches(".copy")) return;
    getSelection().selectAllChildren(target);
    const copied = await navigator.clipboard?.writeText(target.textContent).then(() => true, () => false);
    fill(byId("toast"), copied ? "Copied" : "Selected. Press Ctrl+C to copy.");
    clearTimeout(timer);
    timer = setTimeout(() => fill(byId("toast")), TOAST_MS);
  });
}
