// The selected agent's context at each of its model calls, stacked by part. A jump leads to the step that caused it.

// With more calls than this, no jump could be made out.
const MAX_CHARTED_CALLS = 1000;
// Of the marks of one kind, there is at most one in each of so many slots.
const MARK_SLOTS = 60;
// The pointer means the largest jump within so many pixels.
const SNAP_PIXELS = 5;

const contextSize = (call) => call.usage.input;

// Returns the calls that the chart has, and the index of the first. Of very many, those are the ones around the selection.
function chartedCalls({ agent, step, selectedTurn }) {
  const all = agent?.contexts ?? [];
  const size = Math.ceil(all.length / Math.ceil(all.length / MAX_CHARTED_CALLS)) || 1;
  const selected = callOfStep(agent, step) ?? selectedTurn?.calls.find(({ context }) => context);
  const index = selected ? all.indexOf(selected) : Math.max(0, all.length - 1);
  const first = index - (index % size);
  return { first, calls: all.slice(first, first + size) };
}

// A tool call is in the chart where a model call first read its output.
function callOfStep(agent, step) {
  return step?.context ? step : step && agent.contexts.find(({ returned }) => returned?.includes(step.id));
}

function contextHeading(tree, { first, calls }) {
  const { agent } = tree;
  const all = agent.contexts;
  const end = first + calls.length;
  const isPart = calls.length < all.length;
  const range = isPart ? `calls ${exact(first + 1)}–${exact(end)} of ${exact(all.length)}` : counted(all.length, "model call");
  return [
    "Context",
    ofAgent(tree),
    element("small", {}, ` in tokens, over ${range}`),
    first > 0 && link(placeOf(agent, all[first - 1]), { "data-key": "earlier" }, "Earlier"),
    end < all.length && link(placeOf(agent, all[end]), { "data-key": "later" }, "Later"),
  ];
}

function drawContext(tree) {
  const { agent } = tree;
  const charted = chartedCalls(tree);
  const { calls } = charted;
  byId("context").hidden = calls.length === 0;
  if (calls.length === 0) return;
  fill(byId("context-name"), contextHeading(tree, charted));

  const lines = tokenLines(most(calls, contextSize));
  const plot = { x: (index) => (100 * index) / calls.length, y: (tokens) => (100 * tokens) / lines.top };
  fill(byId("context-plot"),
    element("div", { "data-key": "layers" }, contextLayers(calls, plot)),
    lines.ticks.map((tokens) => element("span", { class: "tick", style: `bottom: ${plot.y(tokens)}%` }, compact(tokens))),
    selectionBands(tree, calls, plot),
    element("div", { id: "context-pointer", "data-key": "pointer", hidden: true }),
    eventMarks(agent, calls, plot),
    outputMarks(agent, calls, plot));
  showContextKey(calls);
}

// Returns the top of the plot, with room for the marks, and a few round numbers below it.
function tokenLines(highest) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(highest, 10) / 3));
  const step = [1, 2, 5, 10].map((factor) => factor * magnitude).find((each) => highest / each < 4);
  return { top: 1.16 * highest, ticks: [1, 2, 3].map((n) => n * step).filter((tokens) => tokens <= highest) };
}

// Each layer covers the parts below it too, and the lower ones are drawn over it.
function contextLayers(calls, plot) {
  const layer = (part) => {
    const corners = calls.map(({ context }, index) => {
      const y = (100 - plot.y(sum(context.slice(0, part + 1), (tokens) => tokens))).toFixed(1);
      return `${plot.x(index).toFixed(2)}% ${y}%, ${plot.x(index + 1).toFixed(2)}% ${y}%`;
    });
    const { name } = PARTS[part];
    const style = `${partColour(name)}; clip-path: polygon(0 100%, ${corners}, 100% 100%)`;
    return element("div", { class: "layer", "data-key": name, style });
  };
  return [...calls[0].context.keys()].filter((part) => calls.some(({ context }) => context[part] > 0)).reverse().map(layer);
}

// Shows where the selected turn is, and in it the selected step.
function selectionBands({ agent, step, selectedTurn }, calls, plot) {
  const band = (className, isInBand) => {
    const first = calls.findIndex(isInBand);
    const style = `left: ${plot.x(first)}%; width: ${plot.x(calls.findLastIndex(isInBand) + 1 - first)}%`;
    return first >= 0 && element("div", { class: className, "data-key": className, style });
  };
  const selected = callOfStep(agent, step);
  return [band("turn-band", (call) => call.turn === selectedTurn), band("step-band", (call) => call === selected)];
}

