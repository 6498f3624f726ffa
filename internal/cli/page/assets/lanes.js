// Draws the rows that are in view, and only those, so any number of agents is quick.

const ROW = 36;
const TOOL_TRACK_BOTTOM = 29;
const MAX_INDENT = 8;
const MIN_BAR = 3;
const SPARE_ROWS = 4;
const MAX_PASSING_LINES = 24;
const LABEL_PIXELS = 44;
// A line ends in a dot, which tells it from those that pass through the lane.
const DOT = "m-2 0a2 2 0 1 0 4 0a2 2 0 1 0-4 0";

const stepOfBar = new WeakMap();

function drawLanes(state) {
  const { rows, session } = state;
  const scroller = byId("scroller");
  byId("canvas").style.height = `${rows.length * ROW}px`;
  byId("canvas").style.setProperty("--row", `${ROW}px`);
  if (session.scale) session.scale.width = byId("axis").clientWidth || 1;

  const first = Math.max(0, Math.floor(scroller.scrollTop / ROW) - SPARE_ROWS);
  const end = Math.min(rows.length, Math.ceil((scroller.scrollTop + scroller.clientHeight) / ROW) + SPARE_ROWS);
  const drawn = rows.slice(first, end);
  // A screen reader needs the active row to exist.
  if (state.agent && !drawn.includes(state.agent)) drawn.push(state.agent);
  byId("rows").replaceChildren(...drawn.map((agent) => drawRow(agent, state)));
  scroller.setAttribute("aria-activedescendant", state.agent ? `agent-${state.agent.index}` : "");
  drawAxis(session.scale);
  drawEdges(state, first, end);
}

function drawRow(agent, state) {
  const { tone, mark, note } = agent.state;
  const { session } = state;
  const below = agent.with_descendants.agents - 1;
  const tokens = tokensOf(agent.folded ? agent.with_descendants : agent);
  const share = element("span", "share");
  share.style.width = `${Math.min(100, (100 * tokens) / session.mostTokens)}%`;
  const about = joined(agent.level > MAX_INDENT && `level ${agent.level}`, agent.folded && `with ${exact(below)} more`,
    note, agent.role, agent.gap === "internal" && "internal");

  const row = element("div", `row ${tone}`,
    element("span", "who",
      element("span", "fold", below > 0 && (agent.folded ? "▸" : "▾")),
      element("span", "mark", mark),
      element("span", "names", element("span", "name", agent.shortLabel), about && element("span", "note", about))),
    element("span", "time", duration((agent.folded ? agent.with_descendants : agent).duration_ms)),
    element("span", "tokens", ...(session.mostTokens ? [compact(tokens), share] : [])),
    drawLane(agent, state));
  row.id = `agent-${agent.index}`;
  row.dataset.index = agent.index;
  row.firstChild.title = printable(joined(agent.label, about));
  row.style.top = `${agent.row * ROW}px`;
  row.style.setProperty("--indent", Math.min(agent.level, MAX_INDENT));
  row.role = "treeitem";
  row.ariaLabel = printable(joined(agent.label, agent.outcome, about, tokens && counted(tokens, "token")));
  row.ariaLevel = agent.level + 1;
  row.ariaSelected = agent === state.agent;
  if (below > 0) row.ariaExpanded = !agent.folded;
  return row;
}

function drawLane(agent, { session: { scale }, step: current }) {
  const lane = element("span", "lane");
  lane.ariaHidden = true;
  const taken = new Set();
  for (const step of agent.bars) {
    const left = Math.max(scale.x(step.from), -2 * MIN_BAR);
    const width = Math.max(Math.min(scale.x(step.to), scale.width + MIN_BAR) - left, MIN_BAR);
    const className = `bar ${step.kind} ${stepTone(step)} ${step === current ? "current" : ""}`;
    // Thousands of calls may share a pixel.
    const place = `${className} ${Math.round(left / MIN_BAR)} ${Math.round(width)}`;
    if (left + width < 0 || left > scale.width || taken.has(place)) continue;
    taken.add(place);
    const bar = element("span", className);
    bar.style.left = `${left}px`;
    bar.style.width = `${width}px`;
    bar.title = printable(joined(stepLabel(step), lengthOf(step), step.cause_text));
    stepOfBar.set(bar, step);
    lane.append(bar);
  }
  return lane;
}

function drawAxis(scale) {
  const placed = (className, { x, width }, text) => {
    const node = element("span", className, text);
    node.style.left = `${x}px`;
    if (width) node.style.width = `${width}px`;
    return node;
  };
  const ticks = scale?.ticks() ?? [];
  byId("axis").replaceChildren(...ticks.map((tick) => placed("", tick, tick.x + LABEL_PIXELS < scale.width && offsetLabel(tick.time))));
  byId("grid").replaceChildren(...ticks.map((tick) => placed("", tick)), ...(scale?.pauses() ?? []).map((pause) => placed("idle", pause)));
}

// A line runs from a spawn call down to its child's lane. An agent with a parent and no proven call gets none.
function drawEdges({ rows, session: { scale }, agent: selected, step }, first, end) {
  const height = (end - first) * ROW;
  const y = (row, offset) => Math.min(Math.max((row - first) * ROW + offset, -ROW), height + ROW);
  const x = (time) => Math.round(Math.min(Math.max(scale.x(time), -ROW), scale.width + ROW)) + 0.5;
  const arriving = [];
  const passing = new Set();
  const emphasised = [];
  for (const child of rows.slice(first)) {
    if (!child.spawn || !isTimed(child.spawn) || !isTimed(child) || child.parent.row >= end) continue;
    const from = x(Math.min(Math.max(child.from, child.spawn.from), child.spawn.to));
    const turn = child.row < end ? `H${x(child.from)}${DOT}` : "";
    const line = `M${from} ${y(child.parent.row, TOOL_TRACK_BOTTOM)}V${y(child.row, ROW / 2)}${turn}`;
    if (child === selected || child.spawn === step) emphasised.push(line);
    if (child.row < end) arriving.push(line);
    else passing.add(line);
  }
  // Too many lines to rows that are out of view would cover the lanes.
  const all = passing.size > MAX_PASSING_LINES ? arriving : [...arriving, ...passing];
  byId("edges").style.top = `${first * ROW}px`;
  byId("edges").style.height = `${height}px`;
  byId("edges-all").setAttribute("d", all.join(""));
  byId("edges-selected").setAttribute("d", emphasised.join(""));
}
