// The page's state, and what changes it.

const ZOOM_FACTOR = 1.6;
const DRAG_PIXELS = 4;

const sessions = JSON.parse(byId("data").textContent);
const state = { session: null, rows: [], agent: null, step: null };

// Adds the references and sums that the views need, when a session is first shown.
function prepare(session) {
  if (session.mostTokens !== undefined) return;
  const agentsById = new Map(session.agents.map((agent) => [agent.agent_id, agent]));
  const ancestors = [];
  session.mostTokens = 0;
  session.agents.forEach((agent, index) => {
    ancestors[agent.level] = agent;
    agent.index = index;
    agent.parent = ancestors[agent.level - 1];
    const path = `${agent.parent?.label}/`;
    agent.shortLabel = agent.label.startsWith(path) ? agent.label.slice(path.length) : agent.label;
    agent.state = agentState(agent);
    // Parallel and nested calls share a track, so the shorter is drawn over the longer.
    agent.bars = agent.steps.filter(isTimed).sort((a, b) => (b.kind === "turn") - (a.kind === "turn") || b.to - b.from - (a.to - a.from));
    session.mostTokens = Math.max(session.mostTokens, tokensOf(agent));
    for (const step of agent.steps) {
      step.child = agentsById.get(step.child_id);
      if (step.child?.parent_agent_id === agent.agent_id) step.child.spawn = step;
    }
  });
  const moments = session.agents.filter(isTimed).map(({ from }) => ({ from, to: from }));
  const intervals = moments.concat(session.agents.flatMap((agent) => agent.bars));
  if (intervals.length > 0) session.scale = new Scale(intervals);
}

function sessionLabel(session) {
  const failed = session.agents.filter((agent) => agent.outcome === "failed").length;
  const start = session.start && new Date(session.start).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const name = session.id ? `…${session.id.slice(-8)}` : "unknown session";
  return joined(start, name, counted(session.agents.length, "agent"), failed && `${failed} failed`);
}

function drawSummary({ agents, mostTokens, scale }) {
  const sum = (value) => agents.reduce((total, agent) => total + value(agent), 0);
  const problem = (name, count, tone) => count > 0 && [name, exact(count), tone];
  const usage = (name, key) => mostTokens > 0 && [name, compact(sum((agent) => agent[key]))];
  const figures = [
    ["Agents", exact(agents.length)],
    problem("Failed", sum((agent) => agent.outcome === "failed"), "bad"),
    problem("Refused", sum((agent) => agent.spawns.filter((spawn) => spawn.status === "failed").length), "bad"),
    problem("Unlinked", sum((agent) => agent.lacks_edge === true), "warn"),
    scale && ["Time", duration(scale.periods.at(-1).to - scale.periods[0].from)],
    usage("Input tokens", "input_tokens"),
    usage("Output tokens", "output_tokens"),
  ];
  byId("summary").replaceChildren(...figures.filter(Boolean)
    .map(([name, value, tone]) => element("div", tone, element("dt", "", name), element("dd", "", value))));
}

function showSession(session) {
  prepare(session);
  Object.assign(state, { session, agent: null, step: null });
  byId("session").title = printable(session.id);
  drawSummary(session);
  filter();
}

function mentions(agent, query) {
  const texts = [agent.label, agent.agent_id, agent.role, agent.spawn_tool_use_id, agent.outcome, agent.cause_text];
  return texts.concat(agent.steps.flatMap((step) => [step.name, step.call_id])).some((text) => text?.toLowerCase().includes(query));
}

// Shows the agents that match, with their ancestors.
function filter() {
  const query = byId("search").value.trim().toLowerCase();
  const problemsOnly = byId("problems").checked;
  const { agents } = state.session;
  for (const agent of agents) {
    agent.matches = (!problemsOnly || agent.state.note !== "") && (!query || mentions(agent, query));
    agent.wanted = agent.matches;
  }
  for (const agent of agents.toReversed()) {
    if (!agent.wanted || !agent.parent) continue;
    agent.parent.wanted = true;
    if (query || problemsOnly) agent.parent.folded = false;
  }
  layOut();
  select(state.agent?.matches && state.agent.row >= 0 ? state.agent : state.rows.find((agent) => agent.matches));
}

function layOut() {
  const { agents, scale } = state.session;
  state.rows = [];
  for (const agent of agents) {
    const shown = agent.wanted && (!agent.parent || (agent.parent.row >= 0 && !agent.parent.folded));
    agent.row = shown ? state.rows.push(agent) - 1 : -1;
  }
  let notice = "";
  if (state.rows.length === 0) notice = "No agent matches.";
  else if (!scale) notice = "There is no timeline, because the input has no times. Hook payloads carry none; Codex's logs and spans do.";
  else if (scale.periods.length > 1) notice = "Hatched bands are pauses in which no agent worked. They are not to scale.";
  byId("notice").textContent = notice;
  byId("zoom").hidden = byId("legend").hidden = !scale;
}