function eventMarks(agent, calls, plot) {
  const marks = (kind, words, weight) => {
    const marked = [...calls.entries()].filter(([, call]) => weight(call));
    const slots = Map.groupBy(marked, ([index]) => Math.floor((MARK_SLOTS * index) / calls.length));
    return [...slots.values()].map((slot) => {
      const [index, call] = slot.reduce((a, b) => (weight(b[1]) > weight(a[1]) ? b : a));
      const label = joined(words(call), turnLabel(call));
      const style = `left: ${plot.x(kind === "miss" ? index + 0.5 : index)}%`;
      return link(placeOf(agent, call), { class: kind, "data-key": `${kind} ${call.id}`, title: label, "aria-label": label, style });
    });
  };
  return [
    ...marks("compaction", () => "Compaction", (call) => call.is_compacted),
    ...marks("miss", (call) => `Cache miss: ${missStory(call)}`, (call) => call.miss?.tokens),
  ];
}

// The dearest outputs have their ranks where they entered. The first is on top, and the list below is for the keyboard.
function outputMarks(agent, calls, plot) {
  return agent.dearestOutputs.map(({ step: id }, rank) => {
    const step = agent.stepsById.get(id);
    const call = callOfStep(agent, step);
    return calls.includes(call) && link(placeOf(agent, step), {
      class: "rank", "data-key": `output ${id}`, title: stepName(agent, step), tabindex: -1,
      style: `left: ${plot.x(calls.indexOf(call))}%; bottom: ${plot.y(contextSize(call))}%`,
    }, String(rank + 1));
  }).reverse();
}

function showContextKey(calls) {
  const misses = calls.filter(({ miss }) => miss).length;
  const compactions = calls.filter(({ is_compacted }) => is_compacted).length;
  fill(byId("context-reading"),
    misses > 0 && element("span", "miss", misses === 1 ? "1 large cache miss" : `${exact(misses)} large cache misses`),
    compactions > 0 && element("span", "compaction", counted(compactions, "compaction")),
    element("span", {}, "Click a jump to see its cause."));
}

// Returns the largest jump near the pointer: where it is, the call that has it, its size, and the step that caused it.
function jumpAt(tree, clientX) {
  const { first, calls } = chartedCalls(tree);
  const { contexts, stepsById } = tree.agent;
  const before = (index) => contexts[first + index - 1];
  const { left, width } = byId("context-plot").getBoundingClientRect();
  const indexAt = (x) => Math.min(Math.max(Math.floor(((x - left) / width) * calls.length), 0), calls.length - 1);
  const growth = (index) => contextSize(calls[index]) - (before(index) ? contextSize(before(index)) : 0);
  let index = indexAt(clientX);
  for (let near = indexAt(clientX - SNAP_PIXELS); near <= indexAt(clientX + SNAP_PIXELS); near++) {
    if (Math.abs(growth(near)) > Math.abs(growth(index))) index = near;
  }
  const call = calls[index];
  const beginsTurn = before(index)?.turn !== call.turn && !call.is_compacted;
  const cause = stepsById.get(call.returned?.[0]) || (beginsTurn && call.turn.step) || call;
  return { share: (index + 0.5) / calls.length, call, growth: growth(index), cause };
}

function showJump(agent, { share, call, growth, cause }) {
  const pointer = byId("context-pointer");
  pointer.hidden = false;
  pointer.style.left = `${100 * share}%`;
  const change = `${growth < 0 ? "−" : "+"}${compact(Math.abs(growth))}`;
  fill(byId("context-reading"),
    element("b", {}, `${compact(contextSize(call))} (${change})`),
    element("span", {}, turnLabel(call)),
    element("span", "name", call.is_compacted ? "compaction" : stepName(agent, cause)));
}

function listenToContext(app) {
  const plot = byId("context-plot");
  plot.addEventListener("pointermove", ({ clientX }) => showJump(app.tree.agent, jumpAt(app.tree, clientX)));
  plot.addEventListener("pointerleave", () => app.tree && drawContext(app.tree));
  plot.addEventListener("click", ({ target, clientX }) => {
    const { agent } = app.tree;
    if (!target.closest("a")) location.hash = addressOf(placeOf(agent, jumpAt(app.tree, clientX).cause));
  });
}
