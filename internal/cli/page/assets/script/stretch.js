// Draws a stretch of a long list, which the reader can extend at either end. So any number of turns or calls is quick.

const STRETCH = 200;

// A list has a key, its items, a noun for one, and the index of the current one, or -1. The stretch always has that one.
function stretchOf(tree, { key, items, current, noun }, drawItem) {
  let stretch = tree.stretches.get(key) ?? { from: 0, to: STRETCH };
  if (current >= 0 && (current < stretch.from || current >= stretch.to)) {
    const from = Math.max(0, current - STRETCH / 2);
    stretch = { from, to: from + STRETCH };
  }
  // A list that grows at a session's work keeps its end in sight.
  if (stretch.reachedEnd) stretch.to = Math.max(stretch.to, Math.min(items.length, stretch.to + STRETCH));
  stretch.reachedEnd = stretch.to >= items.length;
  tree.stretches.set(key, stretch);

  const button = (end, count, where) => count > 0 && element("button", { type: "button", class: "stretch", "data-key": `${end} ${key}` },
    `Show more of the ${counted(count, noun)} ${where}`);
  return [
    button("from", stretch.from, "above"),
    ...items.slice(stretch.from, stretch.to).map(drawItem),
    button("to", items.length - stretch.to, "below"),
  ];
}

// The focus goes to the nearest of the new lines, as the button moves away or is gone.
function extendStretch(tree, button) {
  const [, end, key] = /^(from|to) (.*)$/s.exec(button.dataset.key);
  const stretch = tree.stretches.get(key);
  const isBelow = end === "to";
  const edge = isBelow ? button.previousElementSibling : button.nextElementSibling;
  stretch[end] = Math.max(0, stretch[end] + (isBelow ? STRETCH : -STRETCH));
  draw();
  const nearest = isBelow ? edge.nextElementSibling : edge.previousElementSibling;
  nearest?.querySelector(".line")?.focus();
}
