// The selected agent's turns, each on a line that opens into its conversation.

// A column's name is in the address when the turns are sorted by it, the highest first.
const TURN_COLUMNS = {
  latest: { title: "Started", value: (step) => step.number },
  time: { title: "Time", value: (step) => step.to - step.from || 0 },
  own: { title: "Own", value: (step) => step.cost?.usd ?? 0, help: "Without its subagents" },
  cost: { title: "Cost", value: (step) => costWithSubagents(step)?.usd ?? 0, help: "With the subagents that it set to work" },
};

const costWithSubagents = (step) => step.with_subagents ?? step.cost;

function drawTurns(tree) {
  const { agent } = tree;
  const turns = sortedTurns(agent?.turns ?? []);
  byId("reader").classList.toggle("delegates", turns.some(({ step }) => step?.with_subagents));
  byId("turn-columns").hidden = turns.length === 0;
  const heading = (name, title, help) =>
    link({ turns: name, step: "" }, { class: name || "prompt", title: help, "aria-current": name === place.turns }, title);
  const sortable = Object.entries(TURN_COLUMNS).map(([name, { title, help }]) => heading(name, title, help));
  fill(byId("turn-columns"), heading("", "Turn"), sortable);

  const dearest = most(turns, ({ step }) => (step ? TURN_COLUMNS.cost.value(step) : 0));
  const list = { key: `turns ${place.turns} ${agent?.id}`, items: turns, current: turns.indexOf(tree.selectedTurn), noun: "turn" };
  fill(byId("turns"), stretchOf(tree, list, (turn) => turnSection(tree, turn, dearest)));
}

function sortedTurns(turns) {
  if (!Object.hasOwn(TURN_COLUMNS, place.turns)) return turns;
  const value = ({ step }) => (step ? TURN_COLUMNS[place.turns].value(step) : -1);
  return turns.toSorted((a, b) => value(b) - value(a));
}

function turnSection(tree, turn, dearest) {
  const { agent } = tree;
  const { step } = turn;
  const isOpen = Boolean(tree.unfolded.get(turn.key));
  const hasMatch = isFiltering() && [step, ...turn.calls].some((each) => each && stepMatches(agent, each));
  const line = element("button", {
    type: "button", class: classes("line turn-line", step?.tone, hasMatch && "match"), "data-key": turn.key,
    "aria-expanded": isOpen, "aria-current": Boolean(step) && step === tree.step,
  }, step ? turnCells(tree, step, dearest) : element("span", "prompt", element("span", "number"), "In no known turn"));
  return element("section", { "data-key": turn.key }, line, isOpen && conversation(tree, turn));
}

function turnCells({ agent, session }, step, dearest) {
  const name = stepName(agent, step);
  const cost = costWithSubagents(step);
  const tone = step.outcome === "running" ? "running" : step.tone;
  return [
    element("span", "prompt",
      element("span", "number", String(step.number)),
      element("span", { class: "name", title: name }, name),
      stepRemarks(step) && element("span", `note ${tone}`, stepRemarks(step))),
    element("span", "latest", isTimed(step) && startLabel(step.from, session.summary)),
    element("span", "time", runningTime(step)),
    element("span", "own", step.with_subagents && step.cost && money(step.cost)),
    element("span", "cost", cost ? money(cost) : UNKNOWN, meter(cost?.usd / dearest, step.cost?.usd / cost?.usd)),
  ];
}

// Times are in the zone of the days, which need not be the browser's.
const inZone = (time, zone) => new Date(time + zone.offset_ms).toISOString();
const clockTime = (time, zone) => inZone(time, zone).slice(11, 19);

// A start has its day where the session has several.
function startLabel(time, { from, to, zone }) {
  const dayOf = (moment) => inZone(moment, zone).slice(0, 10);
  const minute = clockTime(time, zone).slice(0, 5);
  return from === undefined || dayOf(from) === dayOf(to) ? minute : `${shortDay(dayOf(time))}, ${minute}`;
}

function toggleTurn(tree, key) {
  const turn = tree.agent.turns.find((each) => each.key === key);
  const opens = !tree.unfolded.get(key);
  tree.unfolded.set(key, opens);
  // A turn's subagents are slivers in the timeline of a long session.
  if (opens && turn.step?.with_subagents && isTimed(turn.step) && turn.step.outcome !== "running") tree.scale.frame(turn.step);
  select(tree.agent, opens ? turn.step : undefined);
}

function listenToTurns(app) {
  byId("turns").addEventListener("click", ({ target }) => {
    const { tree } = app;
    const button = target.closest("button");
    const key = button?.dataset.key;
    if (button?.matches(".turn-line")) toggleTurn(tree, key);
    else if (button?.matches(".item-line")) toggleItem(tree, key);
    else if (button?.matches(".stretch")) extendStretch(tree, button);
    else if (button?.matches(".pager button")) turnPage(button);
  });
}
