// What a session or a turn paid for, and the outputs that cost the most.

// These are as breakdown.Words has them. The parts of a context come first, in the order of its tokens.
const PARTS = JSON.parse(byId("part-words").textContent);

const MAX_DEAREST = 5;
// A turn names only the parts that have this share of its cost.
const LARGE_PART = 0.05;

const partColour = (name) => `--colour: var(--part-${name})`;

// Takes dollars by name, and returns them with their words and shares, the dearest first. A discount is negative.
function rankedParts(parts) {
  const paid = sum(Object.values(parts), (usd) => Math.max(0, usd));
  return PARTS.filter(({ name }) => parts[name])
    .map((words) => ({ ...words, usd: parts[words.name], share: parts[words.name] / paid }))
    .sort((a, b) => b.usd - a.usd);
}

function partsBar(ranked) {
  const piece = ({ name, label, share }) => element("span", { style: `${partColour(name)}; flex-grow: ${1000 * share}`, title: label });
  return element("div", { class: "parts-bar", "aria-hidden": true }, ranked.filter(({ usd }) => usd > 0).map(piece));
}

// A part carries the marks of the cost that it is part of.
const partOf = (cost, usd) => money({ ...cost, usd });

function partsTable(ranked, cost) {
  return element("ul", "parts", ranked.map(({ name, label, meaning, usd, share }) =>
    element("li", { style: partColour(name), title: `${label}: ${meaning}`, "data-key": name },
      element("span", {}, label), element("b", {}, partOf(cost, usd)), element("small", {}, usd > 0 && percent(share)))));
}

const aboutPart = ({ label, meaning, remedy }) => element("p", {}, element("b", {}, label), `: ${meaning}. `, remedy);

function drawCost(tree) {
  const { parts, summary, agents, notes = [] } = tree.session;
  const ranked = rankedParts(parts);
  const panel = byId("why");
  panel.hidden = ranked.length + notes.length === 0 && !agents.some((agent) => agent.contexts.length > 0);
  // In one column, the turns come first.
  if (tree.hadOneColumn !== oneColumn.matches) panel.open = !oneColumn.matches;
  tree.hadOneColumn = oneColumn.matches;

  const [dearest] = ranked;
  fill(byId("session-bar"), dearest && partsBar(ranked));
  fill(byId("session-parts"), dearest && [partsTable(ranked, summary.cost), aboutPart(dearest)]);
  fill(byId("notes"), notes.map((note) => element("p", {}, note)));
  const outputs = tree.agent?.dearestOutputs ?? [];
  drawContext(tree);
  fill(byId("dearest"), outputs.length > 0 && [
    element("h3", {}, outputs[0].usd > 0 ? "Dearest outputs" : "Largest outputs", ofAgent(tree)),
    outputList(tree.agent, outputs, (rank) => String(rank + 1)),
  ]);
}

// The parts are the whole session's, so what is only the selected agent's says so.
const ofAgent = ({ agent, session }) => session.agents.length > 1 && ` of ${agent.shortLabel}`;

function dearestOutputs(steps) {
  const outputs = steps.map(({ output }) => output).filter(Boolean);
  return outputs.sort((a, b) => b.usd - a.usd || b.tokens - a.tokens).slice(0, MAX_DEAREST);
}

// Outputs that entered the context together have only a share of its growth.
const outputTokens = ({ tokens, split }, format = compact) => (split ? "~" : "") + format(tokens);

// One turn may have only some of all the calls that read an output.
function outputReads({ reads }, inAll) {
  return reads < inAll?.reads ? `${exact(reads)} of ${exact(inAll.reads)} reads` : counted(reads, "read");
}

function outputCost({ usd, split }, agent) {
  return usd > 0 && (split || agent.cost.estimated ? "~" : "") + dollars(usd);
}

function outputList(agent, outputs, badge) {
  return element("div", "outputs", outputs.map((output, rank) => {
    const step = agent.stepsById.get(output.step);
    const name = stepName(agent, step);
    return link(placeOf(agent, step), { "data-key": output.step, title: name },
      badge && element("i", "rank", badge(rank)),
      element("span", "name", name),
      element("small", {}, joined(turnLabel(step), `${outputTokens(output)} tokens`, outputReads(output, step.output))),
      element("b", {}, outputCost(output, agent)));
  }));
}

function outputStory(output, agent) {
  return joined(`${outputTokens(output, exact)} tokens, read by ${counted(output.reads, "model call")}`, outputCost(output, agent));
}

function missStory({ miss: { tokens, usd, after }, cost }) {
  return joined(`${exact(tokens)} tokens, ${after}`, usd > 0 && `${partOf(cost, usd)} more`);
}

// A turn pays for all that is in the context, so also for the outputs of earlier turns.
function turnCost(agent, { parts = {}, read = [], cost, with_subagents }) {
  const large = rankedParts(parts).filter(({ share }) => Math.abs(share) >= LARGE_PART);
  return [
    large.length > 0 && element("div", "paid", element("h4", {}, with_subagents ? "Own cost" : "Paid for"), partsTable(large, cost)),
    read.length > 0 && element("div", "paid",
      element("h4", { title: "With the reads and the cost in this turn alone" }, "Outputs read"), outputList(agent, read)),
  ];
}
