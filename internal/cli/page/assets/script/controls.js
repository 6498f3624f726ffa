// What keys, the pointer and the buttons do in a session.

const ZOOM_FACTOR = 1.6;
const DRAG_PIXELS = 4;

const select = (agent, step) => go(placeOf(agent, step));

function fold(tree, agent, folded) {
  if (folded) tree.folded.add(agent.id);
  else tree.folded.delete(agent.id);
  select(agent);
}

function moveBy({ rows, agent }, count) {
  select(rows[Math.min(Math.max(agent.row.index + count, 0), rows.length - 1)]);
}

function stepBy({ agent, step }, count) {
  select(agent, agent.steps[Math.min(agent.steps.indexOf(step) + count, agent.steps.length - 1)]);
}

function rescale(tree, change) {
  if (!tree.scale) return;
  change(tree.scale);
  drawLanes(tree);
}

function zoom(tree, factor) {
  rescale(tree, (scale) => {
    const x = tree.step && isTimed(tree.step) ? scale.x(tree.step.from) : -1;
    scale.zoom(factor, x >= 0 && x <= scale.width ? x : scale.width / 2);
  });
}

const pageOfRows = () => Math.max(1, Math.floor(byId("scroller").clientHeight / MIN_LANE_HEIGHT) - 1);

const TIMELINE_KEYS = {
  ArrowDown: (tree) => moveBy(tree, 1),
  ArrowUp: (tree) => moveBy(tree, -1),
  PageDown: (tree) => moveBy(tree, pageOfRows()),
  PageUp: (tree) => moveBy(tree, -pageOfRows()),
  Home: (tree) => moveBy(tree, -Infinity),
  End: (tree) => moveBy(tree, Infinity),
  ArrowLeft: (tree, agent) => (agent.below > 0 && !tree.isFolded(agent) ? fold(tree, agent, true) : select(agent.parent ?? agent)),
  ArrowRight: (tree, agent) => (tree.isFolded(agent) ? fold(tree, agent, false) : moveBy(tree, tree.rows[agent.row.index + 1]?.parent === agent ? 1 : 0)),
  ShiftArrowLeft: (tree) => rescale(tree, (scale) => scale.pan(-scale.width / 4)),
  ShiftArrowRight: (tree) => rescale(tree, (scale) => scale.pan(scale.width / 4)),
  "+": (tree) => zoom(tree, ZOOM_FACTOR),
  "=": (tree) => zoom(tree, ZOOM_FACTOR),
  "-": (tree) => zoom(tree, 1 / ZOOM_FACTOR),
  0: (tree) => rescale(tree, (scale) => scale.fit()),
  z: (tree, agent) => isTimed(tree.step ?? agent) && rescale(tree, (scale) => scale.frame(tree.step ?? agent)),
  Enter: () => byId("reader").focus(),
};

const READER_KEYS = { ArrowDown: () => focusLine(1), ArrowUp: () => focusLine(-1) };
const STEP_KEYS = { n: (tree) => stepBy(tree, 1), p: (tree) => stepBy(tree, -1) };

// Keys work wherever the focus is, but for those that the focused control needs.
function listenToKeys(app) {
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const action = keyAction(app, event);
    if (!action) return;
    event.preventDefault();
    action(app.tree, app.tree?.agent);
  });
}

function keyAction({ tree }, { key, shiftKey, target }) {
  const toContent = () => (tree ? focusSessionView() : focusSession(1));
  if (target === byId("search")) return ["Enter", "ArrowDown", "Escape"].includes(key) && toContent;
  if (key === "/") return () => byId("search").select();
  if (!tree) return { ArrowDown: () => focusSession(1), ArrowUp: () => focusSession(-1), ArrowLeft: () => moveDay(-1), ArrowRight: () => moveDay(1) }[key];
  if (key === "Escape") return toContent;
  if (!tree.agent) return null;
  if (STEP_KEYS[key]) return STEP_KEYS[key];
  // These scroll an output, and press a control.
  if (target.matches("pre") || (key === "Enter" && target.matches("a, button, summary"))) return null;
  if (target.closest("#reader") || !byId("agents").open) return READER_KEYS[key];
  return (shiftKey && TIMELINE_KEYS[`Shift${key}`]) || TIMELINE_KEYS[key];
}

function listenToTimeline(app) {
  const scroller = byId("scroller");
  let press = null;
  // Rows may change while the button is down, so what was pressed is noted then.
  scroller.addEventListener("pointerdown", ({ target, clientX, button }) => {
    const agent = button === 0 && app.tree.session.agentsById.get(keyAt(target, ".row"));
    press = agent && { agent, step: agent.stepsById.get(keyAt(target, ".bar")), onFold: target.matches(".fold"), inLane: target.closest(".lane"), x: clientX };
  });
  addEventListener("pointermove", ({ clientX }) => {
    if (!press?.inLane || (!press.dragged && Math.abs(clientX - press.x) < DRAG_PIXELS)) return;
    rescale(app.tree, (scale) => scale.pan(press.x - clientX));
    Object.assign(press, { x: clientX, dragged: true });
  });
  addEventListener("pointercancel", () => (press = null));
  addEventListener("pointerup", () => {
    if (press?.onFold) fold(app.tree, press.agent, !app.tree.isFolded(press.agent));
    else if (press && !press.dragged) select(press.agent, press.step);
    press = null;
  });
  scroller.addEventListener("wheel", (event) => {
    const zooms = event.ctrlKey || event.metaKey;
    if (!zooms && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
    event.preventDefault();
    const x = Math.max(0, event.clientX - byId("axis").getBoundingClientRect().left);
    rescale(app.tree, (scale) => (zooms ? scale.zoom(Math.exp(-event.deltaY / 200), x) : scale.pan(event.deltaX)));
  }, { passive: false });

  const redraw = () => app.tree && drawLanes(app.tree);
  scroller.addEventListener("scroll", redraw);
  byId("agents").addEventListener("toggle", redraw);
  new ResizeObserver(redraw).observe(byId("axis"));
  addEventListener("resize", draw);
  for (const [id, key] of Object.entries({ "zoom-in": "+", "zoom-out": "-", "zoom-fit": "0", "zoom-selected": "z" })) {
    byId(id).addEventListener("click", () => app.tree.agent && TIMELINE_KEYS[key](app.tree, app.tree.agent));
  }
}