function select(agent, step = null) {
  if (agent?.row < 0) {
    for (let above = agent; above; above = above.parent) {
      above.wanted = true;
      if (above !== agent) above.folded = false;
    }
    layOut();
  }
  Object.assign(state, { agent, step });
  if (step && isTimed(step)) state.session.scale.reveal(step);
  drawLanes(state);
  document.querySelector(".row[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
  drawLanes(state);
  drawDetails(state, select);
}

function fold(agent, folded) {
  agent.folded = folded && agent.with_descendants.agents > 1;
  layOut();
  select(agent);
}

function moveBy(rows) {
  select(state.rows[Math.min(Math.max(state.agent.row + rows, 0), state.rows.length - 1)]);
}

function stepBy(count) {
  const { steps } = state.agent;
  select(state.agent, steps[Math.min(steps.indexOf(state.step) + count, steps.length - 1)]);
}

function rescale(change) {
  if (!state.session?.scale) return;
  change(state.session.scale);
  drawLanes(state);
}

function zoom(factor) {
  rescale((scale) => {
    const x = state.step && isTimed(state.step) ? scale.x(state.step.from) : -1;
    scale.zoom(factor, x >= 0 && x <= scale.width ? x : scale.width / 2);
  });
}

const pageOfRows = () => Math.max(1, Math.floor(byId("scroller").clientHeight / ROW) - 1);

const KEYS = {
  ArrowDown: () => moveBy(1),
  ArrowUp: () => moveBy(-1),
  PageDown: () => moveBy(pageOfRows()),
  PageUp: () => moveBy(-pageOfRows()),
  Home: () => moveBy(-Infinity),
  End: () => moveBy(Infinity),
  ArrowLeft: (agent) => (agent.with_descendants.agents > 1 && !agent.folded ? fold(agent, true) : select(agent.parent ?? agent)),
  ArrowRight: (agent) => (agent.folded ? fold(agent, false) : moveBy(state.rows[agent.row + 1]?.parent === agent ? 1 : 0)),
  ShiftArrowLeft: () => rescale((scale) => scale.pan(-scale.width / 4)),
  ShiftArrowRight: () => rescale((scale) => scale.pan(scale.width / 4)),
  n: () => stepBy(1),
  p: () => stepBy(-1),
  "+": () => zoom(ZOOM_FACTOR),
  "=": () => zoom(ZOOM_FACTOR),
  "-": () => zoom(1 / ZOOM_FACTOR),
  0: () => rescale((scale) => scale.fit()),
  z: (agent) => isTimed(state.step ?? agent) && rescale((scale) => scale.frame(state.step ?? agent)),
  Enter: () => byId("details").focus(),
  "/": () => byId("search").focus(),
};

function listenToKeys() {
  byId("scroller").addEventListener("keydown", (event) => {
    const action = (event.shiftKey && KEYS[`Shift${event.key}`]) || KEYS[event.key];
    if (!action || !state.agent || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action(state.agent);
  });
  document.addEventListener("keydown", (event) => {
    const leavesSearch = event.target === byId("search") && ["Enter", "ArrowDown"].includes(event.key);
    if (event.key !== "Escape" && !leavesSearch) return;
    event.preventDefault();
    byId("scroller").focus();
  });
}

function listenToPointer() {
  const scroller = byId("scroller");
  let press = null;
  // Rows are replaced while the button is down, so what was pressed is noted then.
  scroller.addEventListener("pointerdown", ({ target, clientX, button: pressed }) => {
    const row = target.closest(".row");
    press = row && pressed === 0 ? { target, agent: state.session.agents[row.dataset.index], x: clientX, inLane: target.closest(".lane") } : null;
  });
  window.addEventListener("pointermove", ({ clientX }) => {
    if (!press?.inLane || (!press.dragged && Math.abs(clientX - press.x) < DRAG_PIXELS)) return;
    rescale((scale) => scale.pan(press.x - clientX));
    Object.assign(press, { x: clientX, dragged: true });
  });
  window.addEventListener("pointercancel", () => (press = null));
  window.addEventListener("pointerup", () => {
    if (press?.target.matches(".fold")) fold(press.agent, !press.agent.folded);
    else if (press && !press.dragged) select(press.agent, stepOfBar.get(press.target));
    press = null;
  });
  scroller.addEventListener("wheel", (event) => {
    const zooms = event.ctrlKey || event.metaKey;
    if (!zooms && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
    event.preventDefault();
    const x = Math.max(0, event.clientX - byId("axis").getBoundingClientRect().left);
    rescale((scale) => (zooms ? scale.zoom(Math.exp(-event.deltaY / 200), x) : scale.pan(event.deltaX)));
  }, { passive: false });
}

function listenToControls() {
  const redraw = () => drawLanes(state);
  byId("scroller").addEventListener("scroll", redraw);
  new ResizeObserver(redraw).observe(byId("scroller"));
  byId("session").addEventListener("change", ({ target }) => showSession(sessions[target.value]));
  byId("search").addEventListener("input", filter);
  byId("problems").addEventListener("change", filter);
  byId("zoom-in").addEventListener("click", () => zoom(ZOOM_FACTOR));
  byId("zoom-out").addEventListener("click", () => zoom(1 / ZOOM_FACTOR));
  byId("zoom-fit").addEventListener("click", KEYS[0]);
}

function listSessions() {
  const titles = element("optgroup");
  titles.label = "Title threads";
  sessions.forEach((session, index) => (session.title ? titles : byId("session")).append(new Option(printable(sessionLabel(session)), index)));
  if (titles.children.length > 0) byId("session").append(titles);
}

byId("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
});

if (sessions.length === 0) {
  byId("notice").textContent = "There is no session to show.";
} else {
  listSessions();
  listenToKeys();
  listenToPointer();
  listenToControls();
  showSession(sessions[byId("session").value]);
  byId("scroller").focus();
}
