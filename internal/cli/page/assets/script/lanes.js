// Draws the rows that are in view, and only those, so any number of agents is quick.

const MAX_INDENT = 8;
const MIN_BAR = 3;
const SPARE_PIXELS = 160;
const LABEL_PIXELS = 44;
const NAME_ENDING = 12;

function drawLanes(tree) {
  const scroller = byId("scroller");
  byId("canvas").style.height = `${tree.height}px`;
  if (tree.scale) tree.scale.width = byId("axis").clientWidth || 1;

  const top = Math.max(0, scroller.scrollTop - SPARE_PIXELS);
  const bottom = Math.min(tree.height, scroller.scrollTop + scroller.clientHeight + SPARE_PIXELS);
  const drawn = tree.rowsBetween(top, bottom);
  // A screen reader needs the active row to exist.
  if (tree.agent?.row && !drawn.includes(tree.agent)) drawn.push(tree.agent);
  fill(byId("rows"), drawn.map((agent) => drawRow(agent, tree)));
  scroller.setAttribute("aria-activedescendant", tree.agent ? `agent-${tree.agent.index}` : "");
  drawAxis(tree.scale);
  drawDelegations(tree, top, bottom);
}

function drawRow(agent, tree) {
  const { row } = agent;
  const { most: highest } = tree.session;
  const folded = tree.isFolded(agent);
  // A folded row stands for all below it.
  const shown = folded ? agent.total : agent;
  const below = folded && problem(agent.toneBelow, agent.problemsBelow > 0 && `${counted(agent.problemsBelow, "problem")} below`);
  const problems = [below, ...agent.problems].filter(Boolean);
  const tone = worstTone(problems.map((each) => each.tone));
  const trouble = joined(...problems.map(({ text }) => text));
  // A model is worth a mention where it is not that of the parent.
  const model = modelLabel(agent) !== modelLabel(agent.parent ?? {}) && modelLabel(agent);
  const about = joined(
    agent.doing,
    agent.retried > 0 && `${counted(agent.retried, "call")} retried`,
    agent.level > MAX_INDENT && `level ${agent.level}`,
    folded && `with ${exact(agent.below)} more`,
    agent.is_side ? "Codex's own" : agent.role,
    model);
  const time = isTimed(agent) ? duration(shown.active_ms) : UNKNOWN;
  const cost = shown.usage && tokensOf(shown.usage) === 0 ? dollars(0) : money(shown.cost);

  return element("div", {
    id: `agent-${agent.index}`, class: "row", "data-key": agent.id, role: "treeitem",
    style: `top: ${row.top}px; height: ${row.bottom - row.top}px; --indent: ${Math.min(agent.level, MAX_INDENT)}`,
    "aria-label": joined(agent.label, agent.state, trouble, about, time, cost), "aria-level": agent.level + 1,
    "aria-selected": agent === tree.agent, "aria-expanded": agent.below > 0 ? !folded : undefined,
  },
  element("span", { class: "who", title: joined(agent.label, trouble, about) },
    element("span", "fold", agent.below > 0 && (folded ? "▸" : "▾")),
    stateMark(agent.state, tone),
    element("span", "names", element("span", "name", ends(agent.shortLabel)),
      element("span", "about", trouble && element("span", `note ${tone}`, trouble), trouble && about && " · ", about))),
  element("span", "time", time, meter(shown.active_ms / highest.time, folded ? 1 : agent.working_ms / agent.active_ms)),
  element("span", "cost", cost, meter(shown.cost.usd / highest.cost, 1)),
  drawLane(agent, tree));
}

// A name that does not fit loses its middle, as those of siblings often differ only at the end.
function ends(name) {
  const letters = [...name];
  return [letters.slice(0, -NAME_ENDING), letters.slice(-NAME_ENDING)].map((part) => element("span", {}, part.join("")));
}

// A bar of the given share of its cell, of which a part is solid and the rest pale.
function meter(share, solid) {
  return element("span", { class: "meter", style: `width: ${Math.min(100, 100 * share || 0)}%; --solid: ${100 * solid || 0}%` });
}

function drawLane(agent, { scale, step: current }) {
  const taken = new Set();
  const x = (time) => Math.min(Math.max(scale.x(time), -3 * MIN_BAR), scale.width + MIN_BAR);
  const bars = agent.lane.bars.map((step) => {
    const left = x(step.from);
    const width = Math.max(x(step.to) - left, MIN_BAR);
    const className = classes("bar", step.kind, step.tone, step.is_script && "script", step.started && "spawn", step.sender_id && "followup",
      step.outcome === "running" && "running", step === current && "current");
    // Thousands of calls may share a pixel.
    const spot = `${className} ${step.top} ${Math.round(left / MIN_BAR)} ${Math.round(width)}`;
    if (left + width < 0 || left > scale.width || taken.has(spot)) return null;
    taken.add(spot);
    const [queued, waited] = [step.queued_ms ?? 0, waitOf(step)].map((ms) => Math.min(x(step.from + ms) - left, width - MIN_BAR));
    const part = (name, pixels) => pixels > 0 && element("span", { class: name, style: `width: ${pixels}px` });
    return element("span", {
      class: className, "data-key": step.id, title: barTitle(agent, step),
      style: `left: ${left}px; width: ${width}px; top: ${step.top}px; height: ${step.height}px`,
    }, part("queued", queued), part("approval", waited - queued), element("span", "run"));
  });
  return element("span", { class: "lane", "aria-hidden": true }, bars);
}

function barTitle(agent, step) {
  return joined(stepName(agent, step), stepRemarks(step), runningTime(step), waitOf(step) > 0 && `waited ${waitLabel(step)}`);
}

function drawAxis(scale) {
  const ticks = scale?.ticks() ?? [];
  fill(byId("axis"), ticks.map(({ x, offset }) => element("span", { style: `left: ${x}px` }, x + LABEL_PIXELS < scale.width && offsetLabel(offset))));
  fill(byId("grid"), ticks.map(({ x }) => element("span", { style: `left: ${x}px` })),
    (scale?.pauses() ?? []).map(({ x, width }) => element("span", { class: "idle", style: `left: ${x}px; width: ${width}px` })));
}
